// Loose matching for `edit`: finds whole lines that differ from the model's only in whitespace, and re-indents the
// replacement to fit the file.

const MAX_MATCHES = 10;

/** Replaces the range from `start` up to `end` with `text`. */
export interface TextSplice {
  start: number;
  end: number;
  text: string;
}

/** The indentation of one line, as the model quoted it and as the file has it. */
interface IndentPair {
  quoted: string;
  actual: string;
}

export const collapseWhitespace = (line: string): string => line.trim().replace(/\s+/g, ' ');
const indentOf = (line: string): string => line.slice(0, line.length - line.trimStart().length);

export function findLooseMatches(text: string, from: string, to: string): TextSplice[] {
  if (!from.trim()) return [];
  const lines = text.split('\n');
  const oldLines = from.split('\n');
  const newLines = to.split('\n');
  // A line break at the start of both texts, or at the end of the old one, is not an empty line to be matched.
  if (oldLines[0] === '' && newLines[0] === '' && newLines.length > 1) {
    oldLines.shift();
    newLines.shift();
  }
  const includesLineEnd = oldLines.at(-1) === '';
  if (includesLineEnd) oldLines.pop();

  const haystack = `\n${lines.map(collapseWhitespace).join('\n')}\n`;
  const needle = `\n${oldLines.map(collapseWhitespace).join('\n')}\n`;
  const matches: TextSplice[] = [];
  // One line, by its index, its offset in `text` and its offset in `haystack`. All three move forward together.
  let lineIndex = 0;
  let start = 0;
  let haystackOffset = 0;
  let matchAt = haystack.indexOf(needle);
  while (matchAt >= 0 && matches.length < MAX_MATCHES) {
    while (haystackOffset < matchAt) {
      start += (lines[lineIndex]?.length ?? 0) + 1;
      lineIndex++;
      haystackOffset = haystack.indexOf('\n', haystackOffset + 1);
    }
    const fileLines = lines.slice(lineIndex, lineIndex + oldLines.length);
    const end = Math.min(start + fileLines.join('\n').length + (includesLineEnd ? 1 : 0), text.length);
    const replacement = reindent(newLines, oldLines, fileLines);
    if (replacement !== undefined) matches.push({ start, end, text: replacement });
    matchAt = haystack.indexOf(needle, matchAt + 1);
  }
  return matches;
}

/** Models often start a quote at the first word of a line, and then give the following lines with their indentation. */
function omitsFirstIndent([first, ...rest]: IndentPair[]): boolean {
  if (!first || !rest.length || first.quoted !== '' || first.actual === '') return false;
  return rest.every(({ quoted, actual }) => quoted !== '' && actual === first.actual);
}

/**
 * Indents `newLines` as the file does. Returns undefined if the model's lines are nested differently from the file's.
 */
function reindent(newLines: string[], oldLines: string[], fileLines: string[]): string | undefined {
  const allPairs = oldLines.flatMap((line, index): IndentPair[] =>
    line.trim() ? [{ quoted: indentOf(line), actual: indentOf(fileLines[index] ?? '') }] : [],
  );
  const startsMidLine = omitsFirstIndent(allPairs);
  const pairs = startsMidLine ? allPairs.slice(1) : allPairs;
  const actualIndents = new Map(pairs.map(({ quoted, actual }) => [quoted, actual]));
  const levels = [...actualIndents]
    .map(([quoted, actual]) => ({ quoted, actual }))
    .sort((a, b) => a.quoted.length - b.quoted.length);
  const isConsistent = pairs.every(({ quoted, actual }) => actualIndents.get(quoted) === actual);
  const keepsOrder = levels.every(
    ({ actual }, index) => index === 0 || actual.length > (levels[index - 1]?.actual.length ?? 0),
  );
  if (!isConsistent || !keepsOrder) return undefined;

  // A line that the edit keeps, even if it moves, is copied from the file with its own whitespace.
  const originals = new Map(oldLines.map((line, index) => [line, fileLines[index]]));
  const guessIndent = createIndentGuesser(levels);
  const lines = newLines.map((line, index) => {
    if (line === oldLines[index]) return fileLines[index];
    if (!line.trim()) return line;
    const indent = indentOf(line);
    if (index === 0 && startsMidLine && !indent) return allPairs[0]?.actual + line;
    return originals.get(line) ?? (actualIndents.get(indent) ?? guessIndent(indent)) + line.trimStart();
  });
  return lines.join('\n');
}

/**
 * For an indentation that no matched line has: extrapolates linearly from the shallowest and the deepest of `levels`.
 */
function createIndentGuesser(levels: IndentPair[]): (indent: string) => string {
  const shallowest = levels[0] ?? { quoted: '', actual: '' };
  const deepest = levels.at(-1) ?? shallowest;
  // The file's characters of indentation for each one of the model's.
  let scale = 1;
  if (deepest.quoted.length > shallowest.quoted.length) {
    scale = (deepest.actual.length - shallowest.actual.length) / (deepest.quoted.length - shallowest.quoted.length);
  } else if (shallowest.quoted && shallowest.actual && shallowest.quoted[0] !== shallowest.actual[0]) {
    scale = shallowest.actual.length / shallowest.quoted.length;
  }
  return (indent) => {
    const character = deepest.actual[0] ?? indent[0] ?? ' ';
    // If the model writes spaces for tabs, and no matched line shows how many, assume four.
    const factor = !deepest.quoted && character === '\t' && indent[0] === ' ' ? 1 / 4 : scale;
    const width = shallowest.actual.length + (indent.length - shallowest.quoted.length) * factor;
    return character.repeat(Math.max(0, Math.round(width)));
  };
}
