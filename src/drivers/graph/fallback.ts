// What comes next for a unit, from its tries so far: another try, or its result.
import { type Node, POLICIES } from './graph.ts';
import type { Result, Try, Unit, Way } from './state.ts';

export type Next = { way: Way } | { result: Result };

/** `late`: it is time for the lighter way. */
export type Hour = 'early' | 'late' | 'over';

const FORGIVING = ['retry_then_skip', 'skip', 'mark_incomplete'];

/** The variant or instruction for when time is short. */
export const lighterWayOf = ({ fallback: { on_timeout: name } }: Node): string | undefined =>
  name && !POLICIES.includes(name) ? name : undefined;

export function nextFor(node: Node, { tries: all, followUps }: Unit, hour: Hour): Next {
  const tries = all.filter(({ followUp }) => !followUp);
  const last = tries.at(-1);
  if (!last && hour === 'over') return outOfTime(node);
  if (!last) return { way: { fallback: hour === 'late' ? lighterWayOf(node) : undefined } };

  // A follow-up builds on an answer, and stands in for it if it gives one itself.
  const hasAnswer = (each: Try): boolean => !each.trouble || each.trouble.kind === 'missing_data';
  const best = all.slice(all.indexOf(last)).findLast(hasAnswer) ?? last;
  const followUp = followUps[all.length - tries.length];
  if (followUp && hasAnswer(best) && hour !== 'over') return { way: { fallback: last.fallback, followUp } };

  const { ref, trouble } = best;
  const opened = all.flatMap((each) => each.opened);
  const lighter = last.fallback && `it was done with the fallback ${last.fallback}`;
  if (!trouble) return { result: { status: 'done', ref, opened, gap: lighter } };

  const { on_failure = 'fail', on_timeout = on_failure, on_missing_data = 'mark_incomplete' } = node.fallback;
  const isUsedUp = (name: string): boolean => !POLICIES.includes(name) && tries.some((each) => each.fallback === name);
  const named = { failure: on_failure, timeout: on_timeout, missing_data: on_missing_data }[trouble.kind];
  const policy = [named, on_failure].find((name) => !isUsedUp(name)) ?? 'fail';
  const repeats = tries.filter(({ fallback }) => fallback === last.fallback).length - 1;
  const isRetry = policy.startsWith('retry') && POLICIES.includes(policy) && repeats < node.retries;

  if (policy === 'mark_incomplete') return { result: { status: 'incomplete', ref, opened, gap: trouble.why } };
  if (hour === 'over' && policy !== 'skip') return outOfTime(node, trouble.why);
  if (isRetry) return { way: { fallback: last.fallback } };
  if (!POLICIES.includes(policy)) return { way: { fallback: policy } };
  const isForbidden = !FORGIVING.includes(policy);
  return { result: { status: isForbidden ? 'failed' : 'skipped', opened, gap: trouble.why, isForbidden } };
}

/** Unless it is told to fail, it is left out so that the last nodes still run, whether or not its fallbacks allow that. */
function outOfTime({ fallback: { on_failure, on_timeout = on_failure } }: Node, why?: string): Next {
  const policy = (POLICIES.includes(on_timeout ?? '') ? on_timeout : on_failure) ?? '';
  const gap = `${why ? `${why}; ` : ''}max_duration left no time for ${why ? 'more' : 'it'}`;
  return {
    result: {
      status: policy === 'fail' ? 'failed' : 'skipped',
      opened: [],
      gap,
      isForbidden: !FORGIVING.includes(policy),
    },
  };
}
