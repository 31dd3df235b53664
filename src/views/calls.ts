// One-line summaries of a tool call and of its error.
import { isObject, type Json, type JsonObject, parseLooseJson } from '../util/json.ts';
import { firstErrorLine, oneLine } from '../util/text.ts';

/** A failed command's result ends with a note on how it exited, and the cause comes earlier. Other results start with the cause. */
export function summarizeError(text: string): string {
  const note = text.search(/^\[(?:exit|killed|Timed out|Job) /m);
  return note < 0
    ? oneLine(text.split('\n')[0] ?? '', 120)
    : `${firstErrorLine(text.slice(0, note), 80)} ${oneLine(text.slice(note), 60)}`.trim();
}

export function formatCall(name: string, input: Json | undefined, limit = 80): string {
  if (name === 'tool_call' && isObject(input)) return formatCall(String(input.name), input.arguments, limit);
  const fields = isObject(input) ? [input.command, input.pattern, input.path, ...Object.values(input)] : [];
  return oneLine(`${name} ${fields.find((value) => typeof value === 'string') ?? ''}`, limit);
}

/** Parses a call's arguments as the model wrote them. Text that is no JSON object is kept under `unreadable`. */
export function parseCallInput(json: string): JsonObject {
  const parsed = parseLooseJson(json.trim() || '{}');
  return 'value' in parsed && isObject(parsed.value) ? parsed.value : { unreadable: json };
}
