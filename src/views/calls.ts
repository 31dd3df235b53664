// A call and its result, in a line.
import { isObject, type Json, type JsonObject, parseLooseJson } from '../util/json.ts';
import { oneLine, tellingLine } from '../util/text.ts';

/** A command's result ends in a note on how it ended, after the line that says why. Any other begins with why. */
export function gistOf(text: string): string {
  const note = text.search(/^\[(?:exit|killed|Timed out|Job) /m);
  return note < 0
    ? oneLine(text.split('\n')[0] ?? '', 120)
    : `${tellingLine(text.slice(0, note), 80)} ${oneLine(text.slice(note), 60)}`.trim();
}

export function callLine(name: string, input: Json | undefined, limit = 80): string {
  if (name === 'tool_call' && isObject(input)) return callLine(String(input.name), input.arguments, limit);
  const fields = isObject(input) ? [input.command, input.pattern, input.path, ...Object.values(input)] : [];
  return oneLine(`${name} ${fields.find((value) => typeof value === 'string') ?? ''}`, limit);
}

export function inputOf(written: string): JsonObject {
  const read = parseLooseJson(written.trim() || '{}');
  return 'value' in read && isObject(read.value) ? read.value : { unreadable: written };
}
