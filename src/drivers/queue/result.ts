// What a queue keeps of a task's run: how it ended, and what the user should know of its work.
import { TEST_GLOBS } from '../../checks/definition/test-globs.ts';
import type { Proof } from '../../checks/events.ts';
import { createPathMatcher } from '../../checks/path-matcher.ts';
import { type ChildResult, isFinal } from '../../core/children.ts';
import { clip } from '../../util/text.ts';
import type { TaskResult } from './events.ts';

const MAX_TEXT_CHARS = 3000;
const MAX_LISTED = 50;

/** The parts of the features' findings that are read here. */
interface TaskFindings {
  verify?: { proof: Proof; notes: string[] };
  changes?: { path: string }[] | null;
  reviews?: { verdict: TaskResult['review'] };
  protect?: TaskResult['changedTests'];
}

export function resultOf(child: ChildResult): TaskResult {
  const { cause, reason, resetsAt, answer, steps, elapsedMs } = child;
  const { verify, changes, reviews, protect = [] } = child.findings as TaskFindings;
  let outcome: TaskResult['outcome'] = 'paused';
  if (isFinal(child)) outcome = child.outcome === 'done' ? 'done' : 'failed';
  return {
    outcome,
    cause,
    reason: clip(reason, MAX_TEXT_CHARS),
    resetsAt,
    answer: clip(answer, MAX_TEXT_CHARS) || undefined,
    proof: verify?.proof,
    review: reviews?.verdict,
    testFiles: (changes ?? [])
      .map(({ path }) => path)
      .filter(createPathMatcher(TEST_GLOBS))
      .slice(0, MAX_LISTED),
    changedTests: protect.slice(-MAX_LISTED),
    notes: verify?.notes ?? [],
    steps,
    elapsedMs,
  };
}

/** For a task that has failed before any run began. */
export const failureToStart = (reason: string): TaskResult => ({
  outcome: 'failed',
  cause: 'worktree',
  reason,
  testFiles: [],
  changedTests: [],
  notes: [],
  steps: 0,
  elapsedMs: 0,
});
