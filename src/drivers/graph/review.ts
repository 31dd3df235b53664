// The final review: counting the answer's sources, and a model's verdict on the constraints that the harness cannot enforce.

import { type Halt, pause } from '../../core/feature.ts';
import { textOf } from '../../core/model.ts';
import { servicesOf } from '../../core/services.ts';
import { isObject, type Json, jsonIn } from '../../util/json.ts';
import { oneLine } from '../../util/text.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import { citedIn } from './output.ts';
import type { Shop } from './piece.ts';
import * as prompts from './prompts.ts';
import { reviewed, type Verdict } from './state.ts';
import { itemsOf } from './values.ts';

/** While a reply leaves a constraint without a verdict. */
const MOST_REQUESTS = 2;
const WORDS_FOR_MET: Record<string, boolean> = { true: true, yes: true, false: false, no: false };

/** Sources count in the answer and in `lastActions`, their outputs. Returns a pause if the reviewer cannot be reached. */
export async function review(
  answer: string,
  lastActions: string[],
  gaps: string[],
  shop: Shop,
): Promise<Halt | undefined> {
  const { graph, own, host, opened } = shop;
  const of = digestOf([answer, ...(own.revision ? [own.revision, ...lastActions] : [])].join('\n'));
  if (own.review?.of === of) return undefined;
  const verdicts = graph.judged.length ? await verdictsOn(answer, gaps, shop) : [];
  if ('kind' in verdicts) return verdicts;
  await host.record(reviewed({ of, verdicts, cited: citedIn([answer, ...lastActions].join('\n'), opened) }));
  return undefined;
}

async function verdictsOn(answer: string, gaps: string[], { graph, host }: Shop): Promise<Verdict[] | Halt> {
  const text = prompts.reviewing(graph, gaps, answer, (await servicesOf(host).catalog.model()).window);
  for (let requests = 1; ; requests++) {
    const reply = await host.ask('review', { system: prompts.REVIEWER, tools: [], messages: [{ role: 'user', text }] });
    const verdicts = verdictsIn(('parts' in reply && jsonIn(textOf(reply.parts))) || [], graph.judged);
    const isSettled = verdicts.some(({ isMet }) => isMet === false) || verdicts.every(({ isMet }) => isMet);
    if (!isSettled && requests < MOST_REQUESTS) continue;
    if (!('failure' in reply)) return verdicts;
    const why = oneLine(reply.failure.message, 300);
    return pause('review', `The constraints could not be judged, since the model failed. Resume to try again. ${why}`);
  }
}

/** Where the entries do not match the constraints in number, none counts as met, but a "no" among them still counts. */
function verdictsIn(reply: Json, constraints: string[]): Verdict[] {
  const entries = itemsOf(reply).map((entry) =>
    isObject(entry)
      ? { isMet: WORDS_FOR_MET[String(entry.met).toLowerCase()], why: oneLine(String(entry.why ?? ''), 200) }
      : {},
  );
  if (entries.length === constraints.length)
    return constraints.map((constraint, index) => ({ constraint, ...entries[index] }));
  const objections = entries.filter(({ isMet }) => isMet === false);
  return [
    ...constraints.map((constraint) => ({ constraint })),
    ...objections.map((objection) => ({ constraint: 'one of the constraints', ...objection })),
  ];
}
