// What stands around the input: the plan and what is going on above it, and the figures below.

import { visibleWidth } from '@earendil-works/pi-tui';
import { type RunState, spendOf } from '../core/state.ts';
import { planState } from '../features/plan/contract.ts';
import { isOpen } from '../features/plan/plan.ts';
import { formatDuration } from '../util/duration.ts';
import { dollars, oneLine } from '../util/text.ts';
import { safe } from './blocks.ts';
import { accent, dim, green, yellow } from './style.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const MOST_ITEMS = 6;

export interface Status {
  state?: Readonly<RunState>;
  model: string;
  permission: string;
  /** When the turn began, while there is one. */
  since?: number;
  thought: string;
  /** What has been typed during work, and has not reached the model. */
  waiting: string[];
  hint?: string;
}

export function planLines(state: Readonly<RunState> | undefined, most = MOST_ITEMS): string[] {
  const items = (state && planState(state))?.items.filter((item) => item.state !== 'dropped') ?? [];
  const from = Math.max(0, Math.min(items.findIndex(isOpen) - 1, items.length - most));
  return items.slice(from, from + most).map(({ text, state }) => {
    const line = safe(oneLine(text, 200));
    return state === 'done'
      ? `  ${green('✓')} ${dim(line)}`
      : state === 'active'
        ? `  ${accent(`▸ ${line}`)}`
        : `  ○ ${line}`;
  });
}

export function above({ state, since, thought, waiting }: Status): string[] {
  const ms = since === undefined ? undefined : performance.now() - since;
  const doing = thought ? `Thinking: ${safe(oneLine(thought.slice(-70), 70))}` : 'Working';
  const isPlanOpen = (state && planState(state))?.items.some(isOpen);
  return [
    '',
    ...(isPlanOpen ? planLines(state) : []),
    ...waiting.map((text) => dim(`  Next step: ${safe(oneLine(text, 200))}`)),
    ...(ms === undefined
      ? []
      : [
          `${accent(SPINNER[Math.floor(ms / 100) % SPINNER.length] ?? '')} ${dim(`${formatDuration(ms).replace(/\.\d/, '')} · Esc interrupts · `)}${doing}`,
        ]),
  ];
}

/** In a narrow window the least needed parts go first. */
export function below({ state, model, permission, hint }: Status, width: number): string {
  if (hint) return yellow(hint);
  const fill = state?.window ? Math.round((100 * state.contextTokens) / state.window) : 0;
  const cost = state && spendOf(state).cost;
  const figures = [`context ${fill}%`, ...(cost === undefined ? [] : [dollars(cost)])];
  const name = safe(model);
  const forms = [
    [name, permission, ...figures, '/help'],
    [name, ...figures],
    [name.replace(/.*\//, ''), ...figures],
    figures,
  ];
  return dim(forms.map((parts) => parts.join(' · ')).find((line) => visibleWidth(line) <= width) ?? figures.join(' '));
}
