// A run's report as Markdown.
import type { Spend } from '../core/children.ts';
import type { Feature } from '../core/feature.ts';
import type { RunState } from '../core/state.ts';
import { QUEUE_DRIVER, queueState } from '../drivers/queue/contract.ts';
import { formatQueueMarkdown } from '../drivers/queue/markdown-report.ts';
import { buildTaskReports } from '../drivers/queue/report.ts';
import { formatDuration } from '../util/duration.ts';
import { escapeMarkdown, fenced } from '../util/markdown.ts';
import { formatDollars, oneLine, pluralize } from '../util/text.ts';
import { buildReport, formatReport } from './report.ts';

export function formatMarkdownReport(
  state: Readonly<RunState>,
  features: readonly Feature[],
  isLive: boolean,
  total: Spend,
): string {
  const { id, task, outcome, reason, answer, steps, elapsedMs, cost } = buildReport(state, features, isLive, total);
  if (state.driver !== QUEUE_DRIVER) {
    const parts = [`# ${escapeMarkdown(oneLine(task, 200))}`, fenced(formatReport(state, features, isLive, total))];
    return [...parts, ...(answer ? ['## Answer', fenced(answer)] : [])].join('\n\n');
  }
  const price = cost === undefined ? '' : `, for ${formatDollars(cost)}`;
  const summary = `Outcome: ${outcome}. ${reason} It took ${pluralize(steps, 'step')} in ${formatDuration(elapsedMs)}${price}.`;
  return formatQueueMarkdown(id, summary, buildTaskReports(queueState(state)));
}
