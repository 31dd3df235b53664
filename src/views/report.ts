// How a run stands or ended, as data and as a few lines.
import { formatDuration } from '../core/duration.ts';
import type { Ending } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import type { Json } from '../core/json.ts';
import type { Usage } from '../core/model.ts';
import type { RunState } from '../core/state.ts';
import { dollars, grouped } from '../core/text.ts';
import { table } from './terminal.ts';

export interface Report {
  id: string;
  folder: string;
  task: string;
  model: string;
  /** A `crashed` run has no ending and no process. It can be resumed like any other. */
  outcome: Ending['outcome'] | 'running' | 'crashed';
  cause: string;
  reason: string;
  /** The model's last words, if the run is done. */
  answer?: string;
  steps: number;
  /** Running time. */
  elapsedMs: number;
  usage: Usage;
  /** In US dollars. Absent where the model's prices are not known. */
  cost?: number;
  /** What each feature has to report, by its name: `verify` and `changes`, and those of added features. */
  findings: Record<string, Json>;
}

const RUNNING = { outcome: 'running', cause: 'running', reason: 'The run is at work.' } as const;
const CRASHED = { outcome: 'crashed', cause: 'crashed', reason: 'Its process died.' } as const;

const findingsOf = (state: Readonly<RunState>, features: readonly Feature[]) =>
  // The last features to have their say, such as the check, have the most to report.
  features.toReversed().flatMap(({ name, report }) => {
    const finding = report?.(state.own[name] as object);
    return finding ? [{ name, ...finding }] : [];
  });

export function reportOf(state: Readonly<RunState>, features: readonly Feature[], isLive = false): Report {
  const { id, folder, task, model, steps, usage, cost } = state;
  const standing = state.ending ?? (isLive ? RUNNING : CRASHED);
  const answer = standing.outcome === 'done' ? state.answer : undefined;
  const findings = Object.fromEntries(findingsOf(state, features).map(({ name, value }) => [name, value]));
  return { id, folder, task, model, ...standing, answer, steps, elapsedMs: state.elapsed, usage, cost, findings };
}

export function reportText(state: Readonly<RunState>, features: readonly Feature[], isLive = false): string {
  const { id, outcome, reason, steps, elapsedMs, usage, cost } = reportOf(state, features, isLive);
  const cached = usage.input ? ` (${Math.round((100 * usage.cacheRead) / usage.input)}% from the cache)` : '';
  const rows = [
    ['Outcome', `${outcome}. ${reason}`],
    ...findingsOf(state, features).flatMap(({ label, text }) =>
      text.split('\n').map((line, index) => [index ? '' : label, line]),
    ),
    ['Steps', `${grouped(steps)} in ${formatDuration(elapsedMs)}`],
    ['Tokens', `${grouped(usage.input)} in${cached}, ${grouped(usage.output)} out`],
    ['Cost', cost !== undefined ? dollars(cost) : usage.input ? 'not known; --prices gives it' : dollars(0)],
  ];
  if (outcome !== 'done' && outcome !== 'running') rows.push(['Resume', `longrein resume ${id}`]);
  return table(rows);
}
