// Gets the result of one work item: from the journal, from the cache, or through attempts and fallbacks.
import { servicesOf } from '../../core/services.ts';
import { succeeded } from '../../core/workspace.ts';
import { parseDuration } from '../../util/duration.ts';
import { normalizePageUrl } from '../../util/urls.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import { runAction } from './action.ts';
import { describeFailure, runCommandAttempt, runNodeCommand, verifyOutput } from './command.ts';
import type { GraphContext } from './context.ts';
import { decideNextStep } from './fallback.ts';
import { type ActionRecord, computeFootprint, isFootprintUnchanged } from './footprint.ts';
import {
  type AttemptOutcome,
  type AttemptVariant,
  attemptFinished,
  attemptStarted,
  type WorkItemResult,
  type WorkItemState,
  workItemSettled,
} from './state.ts';
import { loadValue, storeValue } from './values.ts';
import type { WorkItem, WorkItemAttempt } from './work-item.ts';

const NOT_STARTED: WorkItemState = { attempts: [], followUps: [] };
const INTERRUPTED: AttemptOutcome = {
  opened: [],
  trouble: { kind: 'failure', why: 'it was interrupted, and nobody knows how far it got' },
};

/** Returns undefined if the graph has failed before the work item could finish. */
export async function runWorkItem(workItem: WorkItem, context: GraphContext): Promise<WorkItemResult | undefined> {
  const { own, run, host, cache } = context;
  const { key: unit, node, label } = workItem;
  /** Set only if the latest attempt is the first and this process ran all of it. No other attempt is cached. */
  let cacheable: ActionRecord | undefined;

  async function recordResult(result: WorkItemResult): Promise<WorkItemResult> {
    if (result.status === 'failed') context.hasFailed = true;
    for (const page of result.opened) context.openedPages.add(normalizePageUrl(page));
    await host.record(workItemSettled({ unit, result }));
    const { status, gap, ref, opened, stamp } = result;
    if (cacheable && status === 'done' && !gap && node.isCached) {
      const footprint = await computeFootprint(cacheable, host);
      if (footprint) {
        const key = await computeCacheKey(workItem, context);
        cache.set(key, { value: loadValue(host.outputs, ref), opened, stamp, footprint });
      }
    }
    return result;
  }

  for (;;) {
    const state = own.units[unit] ?? NOT_STARTED;
    // An attempt that is open here was started by an earlier process.
    const { openAttempt: interrupted, attempts, result } = state;
    if (result) return result;
    const next = interrupted ? { way: interrupted } : decideNextStep(node, state, workItem.deadline.phase());
    if ('result' in next && attempts.length) return recordResult({ ...next.result, stamp: `${run.id}.${own.round}` });
    servicesOf(host).budget.halting.throwIfAborted();
    if (context.hasFailed && !interrupted) return undefined;

    const isFirstAttempt = !interrupted && !attempts.length;
    if (isFirstAttempt) {
      const resultWithoutAttempt =
        (await checkCondition(workItem, context)) ?? (await loadCachedResult(workItem, context));
      if (resultWithoutAttempt) return recordResult(resultWithoutAttempt);
    }
    if ('result' in next) return recordResult(next.result);

    if (!interrupted) await host.record(attemptStarted({ unit, way: next.way }));
    const attempt = createAttempt(workItem, next.way, attempts);
    cacheable = undefined;
    let outcome: AttemptOutcome;
    if (attempt.work.action) {
      const action = await runAction(attempt, context);
      outcome = action.outcome;
      if (isFirstAttempt) cacheable = action.record;
    } else {
      // An action's child run can be resumed, and a command cannot.
      outcome = interrupted ? INTERRUPTED : await runCommandAttempt(attempt, context);
    }
    await host.record(attemptFinished({ unit, label, outcome }));
  }
}

function createAttempt(
  workItem: WorkItem,
  variant: AttemptVariant,
  earlierAttempts: WorkItemState['attempts'],
): WorkItemAttempt {
  const { node } = workItem;
  const work = Object.entries(node.variants).find(([name]) => name === variant.fallback)?.[1] ?? node.work;
  const timeoutMs = Math.min(
    work.timeout ? parseDuration(work.timeout) : Infinity,
    workItem.deadline.timeoutFor(variant),
  );
  return { workItem, variant, work, earlierAttempts, timeoutMs };
}

/**
 * Runs the node's `when` command, and returns a result if the work is not to be done. Only exit code 1 means "no": any
 * other failure is an error in the condition itself.
 */
async function checkCondition(workItem: WorkItem, context: GraphContext): Promise<WorkItemResult | undefined> {
  const { when } = workItem.node;
  if (!when || !('command' in when)) return undefined;
  const result = await runNodeCommand(workItem, context, when.command);
  if (succeeded(result.end)) return undefined;
  if (result.end.how === 'exited' && result.end.code === 1) return { status: 'not needed', opened: [] };
  return {
    status: 'failed',
    opened: [],
    gap: `its "when" could not be run (${describeFailure(result)})`,
    isForbidden: true,
  };
}

/** The key covers the work item and everything else that shapes the action's prompt and tools. */
async function computeCacheKey(workItem: WorkItem, { run, host, settings }: GraphContext): Promise<string> {
  const { prompts, profile, effort } = run.settings;
  const agent = [run.model, settings.team, prompts, profile, effort, await servicesOf(host).user.directions()];
  return digestOf(JSON.stringify([workItem.digest, settings.permission === 'read-only', agent]));
}

async function loadCachedResult(workItem: WorkItem, context: GraphContext): Promise<WorkItemResult | undefined> {
  const { isCached, work } = workItem.node;
  const key = await computeCacheKey(workItem, context);
  const entry = isCached && !context.settings.fresh ? context.cache.get(key) : undefined;
  if (!entry || !(await isFootprintUnchanged(entry.footprint, context.host))) return undefined;
  const ref = await storeValue(context.host.outputs, entry.value);
  // The footprint does not cover what the node's check depends on, so the check has to pass again.
  if (work.verify && (await verifyOutput(workItem, context, work.verify, ref))) return undefined;
  return { status: 'cached', ref, opened: entry.opened, stamp: entry.stamp };
}
