// Running the calls of a reply: commit the intent, act, record the outcome.
import { resolveCall } from '../core/calls.ts';
import type { Call } from '../core/context.ts';
import type { CallResult } from '../core/events.ts';
import type { Outputs } from '../core/journal.ts';
import type { ToolResult } from '../core/tool.ts';
import { type AdmittedCall, discover, execute } from './execute.ts';
import { judgeCall, runHooks } from './hooks.ts';
import type { Turn } from './turn.ts';

const MAX_PARALLEL_CALLS = 8;
/** A longer result is stored, and the model gets its two ends. */
const MAX_RESULT_CHARS = 36_000;

/** Settle the first open call. If it is read-only, the read-only calls that follow it run beside it. */
export async function toolStep(turn: Turn, open: Call[]): Promise<void> {
  const { recorder } = turn;
  const batch: AdmittedCall[] = [];
  for (const call of open.slice(0, MAX_PARALLEL_CALLS)) {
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
  for (const { outcome } of running) outcome.catch(() => {}); // Each error is thrown below, in the order of the calls.
  for (const { call, outcome } of running) {
    const given = await outcome;
    const { events = [], touched = [], sources = [] } = given;
    const result = await storeResult(turn.outputs, call.ref, given);
    recorder.add({ type: 'tool.finished', ref: call.ref, ...result }, ...events);
    await runHooks(turn, 'afterTool', { ...call, result, touched, sources });
  }
}

/** Returns the call if it may run. Otherwise the reason is recorded as its result. */
async function admit(
  turn: Turn,
  call: Call,
  resolved: Awaited<ReturnType<typeof resolveCall>>,
): Promise<AdmittedCall | undefined> {
  const { ref } = call;
  const refuse = (status: CallResult['status'], text: string): undefined => {
    turn.recorder.add({ type: 'tool.finished', ref, status, text });
  };
  if (call.started && !call.started.readOnly) return refuse('interrupted', interruptedText(turn.outputs.excerpt(ref)));
  if ('problem' in resolved) return refuse('invalid', resolved.problem);
  const denial = await judgeCall(turn, { ...resolved, ref });
  return denial === undefined ? { ...resolved, ref } : refuse('denied', denial);
}

const interruptedText = (output: string): string =>
  'Interrupted, outcome unknown: the run stopped during this call, and it is no longer running. ' +
  `Check what it did before you repeat it.${output ? `\nIts output so far:\n${output}` : ''}`;

/** Images and long texts go into the run's outputs, and the event refers to them. */
async function storeResult(outputs: Outputs, ref: string, given: ToolResult): Promise<CallResult> {
  const { status = 'ok', text, images = [] } = given;
  const result: CallResult = { status, text };
  if (text.length > MAX_RESULT_CHARS) {
    await outputs.save(`${ref}-result`, text);
    result.text = outputs.excerpt(`${ref}-result`);
  }
  for (const [index, { data, mediaType }] of images.entries()) {
    const image = { ref: `${ref}-image${index + 1}`, mediaType };
    await outputs.save(image.ref, data);
    result.images = [...(result.images ?? []), image];
  }
  return result;
}
