// Turns the updates of one turn of an agent into events: its words in whole messages, and its calls with their results.
import type { Steps } from '../../core/driver.ts';
import type { CallResult } from '../../core/events.ts';
import type { HookContext } from '../../core/feature.ts';
import type { ReplyPart } from '../../core/model.ts';
import { maskStrings } from '../../core/secrets/masker.ts';
import { servicesOf } from '../../core/services.ts';
import { clip } from '../../util/text.ts';
import { hasArguments, readAgentCall, resultOf, terminalOutputOf } from './calls.ts';
import type { AgentToolCall } from './protocol.ts';

const MAX_TEXT_CHARS = 100_000;
const MAX_RESULT_CHARS = 36_000;

interface TrackedCall {
  call: AgentToolCall;
  /** Present once its start is on record. */
  ref?: string;
  terminalOutput: string;
}

export interface TurnTranscript {
  addText(type: 'text' | 'reasoning', text: string, messageId?: string): Promise<void>;
  /** Merges an update into what is known of its call, and returns the whole. `isAsking`: the call is about to be judged. */
  updateCall(update: AgentToolCall, isAsking?: boolean): Promise<AgentToolCall>;
  finishCall(id: string, result: CallResult): Promise<void>;
  /** Records the words that are still held back. */
  flush(): Promise<void>;
  /** Records the calls that the agent has left open as interrupted. */
  interruptCalls(): Promise<void>;
  hasOpenCalls(): boolean;
  hasSuccessfulCalls(): boolean;
  /** The agent's last message, if it has made no call since. */
  lastWords(): string;
}

export function createTurnTranscript({ run, host }: Pick<HookContext, 'run' | 'host'>, steps: Steps): TurnTranscript {
  const open = new Map<string, TrackedCall>();
  const finished = new Set<string>();
  let held: { type: 'text' | 'reasoning'; text: string; messageId?: string } | undefined;
  let lastWords = '';
  let hasSuccessfulCalls = false;

  async function flush(): Promise<void> {
    const { type = 'text', text = '' } = held ?? {};
    held = undefined;
    if (!text.trim()) return;
    if (type === 'text') lastWords = text.trim();
    await steps.report({ type: 'step.reported', parts: [{ type, text: text.trim() }] });
  }

  async function startCall(tracked: TrackedCall): Promise<string> {
    if (tracked.ref) return tracked.ref;
    const [{ tool, input: whole, readOnly }] = readAgentCall(tracked.call);
    const { mask } = servicesOf(host).storage;
    const input = maskStrings(whole, (text) => clip(mask(text), MAX_RESULT_CHARS));
    const ref = `c${run.calls + 1}`;
    tracked.ref = ref;
    const part: ReplyPart = { type: 'call', id: ref, name: tool.name, arguments: JSON.stringify(input) };
    await steps.report(
      { type: 'step.reported', parts: [part] },
      { type: 'tool.started', ref, tool: tool.name, input, readOnly },
    );
    return ref;
  }

  async function finishCall(id: string, { status, text }: CallResult): Promise<void> {
    const tracked = open.get(id);
    if (!tracked) return;
    const ref = await startCall(tracked);
    open.delete(id);
    finished.add(id);
    hasSuccessfulCalls ||= status === 'ok';
    const isLong = text.length > MAX_RESULT_CHARS;
    if (isLong) await host.outputs.save(`${ref}-result`, text);
    await steps.report({
      type: 'tool.finished',
      ref,
      status,
      text: isLong ? host.outputs.excerpt(`${ref}-result`) : text,
    });
  }

  return {
    async addText(type, text, messageId) {
      if (held && (held.type !== type || held.messageId !== messageId)) await flush();
      held ??= { type, text: '', messageId };
      // The end of a message is its conclusion, so of an overlong one that is kept.
      held.text = (held.text + text).slice(-MAX_TEXT_CHARS);
    },
    async updateCall(update, isAsking) {
      const { toolCallId: id } = update;
      if (finished.has(id)) return update;
      if (!open.has(id)) {
        await flush();
        lastWords = '';
      }
      const tracked = open.get(id) ?? { call: update, terminalOutput: '' };
      open.set(id, tracked);
      Object.assign(
        tracked.call,
        Object.fromEntries(Object.entries(update).filter(([, value]) => value !== undefined)),
      );
      tracked.terminalOutput = (tracked.terminalOutput + terminalOutputOf(update)).slice(-MAX_RESULT_CHARS);
      const { call } = tracked;
      if (isAsking || hasArguments(call)) await startCall(tracked);
      if (call.status === 'completed' || call.status === 'failed') {
        const text = tracked.terminalOutput || resultOf(call);
        await finishCall(id, { status: call.status === 'failed' ? 'error' : 'ok', text });
      }
      return call;
    },
    finishCall,
    flush,
    async interruptCalls() {
      for (const id of [...open.keys()])
        await finishCall(id, { status: 'interrupted', text: 'The turn ended without a result for this call.' });
    },
    hasOpenCalls: () => open.size > 0,
    hasSuccessfulCalls: () => hasSuccessfulCalls,
    lastWords: () => lastWords,
  };
}
