// The parts of the Agent Client Protocol's version 1 that the driver reads. A field that an agent gets wrong counts as absent.
import * as z from 'zod';
import { isObject, type JsonObject } from '../../util/json.ts';

export const PROTOCOL_VERSION = 1;

const optional = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const text = optional(z.string());
const count = optional(z.number().nonnegative());
const object = optional(z.custom<JsonObject>(isObject));
const listOf = <Schema extends z.ZodType>(schema: Schema) => optional(z.array(schema));

export const initializeResult = z.object({
  protocolVersion: z.number(),
  agentInfo: optional(z.object({ name: z.string(), version: text })),
  agentCapabilities: optional(
    z.object({ loadSession: optional(z.boolean()), sessionCapabilities: optional(z.object({ resume: object })) }),
  ),
});

export const sessionResult = z
  .object({
    sessionId: text,
    modes: optional(z.object({ currentModeId: z.string() })),
    configOptions: listOf(z.object({ id: z.string(), category: text })),
  })
  .catch({});

export const promptResult = z.object({
  stopReason: z.string(),
  usage: optional(
    z.object({
      totalTokens: count,
      inputTokens: count,
      outputTokens: count,
      cachedReadTokens: count,
      cachedWriteTokens: count,
    }),
  ),
});

const toolCall = z.object({
  toolCallId: z.string(),
  title: text,
  kind: text,
  status: text,
  rawInput: object,
  rawOutput: z.unknown().optional(),
  locations: listOf(z.object({ path: z.string() })),
  content: listOf(z.object({ path: text, content: optional(z.object({ text })) })),
  _meta: object,
});
export type AgentToolCall = z.infer<typeof toolCall>;

export const sessionNotification = z.object({
  sessionId: z.string(),
  update: z.discriminatedUnion('sessionUpdate', [
    z.object({
      sessionUpdate: z.enum(['agent_message_chunk', 'agent_thought_chunk']),
      messageId: text,
      content: z.object({ text: z.string() }),
    }),
    toolCall.extend({ sessionUpdate: z.enum(['tool_call', 'tool_call_update']) }),
    z.object({
      sessionUpdate: z.literal('usage_update'),
      cost: optional(z.object({ amount: z.number().nonnegative(), currency: z.string() })),
      _meta: optional(z.object({ '_claude/rateLimit': optional(z.object({ status: text, resetsAt: count })) })),
    }),
  ]),
});
export type AgentUpdate = z.infer<typeof sessionNotification>['update'];

/** Codex reports a failed turn only like this. It sends the error as a message, and then ends the turn as usual. */
export const codexFailure = z.object({
  update: z.object({
    _meta: z.object({ codex: z.object({ threadStatus: z.object({ type: z.literal('systemError') }) }) }),
  }),
});

export const permissionRequest = z.object({
  toolCall,
  options: z.array(z.object({ optionId: z.string(), kind: z.string() })),
});
export type AgentPermissionRequest = z.infer<typeof permissionRequest>;

/** Option ids differ from agent to agent, so the kind decides. "Always" comes last, since later calls would then skip the rules. */
export function permissionResponse({ options }: AgentPermissionRequest, isAllowed: boolean): JsonObject {
  const kinds = isAllowed ? ['allow_once', 'allow_always'] : ['reject_once', 'reject_always'];
  const [option] = kinds.flatMap((kind) => options.filter((each) => each.kind === kind));
  return { outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' } };
}
