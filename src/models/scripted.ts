// A model that replies from a script, for tests and the demo.

import { type Failure, type Model, type ModelRequest, noUsage, type ReplyPart } from '../core/model.ts';
import { estimateMessage, estimatePrompt } from '../core/request.ts';
import type { JsonObject } from '../util/json.ts';

/** A string is a final answer. Arguments given as a string are sent as they are, valid or not. */
export type ScriptedReply =
  string | { text?: string; calls: { name: string; arguments: JsonObject | string }[] } | { failure: Failure };

/** The replies in their order, or a function that answers each request. */
export type Script = readonly ScriptedReply[] | ((request: ModelRequest) => ScriptedReply | Promise<ScriptedReply>);

export interface ScriptedModel extends Model {
  /** Every request so far. */
  requests: ModelRequest[];
}

/** A reply with one tool call. */
export const call = (name: string, input: JsonObject | string = {}): Extract<ScriptedReply, { calls: unknown }> => ({
  calls: [{ name, arguments: input }],
});

const SCRIPT_EXHAUSTED: ScriptedReply = {
  failure: { kind: 'wrong-request', message: 'The script has no reply left.' },
};

/** A scripted model costs nothing, and its token counts are estimates. */
export function scriptedModel(script: Script, { id = 'scripted/model', window = 200_000 } = {}): ScriptedModel {
  const requests: ModelRequest[] = [];
  return {
    id,
    window,
    requests,
    async ask(request) {
      const requestNumber = requests.push(request);
      const reply =
        typeof script === 'function' ? await script(request) : (script[requestNumber - 1] ?? SCRIPT_EXHAUSTED);
      if (typeof reply !== 'string' && 'failure' in reply) return { usage: noUsage(), cost: 0, failure: reply.failure };

      const { text = '', calls = [] } = typeof reply === 'string' ? { text: reply } : reply;
      const parts: ReplyPart[] = [{ type: 'text', text }];
      for (const [index, { name, arguments: input }] of calls.entries()) {
        const json = typeof input === 'string' ? input : JSON.stringify(input);
        parts.push({ type: 'call', id: `call_${requestNumber}_${index}`, name, arguments: json });
      }
      const usage = {
        ...noUsage(),
        input: estimatePrompt(request),
        output: estimateMessage({ role: 'assistant', parts }),
      };
      return { usage, cost: 0, parts };
    },
  };
}
