// Running the calls of a reply: commit the intent, act, record the outcome.
import { type ResolvedCall, resolveCall } from '../core/calls.ts';
import type { Call } from '../core/context.ts';
import { messageOf } from '../core/errors.ts';
import type { CallResult } from '../core/events.ts';
import type { Outputs } from '../core/journal.ts';
import type { ToolResult } from '../core/tool.ts';
import { consult, contextFor, type Session, Stopped, untilAbandoned } from './session.ts';

const MOST_AT_ONCE = 8;
/** No tool's result takes more of the context than this many characters. The rest is stored. */
const LONGEST_RESULT = 36_000;

type Admitted = ResolvedCall & { ref: string };

/** Settle the first open call, and with it the read-only ones that follow a read-only one. */
export async function toolStep(session: Session, open: Call[]): Promise<void> {
  const { recorder } = session;
  const batch: Admitted[] = [];
  for (const call of open.slice(0, MOST_AT_ONCE)) {
    const resolved = resolveCall(call, session.tools);
    const mayOverlap = 'tool' in resolved && resolved.readOnly && !resolved.tool.inTurn;
    if (batch.length && !mayOverlap) break;
    const admitted = await admit(session, call, resolved);
    if (admitted) batch.push(admitted);
    if (!mayOverlap) break;
  }

  session.signal.throwIfAborted();
  for (const { ref, tool, input, readOnly } of batch) {
    recorder.add({ type: 'tool.started', ref, tool: tool.name, input, readOnly });
  }
  await recorder.commit({ durable: batch.some((call) => !call.readOnly) });

  const running = batch.map((call) => ({ call, outcome: execute(session, call) }));
  for (const { call, outcome } of running) {
    const given = await outcome;
    if (given instanceof Stopped) throw given;
    const result = await stored(session.outputs, call.ref, given);
    recorder.add({ type: 'tool.finished', ref: call.ref, ...result }, ...(given.events ?? []));
    await consult(session, 'afterTool', { ...call, result, touched: given.touched ?? [] });
  }
}

/** Returns the call if it may run. Otherwise it has been given its result. */
async function admit(
  session: Session,
  call: Call,
  resolved: ReturnType<typeof resolveCall>,
): Promise<Admitted | undefined> {
  const { ref } = call;
  const refuse = (status: CallResult['status'], text: string): undefined => {
    session.recorder.add({ type: 'tool.finished', ref, status, text });
  };
  if (call.started && !call.started.readOnly) return refuse('interrupted', interrupted(session.outputs.excerpt(ref)));
  if ('problem' in resolved) return refuse('invalid', resolved.problem);
  const objection = await consult(session, 'beforeTool', { ...resolved, ref });
  return objection?.kind === 'deny' ? refuse('denied', objection.reason) : { ...resolved, ref };
}

const interrupted = (output: string): string =>
  'Interrupted, outcome unknown: the run stopped during this call, and it is no longer running. ' +
  `Check what it did before you repeat it.${output ? `\nIts output so far:\n${output}` : ''}`;

async function execute(session: Session, { ref, tool, input }: Admitted): Promise<ToolResult | Stopped> {
  const seconds = typeof tool.timeout === 'number' ? tool.timeout : tool.timeout(input);
  const deadline = new AbortController();
  const abort = (): void => deadline.abort(session.signal.reason);
  const timer = setTimeout(abort, seconds * 1000);
  session.signal.addEventListener('abort', abort);
  try {
    const owner = session.features.find((feature) => feature.tools?.includes(tool));
    if (!owner) throw new Error(`No feature offers ${tool.name}.`);
    const context = { ...contextFor(session, owner), ref, signal: deadline.signal };
    const result = await untilAbandoned(tool.run(input, context), deadline.signal);
    if (typeof result === 'string') return { text: result };
    if (typeof result?.text !== 'string') throw new Error(`${tool.name} ran, but returned neither text nor { text }.`);
    return result;
  } catch (error) {
    if (session.signal.aborted) return session.signal.reason;
    if (error instanceof Stopped) return error;
    if (!deadline.signal.aborted) return { status: 'error', text: messageOf(error) };
    return { status: 'timeout', text: `Timed out after ${seconds} s. Check what it did, and ask for less at a time.` };
  } finally {
    clearTimeout(timer);
    session.signal.removeEventListener('abort', abort);
  }
}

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
