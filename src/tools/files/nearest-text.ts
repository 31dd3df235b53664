// Finds the lines of a file that a failed edit most likely meant, to show them to the model.
import { distance } from 'fastest-levenshtein';
import { collapseWhitespace } from './loose-match.ts';

const MAX_SEARCHED_LINES = 50_000;
const MAX_COMPARED_CHARS = 120;

/** The number of the line where the best match begins, or undefined if nothing is similar. */
export function findNearestLine(lines: readonly string[], wanted: readonly string[]): number | undefined {
  const normalize = (line: string): string =>
    collapseWhitespace(line.slice(0, MAX_COMPARED_CHARS * 2)).slice(0, MAX_COMPARED_CHARS);
  const haystack = lines.slice(0, MAX_SEARCHED_LINES).map(normalize);
  // Only the five longest lines are compared, since they are the most distinctive.
  const longestLines = wanted
    .map((line, offset) => ({ text: normalize(line), offset }))
    .sort((a, b) => b.text.length - a.text.length)
    .slice(0, 5)
    .filter(({ text }) => text);

  let best: { start: number; score: number } | undefined;
  for (let start = 0; start < haystack.length; start++) {
    const score = longestLines.reduce(
      (sum, { text, offset }) => sum + similarity(text, haystack[start + offset] ?? ''),
      0,
    );
    if (score > (best?.score ?? 0)) best = { start, score };
  }
  return best ? best.start + 1 : undefined;
}

/**
 * From 0 to 1, and 0 for lines that are less than half alike. `wanted` may be part of a line, so extra length costs
 * little.
 */
function similarity(wanted: string, line: string): number {
  const surplus = Math.max(0, line.length - wanted.length);
  const edits = distance(wanted, line) - surplus * 0.9;
  const score = 1 - edits / wanted.length;
  return score >= 0.5 ? score : 0;
}
