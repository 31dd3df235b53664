// The paths, names, commands and errors that go with every summary. They are taken from the calls themselves, since a
// model that summarises forgets and misspells them.
import type { ContextEntry } from '../../core/context.ts';
import { findErrorLines } from '../../util/output.ts';
import { estimateTokens, oneLine } from '../../util/text.ts';
import { isChangeTool } from './file-views.ts';
import { describeStatus } from './mask-outputs.ts';

const MAX_BUDGET_TOKENS = 500;
const BUDGET_SHARE = 0.03;
const MAX_ITEMS = 40;
const MAX_ITEM_CHARS = 120;
const DEFINITION =
  /\b(?:def|class|function|func|fn|struct|interface|enum|trait) +([A-Za-z_]\w{2,60})(?= *[({<:]| +(?:extends|implements)\b)/g;

const HEADINGS = {
  errors: 'Errors',
  commands: 'Commands',
  changed: 'Files written',
  names: 'Names defined',
  read: 'Files read',
};
type FactKind = keyof typeof HEADINGS;

/** Each list is the latest first. */
export type Facts = Partial<Record<FactKind, string[]>>;

/** Adds the facts of the steps from `firstStep` on. */
export function collectFacts(earlier: Facts, context: readonly ContextEntry[], firstStep: number): Facts {
  const facts = { ...earlier };
  function add(kind: FactKind, text: string): void {
    const item = oneLine(text, MAX_ITEM_CHARS);
    facts[kind] = [item, ...(facts[kind] ?? []).filter((other) => other !== item)].slice(0, MAX_ITEMS);
  }
  const calls = context.flatMap((entry) => (entry.kind === 'step' && entry.step >= firstStep ? entry.calls : []));
  for (const call of calls) {
    const { started, result } = call;
    if (!started || !result) continue;
    const { tool, input } = started;
    if (tool === 'bash') add('commands', String(input.command));
    if (tool === 'bash' && result.status !== 'ok') {
      const [error = describeStatus(call)] = findErrorLines(result.text, 1);
      add('errors', `${oneLine(String(input.command), 30)}: ${error} (${call.ref})`);
    }
    if (result.status !== 'ok') continue;
    if (tool === 'read') add('read', String(input.path));
    if (!isChangeTool(tool)) continue;
    add('changed', String(input.path));
    for (const [, name] of String(input.content ?? input.new_string).matchAll(DEFINITION)) add('names', String(name));
  }
  return facts;
}

/** Each kind gets an equal part of the budget. `freeTokens` is what the fixed parts leave of the context window. */
export function formatFacts(facts: Facts, freeTokens: number): string | undefined {
  const kinds = Object.keys(HEADINGS) as FactKind[];
  const tokensPerKind = Math.min(MAX_BUDGET_TOKENS, freeTokens * BUDGET_SHARE) / kinds.length;
  const lines = kinds.flatMap((kind) => {
    const shown: string[] = [];
    let tokensLeft = tokensPerKind;
    for (const item of facts[kind] ?? []) {
      tokensLeft -= estimateTokens(item) + 1;
      if (tokensLeft < 0) break;
      shown.push(item);
    }
    return shown.length ? `${HEADINGS[kind]}: ${shown.join(' · ')}` : [];
  });
  return lines.length ? ['# From the record, the latest first', ...lines].join('\n') : undefined;
}
