// Matching whole lines that differ from a file's only in whitespace, and indenting their replacement as the file does.
import type { Splice } from './splice.ts';

const MOST_MATCHES = 10;

export const squeezed = (line: string): string => line.trim().replace(/\s+/g, ' ');
const indentOf = (line: string): string => line.slice(0, line.length - line.trimStart().length);

export function looseMatches(text: string, from: string, to: string): Splice[] {
  if (!from.trim()) return [];
  const lines = text.split('\n');
  const [wanted, given] = [from.split('\n'), to.split('\n')];
  // A line break at either end of both texts is no line of theirs.
  if (wanted[0] === '' && given[0] === '' && given.length > 1) for (const list of [wanted, given]) list.shift();
  const takesLineEnd = wanted.at(-1) === '';
  if (takesLineEnd) wanted.pop();

  const haystack = `\n${lines.map(squeezed).join('\n')}\n`;
  const needle = `\n${wanted.map(squeezed).join('\n')}\n`;
  const matches: Splice[] = [];
  let [line, start, scanned] = [0, 0, 0];
  for (
    let at = haystack.indexOf(needle);
    at >= 0 && matches.length < MOST_MATCHES;
    at = haystack.indexOf(needle, at + 1)
  ) {
    for (; scanned < at; scanned = haystack.indexOf('\n', scanned + 1)) start += (lines[line++]?.length ?? 0) + 1;
    const found = lines.slice(line, line + wanted.length);
    const end = Math.min(start + found.join('\n').length + (takesLineEnd ? 1 : 0), text.length);
    const replacement = reindented(given, wanted, found);
    if (replacement !== undefined) matches.push({ start, end, text: replacement });
  }
  return matches;
}

/** Nothing, if the model's idea of how the lines are nested is not the file's. */
function reindented(given: string[], wanted: string[], found: string[]): string | undefined {
  const pairs = wanted.flatMap((line, index) =>
    line.trim() ? [[indentOf(line), indentOf(found[index] ?? '')] as const] : [],
  );
  // Models often begin to quote at the first word of a line, and then give the lines beside it in full.
  const beginsMidLine =
    pairs.length > 1 &&
    pairs[0]?.[0] === '' &&
    pairs[0][1] !== '' &&
    pairs.slice(1).every(([from, to]) => from !== '' && to === pairs[0]?.[1]);
  const known = pairs.slice(beginsMidLine ? 1 : 0);
  const levels = [...new Map(known)].sort(([a], [b]) => a.length - b.length);
  const indents = new Map(levels);
  const agrees = known.every(([from, to]) => indents.get(from) === to);
  if (!agrees || levels.some(([, to], index) => index > 0 && to.length <= (levels[index - 1]?.[1].length ?? 0)))
    return undefined;

  const kept = new Map(wanted.map((line, index) => [line, found[index]]));
  const guess = indentGuesser(levels);
  const lines = given.map((line, index) => {
    if (line === wanted[index]) return found[index];
    if (!line.trim()) return line;
    const indent = indentOf(line);
    if (index === 0 && beginsMidLine && !indent) return pairs[0]?.[1] + line;
    return kept.get(line) ?? (indents.get(indent) ?? guess(indent)) + line.trimStart();
  });
  return lines.join('\n');
}

/** For a depth that the matched lines do not have: continue the line through the depths that they do. */
function indentGuesser(levels: (readonly [string, string])[]): (indent: string) => string {
  const [from = '', to = ''] = levels[0] ?? [];
  const [deepFrom = '', deepTo = ''] = levels.at(-1) ?? [];
  const isOtherCharacter = from !== '' && to !== '' && from[0] !== to[0];
  const singleLevelScale = isOtherCharacter ? to.length / from.length : 1;
  const scale =
    deepFrom.length > from.length ? (deepTo.length - to.length) / (deepFrom.length - from.length) : singleLevelScale;
  return (indent) => {
    const character = deepTo[0] ?? indent[0] ?? ' ';
    // One level of spaces for one tab, where the lines do not tell how many spaces a level is.
    const factor = !deepFrom && character === '\t' && indent[0] === ' ' ? 1 / 4 : scale;
    return character.repeat(Math.max(0, Math.round(to.length + (indent.length - from.length) * factor)));
  };
}
