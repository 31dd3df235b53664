// Finding the tools that features only know at run time, and running a call within its deadline.
import type { ResolvedCall } from '../core/calls.ts';
import type { Feature } from '../core/feature.ts';
import { type Discovery, mergeDiscoveries, type Tool, type ToolResult } from '../core/tool.ts';
import { messageOf } from '../util/errors.ts';
import { withAbortGrace } from './abort.ts';
import { contextFor, Stopped, type Turn } from './turn.ts';

/** A call that the hooks have let through. */
export type AdmittedCall = ResolvedCall & { ref: string };

/** A longer timer would fire at once, so a longer timeout counts as none. */
const MAX_TIMER_MS = 2 ** 31 - 1;

const discoveredBy = new WeakMap<Tool, Feature>();

export async function discover(turn: Turn, name?: string): Promise<Required<Discovery>> {
  const discoveries = await Promise.all(
    turn.features
      .filter(({ discover }) => discover)
      .map(async (feature) => {
        const found = await withAbortGrace(feature.discover?.(contextFor(turn, feature), name), turn.signal);
        for (const tool of found?.tools ?? []) discoveredBy.set(tool, feature);
        return found ?? {};
      }),
  );
  turn.signal.throwIfAborted();
  return mergeDiscoveries(discoveries);
}

/** Runs the call inside every feature's `aroundTool`. A tool's failure is its result: only what stops the run is thrown. */
export function execute(turn: Turn, call: AdmittedCall): Promise<ToolResult> {
  let firstAttempt: Promise<ToolResult> | undefined;
  let run = (): Promise<ToolResult> => {
    if (call.readOnly) return runTool(turn, call);
    firstAttempt ??= runTool(turn, call);
    return firstAttempt;
  };
  for (const feature of turn.features.toReversed()) {
    if (!feature.aroundTool) continue;
    const inner = run;
    run = () => feature.aroundTool?.(contextFor(turn, feature), call, inner) ?? inner();
  }
  return run();
}

async function runTool(turn: Turn, { ref, tool, input }: AdmittedCall): Promise<ToolResult> {
  // The run may have been stopped while the call's intent was being committed.
  turn.signal.throwIfAborted();
  const seconds = typeof tool.timeout === 'number' ? tool.timeout : tool.timeout(input);
  const deadline = new AbortController();
  const abort = (): void => deadline.abort(turn.signal.reason);
  const timer = seconds * 1000 > MAX_TIMER_MS ? undefined : setTimeout(abort, seconds * 1000);
  turn.signal.addEventListener('abort', abort);
  try {
    const owner =
      discoveredBy.get(tool) ?? turn.features.find(({ tools }) => tools?.some(({ name }) => name === tool.name));
    if (!owner) throw new Error(`No feature offers ${tool.name}.`);
    const context = { ...contextFor(turn, owner), ref, signal: deadline.signal };
    const result = await withAbortGrace(tool.run(input, context), deadline.signal);
    if (typeof result === 'string') return { text: result };
    if (typeof result?.text !== 'string') throw new Error(`${tool.name} ran, but returned neither text nor { text }.`);
    return result;
  } catch (error) {
    turn.signal.throwIfAborted();
    if (error instanceof Stopped) throw error;
    if (!deadline.signal.aborted) return { status: 'error', text: messageOf(error) };
    return { status: 'timeout', text: `Timed out after ${seconds} s. Check what it did, and ask for less at a time.` };
  } finally {
    clearTimeout(timer);
    turn.signal.removeEventListener('abort', abort);
  }
}
