// Running the calls of a reply: commit the intent, act, record the outcome.
import { resolveCall } from '../core/calls.ts';
import type { Call } from '../core/context.ts';
import type { CallResult } from '../core/events.ts';
import type { Outputs } from '../core/journal.ts';
import type { ToolResult } from '../core/tool.ts';
import { type Admitted, discover, execute } from './execute.ts';
import { runHooks, type Turn } from './hooks.ts';

const MOST_AT_ONCE = 8;
/** No tool's result takes more of the context than this many characters. The rest is stored. */
const LONGEST_RESULT = 36_000;

/** Settle the first open call, and with it the read-only ones that follow a read-only one. */
export async function toolStep(turn: Turn, open: Call[]): Promise<void> {
  const { recorder } = turn;
  const batch: Admitted[] = [];
  for (const call of open.slice(0, MOST_AT_ONCE)) {
    const resolved = await resolveCall(call, turn.tools, (name) => discover(turn, name));
    const mayOverlap = 'tool' in resolved && resolved.readOnly && !resolved.tool.inTurn;
    if (batch.length && !mayOverlap) break;
    const admitted = await admit(turn, call, resolved);
    if (admitted) batch.push(admitted);
    if (!mayOverlap) break;
  }

  turn.signal.throwIfAborted();
  for (const { ref, tool, input, readOnly } of batch) {
    recorder.add({ type: 'tool.started', ref, tool: tool.name, input, readOnly });
  }
  await recorder.commit({ durable: batch.some((call) => !call.readOnly) });

  const running = batch.map((call) => ({ call, outcome: execute(turn, call) }));
  for (const { outcome } of running) outcome.catch(() => {}); // Each is thrown in its turn.
  for (const { call, outcome } of running) {
    const given = await outcome;
    const result = await stored(turn.outputs, call.ref, given);
    recorder.add({ type: 'tool.finished', ref: call.ref, ...result }, ...(given.events ?? []));
    await runHooks(turn, 'afterTool', { ...call, result, touched: given.touched ?? [] });
  }
}

/** Returns the call if it may run. Otherwise it has been given its result. */
async function admit(
  turn: Turn,
  call: Call,
  resolved: Awaited<ReturnType<typeof resolveCall>>,
): Promise<Admitted | undefined> {
  const { ref } = call;
  const refuse = (status: CallResult['status'], text: string): undefined => {
    turn.recorder.add({ type: 'tool.finished', ref, status, text });
  };
  if (call.started && !call.started.readOnly) return refuse('interrupted', interrupted(turn.outputs.excerpt(ref)));
  if ('problem' in resolved) return refuse('invalid', resolved.problem);
  const objection = await runHooks(turn, 'beforeTool', { ...resolved, ref });
  return objection?.kind === 'deny' ? refuse('denied', objection.reason) : { ...resolved, ref };
}

const interrupted = (output: string): string =>
  'Interrupted, outcome unknown: the run stopped during this call, and it is no longer running. ' +
  `Check what it did before you repeat it.${output ? `\nIts output so far:\n${output}` : ''}`;

async function stored(outputs: Outputs, ref: string, { status = 'ok', text, images }: ToolResult): Promise<CallResult> {
  const result: CallResult = { status, text };
  if (text.length > LONGEST_RESULT) {
    await outputs.save(`${ref}-result`, text);
    result.text = outputs.excerpt(`${ref}-result`);
  }
  for (const [index, { data, mediaType }] of (images ?? []).entries()) {
    const image = { ref: `${ref}-image${index + 1}`, mediaType };
    await outputs.save(image.ref, data);
    result.images = [...(result.images ?? []), image];
  }
  return result;
}
