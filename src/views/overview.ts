// The data that the inspector and an exported page show of a run.

import type { Spend } from '../core/children.ts';
import type { Feature } from '../core/feature.ts';
import { findingsOf } from '../core/findings.ts';
import type { ApprovalRequest } from '../core/journal.ts';
import type { RunState } from '../core/state.ts';
import { QUEUE_DRIVER, queueState } from '../drivers/queue/contract.ts';
import { buildTaskReports, describeTask, formatTaskFigures, type TaskReport } from '../drivers/queue/report.ts';
import { permissionsState } from '../features/permissions/contract.ts';
import { clip } from '../util/text.ts';
import type { StepDetail, StepRow } from './outline.ts';
import { buildReport, type Report } from './report.ts';

export type RunStatus = 'approval' | 'paused' | 'crashed' | 'failed' | 'running' | 'stopped' | 'done';

export interface RunSummary
  extends Pick<Report, 'id' | 'folder' | 'task' | 'model' | 'reason' | 'steps' | 'cost' | 'elapsedMs'> {
  standing: RunStatus | 'unreadable';
  kind: string;
  /** The time of the run's last event. */
  at: number;
}

export interface ChildRunRow {
  id: string;
  label: string;
  depth: number;
  standing: RunStatus;
  steps: number;
  cost?: number;
}

/** A task of a queue. */
export interface TaskRow extends Pick<TaskReport, 'name' | 'title' | 'branch' | 'run'> {
  status: TaskReport['outcome'] | 'approval' | 'running';
  lines: string[];
  figures: string;
}

export interface RunOverview extends RunSummary, Pick<Report, 'usage' | 'answer' | 'proof' | 'findings'> {
  label?: string;
  window: number;
  seq: number;
  question?: ApprovalRequest;
  lines: { name: string; label: string; text: string }[];
  branches: ChildRunRow[];
  /** Present for a queue. */
  tasks?: TaskRow[];
  /** The rows from the requested step on. */
  rows: StepRow[];
}

export interface InspectorStep extends StepDetail {
  patch: string;
  /** Images as data URLs, by their refs. */
  pictures: Record<string, string>;
}

/** The data in an exported page: the run, followed by its descendants. */
export type ExportedRuns = { overview: RunOverview; steps: InspectorStep[] }[];

export function runStatusOf({ outcome, cause }: { outcome: Report['outcome']; cause?: string }): RunStatus {
  if (cause === 'approval') return 'approval';
  return outcome === 'interrupted' ? 'stopped' : outcome;
}

export function buildOverview(
  state: Readonly<RunState>,
  features: readonly Feature[],
  isLive: boolean,
  total: Spend,
): Omit<RunOverview, 'branches' | 'rows'> {
  const { outcome, cause, children: _, task, ...report } = buildReport(state, features, isLive, total);
  const { driver, readsMessages, terms, at, window, seq } = state;
  const lines = findingsOf(state, features).map(({ name, label, text }) => ({ name, label, text }));
  return {
    ...report,
    task: clip(task, 2000),
    standing: isLive && permissionsState(state).waiting ? 'approval' : runStatusOf({ outcome, cause }),
    kind: readsMessages ? 'run' : driver,
    label: terms?.label,
    at,
    window,
    seq,
    lines,
    tasks:
      driver === QUEUE_DRIVER ? buildTaskReports(queueState(state)).map((task) => toTaskRow(task, isLive)) : undefined,
  };
}

function toTaskRow(task: TaskReport, isLive: boolean): TaskRow {
  const { name, title, branch, run, outcome, cause } = task;
  let status: TaskRow['status'] = outcome;
  if (outcome === 'paused' && cause === 'approval') status = 'approval';
  if (outcome === 'begun' && isLive) status = 'running';
  return { name, title, branch, run, status, lines: describeTask(task), figures: formatTaskFigures(task) };
}
