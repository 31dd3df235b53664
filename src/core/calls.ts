// Turns a call as the model wrote it into a tool and valid input, or into an error that says what to send instead.
import { coerceExactly, propertySchemas } from '../util/coerce.ts';
import { isObject, type Json, type JsonObject, parseLooseJson } from '../util/json.ts';
import { roundLargeIntegers, wrapLargeIntegers } from '../util/large-integers.ts';
import { clip, closestMatches, formatList, normalizeKey } from '../util/text.ts';
import { type Discovery, isDeferred, type Relay, specOf, type Tool } from './tool.ts';

export interface ResolvedCall {
  tool: Tool;
  input: JsonObject;
  readOnly: boolean;
}

export const MAX_SCHEMA_CHARS = 6000;

type Problem = { problem: string };
type Tools = readonly (Tool | Relay)[];

/** Other harnesses' names for the same arguments, which models have learnt. */
const SYNONYMS: Record<string, string[]> = {
  path: ['filepath', 'file', 'filename', 'directory', 'dir'],
  command: ['cmd'],
  content: ['contents', 'filetext', 'text'],
  old_string: ['oldstr', 'oldtext', 'old'],
  new_string: ['newstr', 'newtext', 'new'],
  pattern: ['regex', 'query'],
  glob: ['include', 'filepattern'],
  context: ['a', 'b', 'c', 'contextlines'],
  background: ['runinbackground'],
  arguments: ['args', 'input', 'parameters'],
};

/** Arguments that only explain a call, and are ignored. Any other unknown argument might change its meaning, so it is refused. */
const IGNORED_ARGUMENTS = ['description', 'explanation', 'justification', 'thought'];

export function findTool(name: string, tools: Tools): Tool | Relay | undefined {
  const exact = tools.find((tool) => tool.name === name);
  if (exact) return exact;
  const bare = normalizeKey(name.replace(/^(?:functions|tools|default_api)[.:]|<\|.*|\(\)$/g, ''));
  const alike = tools.filter((tool) => normalizeKey(tool.name) === bare);
  return alike.length === 1 ? alike[0] : undefined;
}

/** `discover` is asked for a name that none of `tools` has. */
export async function resolveCall(
  call: { name: string; arguments: string },
  tools: Tools,
  discover: (name: string) => Promise<Discovery> = async () => ({}),
): Promise<ResolvedCall | Problem> {
  const known = findTool(call.name, tools);
  const { tools: more = [], problems = [] } = known ? {} : await discover(call.name);
  const tool = known ?? findTool(call.name, more);
  if (!tool)
    return {
      problem: problems.length ? `Not run: ${problems.join(' ')}` : unknownTool(call.name, [...tools, ...more]),
    };

  const read = readInput(call.arguments, tool);
  if ('problem' in read) {
    const form = tool.example
      ? `such as ${JSON.stringify(tool.example)}`
      : `that fits ${clip(JSON.stringify(specOf(tool).parameters), MAX_SCHEMA_CHARS)}`;
    return { problem: `Not run: ${read.problem}.\nCall ${signature(tool)} with a JSON object, ${form}` };
  }
  const { input } = read;
  if ('relay' in tool) {
    const inner = { name: String(input.name), arguments: JSON.stringify(input.arguments ?? {}) };
    return resolveCall(inner, tools, discover);
  }
  return { tool, input, readOnly: typeof tool.readOnly === 'boolean' ? tool.readOnly : tool.readOnly(input) };
}

function readInput(written: string, tool: Tool | Relay): { input: JsonObject } | Problem {
  const read = parseLooseJson(wrapLargeIntegers(written.trim() || '{}'));
  if ('problem' in read) return { problem: `the arguments are not JSON (${read.problem})` };

  const { parameters } = specOf(tool);
  const fields = propertySchemas(parameters);
  const given = unwrapArguments(read.value, fields);
  if (!isObject(given)) return { problem: 'the arguments are not a JSON object' };

  // An MCP server's schema may accept nulls, or arguments that it does not list. So input that fits it is not repaired.
  const isForeign = 'run' in tool && tool.parameters !== undefined;
  const isExact = Object.entries(given).every(([key]) => fields.has(key) || !fieldFor(key, fields));
  const keepsDigits = 'relay' in tool || tool.exactIntegers;
  const forTool = (input: JsonObject): JsonObject => (keepsDigits ? input : roundLargeIntegers(input));
  if (isForeign && isExact && tool.input.safeParse(forTool(given)).success) return { input: forTool(given) };

  const input = new Map<string, Json>();
  for (const [key, value] of Object.entries(given)) {
    if (value === null || value === undefined) continue;
    const name = fields.has(key) ? key : fieldFor(key, fields);
    if (name && input.has(name)) return { problem: `${name} is given twice` };
    if (name) input.set(name, coerceExactly(value, fields.get(name) ?? {}));
    else if (parameters.additionalProperties ?? isForeign) input.set(key, value);
    else if (!IGNORED_ARGUMENTS.includes(key)) return { problem: `there is no argument "${clip(key, 60)}"` };
  }

  const parsed = tool.input.safeParse(forTool(Object.fromEntries(input)), { reportInput: true });
  if (parsed.success) return { input: parsed.data as JsonObject };
  const faults = parsed.error.issues.slice(0, 5).map(({ path, message, input: value }) => {
    const place = path.join('.') || 'arguments';
    return value === undefined ? `${place} is missing` : `${place}: ${message}`;
  });
  return { problem: faults.join('; ') };
}

/** Undo JSON that was encoded twice, or wrapped as `{"arguments": …}`. */
function unwrapArguments(value: Json, fields: Map<string, JsonObject>): Json {
  const given = coerceExactly(value, { type: 'object' });
  if (!isObject(given) || Object.keys(given).length !== 1 || fields.has('arguments')) return given;
  return given.arguments ? coerceExactly(given.arguments, { type: 'object' }) : given;
}

function fieldFor(key: string, fields: Map<string, JsonObject>): string | undefined {
  const word = normalizeKey(key);
  return [...fields.keys()].find((name) => normalizeKey(name) === word || SYNONYMS[name]?.includes(word));
}

function signature(tool: Tool | Relay): string {
  const { parameters } = specOf(tool);
  const required = Array.isArray(parameters.required) ? parameters.required : [];
  const fields = [...propertySchemas(parameters)].map(
    ([name, { type = 'any' }]) => `${name}${required.includes(name) ? '' : '?'}: ${type}`,
  );
  return `${tool.name} {${fields.join(', ')}}`;
}

function unknownTool(name: string, tools: Tools): string {
  const names = (list: Tools): string[] => list.map((tool) => tool.name);
  const [guess] = closestMatches(clip(name, 100), names(tools));
  const offered = formatList(names(tools.filter((tool) => !isDeferred(tool))), 30);
  return `Not run: there is no tool "${clip(name, 100)}".${guess ? ` Did you mean ${guess}?` : ''} The tools are ${offered}.`;
}
