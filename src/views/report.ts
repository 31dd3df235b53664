// A run's report: its status or outcome, its usage and its findings, as data and as text.

import { type Proof, unproved } from '../checks/events.ts';
import { rootOf, type Spend } from '../core/children.ts';
import type { RunOutcome } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import { findingsOf } from '../core/findings.ts';
import type { Usage } from '../core/model.ts';
import { type RunState, spendOf } from '../core/state.ts';
import { agentOf } from '../drivers/acp/contract.ts';
import { MERGE_DRIVER } from '../drivers/merge/contract.ts';
import { couldNotStart } from '../features/worktree/contract.ts';
import { formatDuration } from '../util/duration.ts';
import type { Json } from '../util/json.ts';
import { formatDollars, formatNumber, formatTable, pluralize } from '../util/text.ts';

export interface Report {
  id: string;
  folder: string;
  task: string;
  model: string;
  /** A `crashed` run has no ending and no process. It can be resumed like any other. */
  outcome: RunOutcome['outcome'] | 'running' | 'crashed';
  cause: string;
  reason: string;
  /** The model's final answer, if the run is done. */
  answer?: string;
  /** Includes the steps of child runs, as `usage` and `cost` include theirs. */
  steps: number;
  /** The number of child runs, at any depth. */
  children: number;
  /** Running time. */
  elapsedMs: number;
  usage: Usage;
  /** In US dollars. Absent where the model's prices are not known. */
  cost?: number;
  /** Whether the check fails on the starting code and passes on the final code, and with which tests. */
  proof: Proof;
  /** What each feature has to report, by its name: `verify` and `changes`, and those of added features. */
  findings: Record<string, Json>;
}

const RUNNING = { outcome: 'running', cause: 'running', reason: 'The run is at work.' } as const;
const CRASHED = { outcome: 'crashed', cause: 'crashed', reason: 'Its process died.' } as const;

export function buildReport(
  state: Readonly<RunState>,
  features: readonly Feature[],
  isLive = false,
  { runs, steps, usage, cost }: Spend = spendOf(state),
): Report {
  const { id, folder, task, model } = state;
  const status = state.ending ?? (isLive ? RUNNING : CRASHED);
  const answer = status.outcome === 'done' ? state.answer : undefined;
  const findings = Object.fromEntries(findingsOf(state, features).map(({ name, value }) => [name, value]));
  return {
    id,
    folder,
    task,
    model,
    ...status,
    answer,
    steps,
    children: runs - 1,
    elapsedMs: state.elapsed,
    usage,
    cost,
    proof: (findings.verify as { proof: Proof } | undefined)?.proof ?? unproved('the run has no check'),
    findings,
  };
}

function formatCost({ cost, usage, steps }: Report, { settings }: Readonly<RunState>): string {
  if (cost === undefined && agentOf(settings) && (steps || usage.input)) return 'not reported by the agent';
  if (cost === undefined && usage.input) return 'not known; --prices gives it';
  return formatDollars(cost ?? 0);
}

export function formatReport(
  state: Readonly<RunState>,
  features: readonly Feature[],
  isLive = false,
  total?: Spend,
): string {
  const report = buildReport(state, features, isLive, total);
  const { id, outcome, reason, steps, children, elapsedMs, usage } = report;
  const cached = usage.input ? ` (${Math.round((100 * usage.cacheRead) / usage.input)}% from the cache)` : '';
  const rows = [
    ...`${outcome}. ${reason}`.split('\n').map((line, index) => [index ? '' : 'Outcome', line]),
    ...findingsOf(state, features).flatMap(({ label, text }) =>
      text.split('\n').map((line, index) => [index ? '' : label, line]),
    ),
    [
      'Steps',
      `${formatNumber(steps)} in ${formatDuration(elapsedMs)}${children ? `, with ${pluralize(children, 'child run')}` : ''}`,
    ],
    ['Tokens', `${formatNumber(usage.input)} in${cached}, ${formatNumber(usage.output)} out`],
    ['Cost', formatCost(report, state)],
  ];
  const isFailedMerge = outcome === 'failed' && state.driver === MERGE_DRIVER;
  if (outcome !== 'done' && outcome !== 'running' && !couldNotStart(state) && !isFailedMerge)
    rows.push(['Resume', `longrein resume ${rootOf(id)}`]);
  return formatTable(rows);
}
