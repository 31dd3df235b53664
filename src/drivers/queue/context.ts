// The context that the parts of a queue share while one process drives it.
import type { HookContext } from '../../core/feature.ts';
import type { RunGitStep } from '../../workspace/git/call-step.ts';
import type { QueueState } from './state.ts';

export type QueueDriverContext = HookContext<QueueState, { concurrency?: number; maxTime?: string }>;

export interface QueueContext extends QueueDriverContext {
  /** Runs one step at a time, since git can fail on a worktree that another git process is just making. */
  runGitStep: RunGitStep;
}
