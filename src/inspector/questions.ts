// Finds the questions that a run and the runs below it are waiting on.

import { rootOf } from '../core/children.ts';
import type { RunState } from '../core/state.ts';
import { queueState } from '../drivers/queue/contract.ts';
import { permissionsState } from '../features/permissions/contract.ts';
import { findPostedAnswer } from '../runs/answers.ts';
import { findRun, readRun, type StoredRun } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import type { InspectorQuestion } from '../views/overview.ts';

/** Each one costs reading a journal at every poll. The others come up as these are answered. */
const MAX_QUESTIONS = 10;

/** Whether the user has cancelled the run at the top of this one's tree, which closes all the questions in it. */
export async function isTreeCancelled(app: AppContext, state: Readonly<RunState>): Promise<boolean> {
  if (state.id === rootOf(state.id)) return state.ending?.cause === 'cancelled';
  return readRun(app, await findRun(app, rootOf(state.id)), (root) => isTreeCancelled(app, root.state));
}

/** The runs of the tasks that have paused, and that their queue is about to resume. */
export const dueTaskRuns = (state: Readonly<RunState>): Set<string> =>
  new Set(queueState(state).tasks.flatMap(({ isDue, attempt }) => (isDue && attempt?.run) || []));

export async function findQuestions(app: AppContext, top: StoredRun): Promise<InspectorQuestion[]> {
  const questions: InspectorQuestion[] = [];

  async function collect({ state, reader, isLive }: StoredRun): Promise<void> {
    const { waiting } = permissionsState(state);
    if (waiting && (isLive || state.ending?.cause === 'approval')) {
      const answer = await findPostedAnswer(reader, waiting.ref);
      questions.push({ ...waiting, run: state.id, asker: state.terms?.label, answer });
    }
    const { tasks } = queueState(state);
    // A task that has been sent back has left its earlier run behind, with any question of that one.
    const current = tasks.length ? new Set(tasks.map(({ attempt }) => attempt?.run)) : undefined;
    const due = isLive ? dueTaskRuns(state) : undefined;
    for (const { id, ending } of Object.values(state.children)) {
      if (questions.length >= MAX_QUESTIONS) return;
      if ((ending && (ending.cause !== 'approval' || due?.has(id))) || current?.has(id) === false) continue;
      const child = await app.journal.find(id);
      if (child) await readRun(app, child, collect);
    }
  }

  await collect(top);
  return questions.length && (await isTreeCancelled(app, top.state)) ? [] : questions;
}
