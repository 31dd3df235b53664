// Reads an agent's tool calls as calls of Longrein's own tools, so that the user's rules and the views apply to them.
import * as z from 'zod';
import type { ResolvedCall } from '../../core/calls.ts';
import type { Tool } from '../../core/tool.ts';
import { isObject, type JsonObject } from '../../util/json.ts';
import { shellQuote } from '../../util/shell.ts';
import type { AgentToolCall } from './protocol.ts';

/** By the protocol's kinds of call. */
const FILE_TOOLS = new Map([
  ['read', 'read'],
  ['search', 'grep'],
  ['edit', 'edit'],
  ['delete', 'edit'],
  ['move', 'edit'],
]);

function callOf(name: string, input: JsonObject, readOnly: boolean, target?: Tool['target']): ResolvedCall {
  const tool: Tool = {
    name,
    description: '',
    input: z.custom<JsonObject>(),
    readOnly,
    target,
    timeout: Infinity,
    run() {
      throw new Error('The agent makes its calls itself.');
    },
  };
  return { tool, input, readOnly };
}

function commandOf({ rawInput, title = '' }: AgentToolCall): string {
  const command = rawInput?.command ?? rawInput?.cmd;
  if (Array.isArray(command)) return command.map((word) => shellQuote(String(word))).join(' ');
  return typeof command === 'string' ? command : title;
}

function pathsOf({ rawInput: input = {}, locations = [], content = [] }: AgentToolCall): string[] {
  const named = [input.file_path, input.filePath, input.path, ...[...locations, ...content].map(({ path }) => path)];
  return [...new Set(named.filter((path) => typeof path === 'string'))];
}

/** A call that is about several files is read as one call for each. */
export function readAgentCall(call: AgentToolCall): [ResolvedCall, ...ResolvedCall[]] {
  const { kind = 'other', title = '', rawInput } = call;
  if (kind === 'execute') return [callOf('bash', { command: commandOf(call) }, false, 'command')];
  if (kind === 'fetch') return [callOf('fetch', { url: rawInput?.url ?? title }, true)];
  const name = FILE_TOOLS.get(kind);
  if (!name) {
    // A rule can name a tool such as an MCP server's, which agents give as the title.
    const isToolName = /^[\w-]{1,64}$/.test(title);
    return [callOf(isToolName ? title : 'tool', isToolName ? { ...rawInput } : { title }, kind === 'think')];
  }
  const [first = '.', ...others] = pathsOf(call);
  const forPath = (path: string): ResolvedCall =>
    callOf(name, { path, ...(name === 'grep' && { pattern: rawInput?.pattern }) }, name !== 'edit', 'path');
  return [forPath(first), ...others.map(forPath)];
}

/** Whether the agent has said what the call is about. Some announce a call before its model has written the arguments. */
export const hasArguments = ({ rawInput = {}, locations = [], status }: AgentToolCall): boolean =>
  status !== 'pending' && (Object.keys(rawInput).length > 0 || locations.length > 0 || status === 'in_progress');

/** The text that an update adds to a command's output, for agents that stream it as a terminal's. */
export function terminalOutputOf({ _meta: meta }: AgentToolCall): string {
  const output = meta?.terminal_output_delta ?? meta?.terminal_output;
  return isObject(output) && typeof output.data === 'string' ? output.data : '';
}

export function resultOf({ content = [], rawOutput }: AgentToolCall): string {
  const text = content.flatMap((item) => item.content?.text ?? []).join('\n');
  if (text || rawOutput === undefined || rawOutput === null) return text;
  return typeof rawOutput === 'string' ? rawOutput : JSON.stringify(rawOutput);
}
