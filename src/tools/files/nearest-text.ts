// Finding the lines of a file that an edit most likely meant.
import { distance } from 'fastest-levenshtein';
import { squeezed } from './loose.ts';

const MOST_LINES = 50_000;
const COMPARED = 120;

/** The number of the line where the likeliest match begins, if anything is alike. */
export function nearestLine(lines: readonly string[], wanted: readonly string[]): number | undefined {
  const gist = (line: string): string => squeezed(line.slice(0, COMPARED * 2)).slice(0, COMPARED);
  const haystack = lines.slice(0, MOST_LINES).map(gist);
  const telling = wanted
    .map((line, offset) => ({ text: gist(line), offset }))
    .sort((a, b) => b.text.length - a.text.length)
    .slice(0, 5)
    .filter(({ text }) => text);

  let best: { start: number; score: number } | undefined;
  for (let start = 0; start < haystack.length; start++) {
    const score = telling.reduce((sum, { text, offset }) => sum + likeness(text, haystack[start + offset] ?? ''), 0);
    if (score > (best?.score ?? 0)) best = { start, score };
  }
  return best && best.start + 1;
}

/** From 0 to 1. `wanted` may be only a part of its line. Lines that are less than half alike count for nothing. */
function likeness(wanted: string, line: string): number {
  const surplus = Math.max(0, line.length - wanted.length);
  const edits = distance(wanted, line) - surplus * 0.9;
  const alike = 1 - edits / wanted.length;
  return alike >= 0.5 ? alike : 0;
}
