// Applies a node's fallbacks: decides from a work item's attempts so far whether it gets another attempt or a result.
import { FALLBACK_POLICIES, type GraphNode } from './graph.ts';
import type { AttemptVariant, FinishedAttempt, WorkItemResult, WorkItemState } from './state.ts';

export type NextStep = { way: AttemptVariant } | { result: WorkItemResult };

/** How much of a node's time is left. When it is `late`, a first attempt starts with the `on_timeout` fallback. */
export type DeadlinePhase = 'early' | 'late' | 'over';

/** The policies that let the graph succeed with a gap. */
const GAP_POLICIES = ['retry_then_skip', 'skip', 'mark_incomplete'];

/** The node's `on_timeout`, if that is a variant or an instruction and not a policy. */
export const timeoutFallbackOf = ({ fallback: { on_timeout: name } }: GraphNode): string | undefined =>
  name && !FALLBACK_POLICIES.includes(name) ? name : undefined;

export function decideNextStep(
  node: GraphNode,
  { attempts, followUps }: WorkItemState,
  phase: DeadlinePhase,
): NextStep {
  const mainAttempts = attempts.filter(({ followUp }) => !followUp);
  const last = mainAttempts.at(-1);
  if (!last && phase === 'over') return outOfTimeResult(node);
  if (!last) return { way: { fallback: phase === 'late' ? timeoutFallbackOf(node) : undefined } };

  // A follow-up builds on the last answer, and replaces that answer if it gives one itself.
  const hasAnswer = ({ trouble }: FinishedAttempt): boolean => !trouble || trouble.kind === 'missing_data';
  const best = attempts.slice(attempts.indexOf(last)).findLast(hasAnswer) ?? last;
  const followUpsDone = attempts.length - mainAttempts.length;
  const followUp = followUps[followUpsDone];
  if (followUp && hasAnswer(best) && phase !== 'over') return { way: { fallback: last.fallback, followUp } };

  const { ref, trouble } = best;
  const opened = attempts.flatMap((attempt) => attempt.opened);
  if (!trouble) {
    const gap = last.fallback ? `it was done with the fallback ${last.fallback}` : undefined;
    return { result: { status: 'done', ref, opened, gap } };
  }

  const { on_failure = 'fail', on_timeout = on_failure, on_missing_data = 'mark_incomplete' } = node.fallback;
  // A variant or an instruction is used once. After that `on_failure` applies.
  const isUsedUp = (name: string): boolean =>
    !FALLBACK_POLICIES.includes(name) && mainAttempts.some(({ fallback }) => fallback === name);
  const preferred = { failure: on_failure, timeout: on_timeout, missing_data: on_missing_data }[trouble.kind];
  const policy = [preferred, on_failure].find((name) => !isUsedUp(name)) ?? 'fail';
  const retriesDone = mainAttempts.filter(({ fallback }) => fallback === last.fallback).length - 1;
  const isRetry = policy.startsWith('retry') && FALLBACK_POLICIES.includes(policy) && retriesDone < node.retries;

  if (policy === 'mark_incomplete') return { result: { status: 'incomplete', ref, opened, gap: trouble.why } };
  if (phase === 'over' && policy !== 'skip') return outOfTimeResult(node, trouble.why);
  if (isRetry) return { way: { fallback: last.fallback } };
  if (!FALLBACK_POLICIES.includes(policy)) return { way: { fallback: policy } };
  const isForbidden = !GAP_POLICIES.includes(policy);
  return { result: { status: isForbidden ? 'failed' : 'skipped', opened, gap: trouble.why, isForbidden } };
}

/**
 * The result of a work item whose time is up. Unless its policy is `fail` it is skipped, so that the last nodes still
 * run, even if its fallbacks do not allow the gap. `why` is the problem of its last attempt.
 */
function outOfTimeResult(node: GraphNode, why?: string): NextStep {
  const { on_failure = '', on_timeout = on_failure } = node.fallback;
  const policy = FALLBACK_POLICIES.includes(on_timeout) ? on_timeout : on_failure;
  const gap = why ? `${why}; max_duration left no time for more` : 'max_duration left no time for it';
  const status = policy === 'fail' ? 'failed' : 'skipped';
  return { result: { status, opened: [], gap, isForbidden: !GAP_POLICIES.includes(policy) } };
}
