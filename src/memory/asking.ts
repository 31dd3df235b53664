// Asking a model for a judgement on memory. Any answer may come, and a useless one means "change nothing".
import { type Json, parseLooseJson } from '../core/json.ts';

/** Nothing, if the model failed. */
export type Ask = (system: string, text: string) => Promise<string | undefined>;

/** The JSON in an answer, whatever words stand around it. */
export function jsonIn(answer = ''): Json | undefined {
  const text = answer.replace(/^\s*<think>.*?(?:<\/think>|$)/s, '');
  const candidates = [
    /```(?:json)?(.*?)```/s.exec(text)?.[1],
    text.slice(text.indexOf('['), text.lastIndexOf(']') + 1),
    text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1),
  ];
  const read = candidates
    .flatMap((each) => (each ? [each] : []))
    .sort((a, b) => b.length - a.length)
    .map(parseLooseJson);
  return read.find((each) => 'value' in each)?.value;
}
