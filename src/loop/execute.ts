// Finding the tool for a call, and running it within its deadline.
import type { ResolvedCall } from '../core/calls.ts';
import type { Feature } from '../core/feature.ts';
import { type Discovery, merged, type Tool, type ToolResult } from '../core/tool.ts';
import { messageOf } from '../util/errors.ts';
import { contextFor, Stopped, type Turn, withAbortGrace } from './hooks.ts';

export type Admitted = ResolvedCall & { ref: string };

const discoverers = new WeakMap<Tool, Feature>();

export async function discover(turn: Turn, name?: string): Promise<Required<Discovery>> {
  const all = await Promise.all(
    turn.features
      .filter(({ discover }) => discover)
      .map(async (feature) => {
        const found = await withAbortGrace(feature.discover?.(contextFor(turn, feature), name), turn.signal);
        for (const tool of found?.tools ?? []) discoverers.set(tool, feature);
        return found ?? {};
      }),
  );
  turn.signal.throwIfAborted();
  return merged(all);
}

/** A tool's failure is its result. Only what stops the run is thrown. */
export function execute(turn: Turn, call: Admitted): Promise<ToolResult> {
  let first: Promise<ToolResult> | undefined;
  const innermost = (): Promise<ToolResult> => {
    if (call.readOnly) return attempt(turn, call);
    first ??= attempt(turn, call);
    return first;
  };
  return turn.features.reduceRight(
    (run, feature) => () => feature.aroundTool?.(contextFor(turn, feature), call, run) ?? run(),
    innermost,
  )();
}

async function attempt(turn: Turn, { ref, tool, input }: Admitted): Promise<ToolResult> {
  const seconds = typeof tool.timeout === 'number' ? tool.timeout : tool.timeout(input);
  const deadline = new AbortController();
  const abort = (): void => deadline.abort(turn.signal.reason);
  const timer = setTimeout(abort, seconds * 1000);
  turn.signal.addEventListener('abort', abort);
  try {
    const owner = discoverers.get(tool) ?? turn.features.find((feature) => feature.tools?.includes(tool));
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
