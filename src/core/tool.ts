// The contract of a tool.
import * as z from 'zod';
import type { JsonObject } from '../util/json.ts';
import type { NewEvent } from './events.ts';
import type { HookContext } from './feature.ts';
import type { ToolSpec } from './model.ts';

export interface ToolContext<State = unknown> extends HookContext<State, JsonObject> {
  /** Names this call, and whatever output it stores. */
  ref: string;
  /** Fires when the call's time is up or the run stops. */
  signal: AbortSignal;
}

export interface ToolResult {
  text: string;
  status?: 'ok' | 'error' | 'timeout';
  images?: { data: Uint8Array; mediaType: string }[];
  /** The absolute paths that the call was about. */
  touched?: string[];
  /** The URLs that the call opened, after any redirect. */
  sources?: string[];
  /** The error may pass, so that a read-only call to the outside is worth making again. */
  isTransient?: boolean;
  /** Recorded together with the result. */
  events?: NewEvent[];
}

export interface Tool<Input = JsonObject, State = unknown> {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  /** The JSON Schema that `input` was made from, as for an MCP tool. By default the schema is made from `input`. */
  parameters?: JsonObject;
  /** An integer that a number would round arrives as `{ rawJSON: DIGITS }`, for a tool that passes its input on as JSON. */
  exactIntegers?: boolean;
  /** Shown to a model that got the call wrong. */
  example?: NoInfer<Input>;
  /** Read-only calls run side by side, and run again after a crash. No other call ever runs twice. */
  readOnly: boolean | ((input: Input) => boolean);
  /** The tool depends on its feature's state, so even a read-only call waits for the calls before it. */
  inTurn?: boolean;
  /** What permissions judge: the argument `path`, the argument `command`, or nothing for a tool that only affects the run itself. */
  target?: 'path' | 'command' | 'run';
  /** The command that permissions judge, if that is not the argument `command`. */
  command?: string;
  /** Another name under which rules match a call. */
  alias?(input: NoInfer<Input>): string;
  /** The tool reaches beyond this machine. Its read-only calls are retried and cached, and may have a fallback. */
  isOutside?: boolean;
  /** In seconds, or `Infinity`. */
  timeout: number | ((input: Input) => number);
  /** Left out of the request's tool list, and found with `tool_search`. */
  deferred?: boolean;
  /** The message of an error that this throws goes to the model, so it should say what to do next. */
  run(input: Input, context: ToolContext<State>): string | ToolResult | Promise<string | ToolResult>;
}

/** A tool that stands for a call of another. Hooks and the journal see that other call. */
export interface Relay {
  name: string;
  description: string;
  input: z.ZodType<{ name: string; arguments?: unknown }>;
  example: JsonObject;
  relay: true;
}

/** What a feature has beyond the tools that it lists. */
export interface Discovery {
  tools?: Tool[];
  /** Other things that a search should find. `text` says what each is and how to use it. */
  pointers?: { name: string; text: string }[];
  /** Why something could not be looked at. */
  problems?: string[];
}

/** Infers `Input` from the schema, and erases it so that unlike tools fit one list. */
export const defineTool = <Input, State = unknown>(tool: Tool<Input, State>): Tool => tool as unknown as Tool;

export const failed = (text: string, events?: NewEvent[]): ToolResult => ({ status: 'error', text, events });

export const isDeferred = (tool: Tool | Relay): boolean => 'run' in tool && tool.deferred === true;

export const specOf = (tool: Tool | Relay): ToolSpec => ({
  name: tool.name,
  description: tool.description,
  parameters: ('run' in tool && tool.parameters) || jsonSchema(tool.input),
});

const converted = new WeakMap<z.ZodType, JsonObject>();

/** Leaves out the keywords that zod adds by itself, which would cost tokens in every request. */
export function jsonSchema(schema: z.ZodType): JsonObject {
  const known = converted.get(schema);
  if (known) return known;
  const { $schema: _, ...rest } = z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema: node }) {
      if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
      if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
    },
  });
  converted.set(schema, rest as JsonObject);
  return rest as JsonObject;
}

export const mergeDiscoveries = (all: Discovery[]): Required<Discovery> => ({
  tools: all.flatMap(({ tools = [] }) => tools),
  pointers: all.flatMap(({ pointers = [] }) => pointers),
  problems: all.flatMap(({ problems = [] }) => problems),
});
