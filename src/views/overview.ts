// The data that the inspector and an exported page show of a run.

import type { Spend } from '../core/children.ts';
import { type Feature, stateSelector } from '../core/feature.ts';
import { findingsOf } from '../core/findings.ts';
import type { ApprovalAnswer, ApprovalRequest } from '../core/journal.ts';
import type { ChangeKind } from '../core/snapshots.ts';
import type { RunState } from '../core/state.ts';
import type { TaskReport } from '../drivers/queue/report.ts';
import type { VerifyState } from '../features/check/verify/state.ts';
import { undoState } from '../features/undo/contract.ts';
import { clip } from '../util/text.ts';
import { findReachedLimits, type ReachedLimit } from './limits.ts';
import type { StepDetail, StepRow } from './outline.ts';
import { buildReport, type Report } from './report.ts';

/** A run is `cancelled` on purpose, and `interrupted` by a signal or because its parent stopped. */
export type RunStatus = 'approval' | 'cancelled' | Report['outcome'];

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
  status: RunStatus | 'skipped' | 'waiting';
  lines: string[];
  figures: string;
}

export interface InspectorQuestion extends ApprovalRequest {
  /** The label of the child run that asks. */
  asker?: string;
  /** The answer that counts, if one has been given that the run has not acted on yet. */
  answer?: ApprovalAnswer;
  /** What the answer "always" would cover. */
  always?: string;
  /** The patch of a write. */
  diff?: string;
}

export interface RunOverview extends RunSummary, Pick<Report, 'usage' | 'answer' | 'proof' | 'findings'> {
  label?: string;
  window: number;
  seq: number;
  /** The number of the event with which the run was last resumed, or 0. */
  turn: number;
  isLive: boolean;
  /** The number of the last snapshot, which grows whenever the run's diff may have changed. */
  snapshot: number;
  /** The step to which the user has rolled the files back since the run stopped, with their names. */
  rolledBackTo?: string;
  /** The ref of the last check's output. */
  checkRef?: string;
  limits: ReachedLimit[];
  questions: InspectorQuestion[];
  /** The user's messages that wait for the next step. */
  messages: string[];
  lines: { name: string; label: string; text: string }[];
  branches: ChildRunRow[];
  /** Present for a queue. */
  tasks?: TaskRow[];
  /** The rows from the requested step on. */
  rows: StepRow[];
}

export interface FileDiff {
  path: string;
  change: ChangeKind;
  /** Absent in a list that has no room for it. */
  patch?: string;
}

/** The text of an output's bytes `from` to `to`, of `size` in all. */
export interface OutputPage {
  text: string;
  from: number;
  to: number;
  size: number;
}

export interface InspectorStep extends StepDetail {
  files: FileDiff[];
  /** How many notes before those in `notes` are left out. */
  earlierNotes: number;
  /** Images as data URLs, by their refs. */
  pictures: Record<string, string>;
}

/** The data in an exported page: the run, followed by its descendants. */
export type ExportedRuns = {
  overview: RunOverview;
  steps: InspectorStep[];
  files: FileDiff[];
  /** The first page of the check's output, by its ref. */
  outputs: Record<string, OutputPage>;
}[];

const verifyState = stateSelector<VerifyState | undefined>('verify');

export const runStatusOf = ({ outcome, cause }: { outcome: Report['outcome']; cause?: string }): RunStatus =>
  cause === 'approval' || cause === 'cancelled' ? cause : outcome;

/** The part of the overview that follows from the run's own state. */
export function buildOverview(
  state: Readonly<RunState>,
  features: readonly Feature[],
  isLive: boolean,
  total: Spend,
): Omit<RunOverview, 'branches' | 'rows' | 'questions' | 'messages' | 'tasks'> {
  const { outcome, cause, children: _, task, ...report } = buildReport(state, features, isLive, total);
  const { driver, readsMessages, terms, at, window, seq, turnStart } = state;
  const { lastReportedSnapshot, rolledBackTo } = undoState(state);
  return {
    ...report,
    task: clip(task, 2000),
    standing: runStatusOf({ outcome, cause }),
    kind: readsMessages ? 'run' : driver,
    label: terms?.label,
    at,
    window,
    seq,
    turn: turnStart.seq,
    isLive,
    snapshot: lastReportedSnapshot,
    // After an undo it is "before the last rollback".
    rolledBackTo: rolledBackTo?.startsWith('step ') ? rolledBackTo : undefined,
    checkRef: verifyState(state)?.lastCheck?.ref,
    limits: isLive || terms ? [] : findReachedLimits(state, total),
    lines: findingsOf(state, features).map(({ name, label, text }) => ({ name, label, text })),
  };
}
