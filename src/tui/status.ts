// The status lines: the plan and the current activity above the editor, and the model, context and cost below it.

import { visibleWidth } from '@earendil-works/pi-tui';
import { type RunState, spendOf } from '../core/state.ts';
import { planState } from '../features/plan/contract.ts';
import { isOpen } from '../features/plan/plan.ts';
import { formatDuration } from '../util/duration.ts';
import { formatDollars, oneLine } from '../util/text.ts';
import { sanitize } from './blocks.ts';
import { accent, dim, green, yellow } from './style.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const MAX_PLAN_ITEMS = 6;

export interface StatusBarState {
  state?: Readonly<RunState>;
  model: string;
  permission: string;
  /** When the current turn began, by `performance.now()`. Absent between turns. */
  turnStartedAt?: number;
  /** The end of the reasoning that the model is streaming. */
  reasoning: string;
  /** Messages that were typed during a turn and have not reached the model yet. */
  queuedMessages: string[];
  /** Replaces the footer until the next key. */
  hint?: string;
}

/** The plan's items, starting just before the first open one if they do not all fit. */
export function planLines(state: Readonly<RunState> | undefined, maxItems = MAX_PLAN_ITEMS): string[] {
  if (!state) return [];
  const items = planState(state)?.items.filter((item) => item.state !== 'dropped') ?? [];
  const from = Math.max(0, Math.min(items.findIndex(isOpen) - 1, items.length - maxItems));
  return items.slice(from, from + maxItems).map(({ text, state }) => {
    const line = sanitize(oneLine(text, 200));
    if (state === 'done') return `  ${green('✓')} ${dim(line)}`;
    if (state === 'active') return `  ${accent(`▸ ${line}`)}`;
    return `  ○ ${line}`;
  });
}

export function activityLines({ state, turnStartedAt, reasoning, queuedMessages }: StatusBarState): string[] {
  const lines = [''];
  if (state && planState(state)?.items.some(isOpen)) lines.push(...planLines(state));
  for (const text of queuedMessages) lines.push(dim(`  Next step: ${sanitize(oneLine(text, 200))}`));
  if (turnStartedAt !== undefined) {
    const elapsedMs = performance.now() - turnStartedAt;
    const frame = SPINNER[Math.floor(elapsedMs / 100) % SPINNER.length] ?? '';
    const elapsed = formatDuration(elapsedMs).replace(/\.\d/, '');
    const activity = reasoning ? `Thinking: ${sanitize(oneLine(reasoning.slice(-70), 70))}` : 'Working';
    lines.push(`${accent(frame)} ${dim(`${elapsed} · Esc interrupts · `)}${activity}`);
  }
  return lines;
}

/** In a narrow terminal, the least important parts are dropped first. */
export function footerLine({ state, model, permission, hint }: StatusBarState, width: number): string {
  if (hint) return yellow(hint);
  const contextPercent = state?.window ? Math.round((100 * state.contextTokens) / state.window) : 0;
  const cost = state ? spendOf(state).cost : undefined;
  const figures = [`context ${contextPercent}%`];
  if (cost !== undefined) figures.push(formatDollars(cost));
  const name = sanitize(model);
  const layouts = [
    [name, permission, ...figures, '/help'],
    [name, ...figures],
    [name.replace(/.*\//, ''), ...figures],
    figures,
  ];
  return dim(
    layouts.map((parts) => parts.join(' · ')).find((line) => visibleWidth(line) <= width) ?? figures.join(' '),
  );
}
