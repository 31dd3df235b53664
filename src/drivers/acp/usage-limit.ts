// Decides whether a run waits for the end of its agent's usage limit, and waits.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Halt } from '../../core/feature.ts';
import type { RunState } from '../../core/state.ts';
import { parseDuration } from '../../util/duration.ts';
import { acpSettingsOf } from './state.ts';

export const USAGE_LIMIT = 'usage-limit';

/** The wait for a limit whose stated end has passed. It doubles each time that the limit still holds. */
const MIN_WAIT_MS = 1000;

/**
 * The time until which to wait, or nothing if the run is to halt. A child pauses and leaves the wait to its parent, unless
 * it works for a project, which has nothing else to do meanwhile.
 */
export function findWaitEnd(
  { cause, resetsAt }: Halt,
  earlierWaits: number,
  run: Readonly<RunState>,
): number | undefined {
  const waitsItself = !run.terms || run.terms.isBuilding || run.terms.isJudged;
  if (cause !== USAGE_LIMIT || !resetsAt || !waitsItself || run.isAttended) return undefined;
  const end = Math.max(resetsAt, Date.now() + MIN_WAIT_MS * 2 ** earlierWaits);
  return run.elapsed + end - Date.now() < parseDuration(acpSettingsOf(run).maxTime) ? end : undefined;
}

/** Timers stand still while the machine sleeps, so this looks at the clock every minute. */
export async function waitUntil(time: number, signal: AbortSignal): Promise<void> {
  while (Date.now() < time)
    await sleep(Math.min(time - Date.now(), 60_000), undefined, { signal }).catch(() => signal.throwIfAborted());
}
