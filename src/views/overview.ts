// A run at a glance, and all else that the inspector and an exported page are given.

import type { Spend } from '../core/children.ts';
import type { Feature } from '../core/feature.ts';
import { findingsOf } from '../core/findings.ts';
import type { ApprovalRequest } from '../core/journal.ts';
import type { RunState } from '../core/state.ts';
import { permissionsState } from '../features/permissions/contract.ts';
import { clip } from '../util/text.ts';
import type { Detail, Row } from './outline.ts';
import { type Report, reportOf } from './report.ts';

export type Standing = 'approval' | 'paused' | 'crashed' | 'failed' | 'running' | 'stopped' | 'done';

export interface Glance
  extends Pick<Report, 'id' | 'folder' | 'task' | 'model' | 'reason' | 'steps' | 'cost' | 'elapsedMs'> {
  standing: Standing | 'unreadable';
  kind: string;
  /** Of its last event. */
  at: number;
}

export interface Branch {
  id: string;
  label: string;
  depth: number;
  standing: Standing;
  steps: number;
  cost?: number;
}

export interface Overview extends Glance, Pick<Report, 'usage' | 'answer' | 'proof' | 'findings'> {
  label?: string;
  window: number;
  seq: number;
  question?: ApprovalRequest;
  lines: { name: string; label: string; text: string }[];
  branches: Branch[];
  /** From some step on. */
  rows: Row[];
}

export interface Step extends Detail {
  patch: string;
  /** As data URLs, by their refs. */
  pictures: Record<string, string>;
}

/** Of a page that needs no server: the first run, and those below it. */
export type Exported = { overview: Overview; steps: Step[] }[];

export const standingIn = ({ outcome, cause }: { outcome: Report['outcome']; cause?: string }): Standing =>
  cause === 'approval' ? cause : outcome === 'interrupted' ? 'stopped' : outcome;

export function overviewOf(
  state: Readonly<RunState>,
  features: readonly Feature[],
  isLive: boolean,
  total: Spend,
): Omit<Overview, 'branches' | 'rows'> {
  const { outcome, cause, children: _, task, ...report } = reportOf(state, features, isLive, total);
  const { driver, usesModelLoop, terms, at, window, seq } = state;
  const lines = findingsOf(state, features).map(({ name, label, text }) => ({ name, label, text }));
  return {
    ...report,
    task: clip(task, 2000),
    standing: isLive && permissionsState(state).waiting ? 'approval' : standingIn({ outcome, cause }),
    kind: usesModelLoop ? 'run' : driver,
    label: terms?.label,
    at,
    window,
    seq,
    lines,
  };
}
