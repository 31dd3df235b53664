// Finds the entries of a JSON list or of JSON Lines without parsing them, so that an oversized file is refused early.

import type { LineLocator } from '../../../formats/data.ts';
import { UsageError } from '../../../util/errors.ts';
import { formatBytes, oneLine } from '../../../util/text.ts';

const MAX_ENTRY_CHARS = 2e7;

/** The start and end offsets of the top-level objects, up to `maxCount` of them. */
export function findObjectSpans(text: string, lines: LineLocator, maxCount: number): [from: number, to: number][] {
  const spans: [number, number][] = [];
  const tokens = /\/\/.*|[^\s,]/g;
  let openLists = 0;
  for (let found = tokens.exec(text); found && spans.length < maxCount; found = tokens.exec(text)) {
    const [token] = found;
    const { index } = found;
    if (token === '{') {
      tokens.lastIndex = findObjectEnd(text, index, lines);
      spans.push([index, tokens.lastIndex]);
    } else if (token === '[' && !openLists) openLists++;
    else if (token === ']' && openLists) openLists--;
    else if (!token.startsWith('//'))
      throw new UsageError(
        `${lines(index)}: expected a JSON object, at ${oneLine(text.slice(index, index + 40), 30)}.`,
      );
  }
  if (openLists && spans.length < maxCount)
    throw new UsageError(`${lines(text.length)}: the list does not end. Was its download cut short?`);
  return spans;
}

/** The offset after the brace that closes the object at `start`. */
function findObjectEnd(text: string, start: number, lines: LineLocator): number {
  const tokens = /["{}\\\n]|\/\//g;
  tokens.lastIndex = start;
  let depth = 0;
  let isInString = false;
  let isInComment = false;
  for (let found = tokens.exec(text); found && found.index - start < MAX_ENTRY_CHARS; found = tokens.exec(text)) {
    const [token] = found;
    if (token === '\n') {
      isInString = false;
      isInComment = false;
    } else if (isInComment) continue;
    else if (token === '\\') tokens.lastIndex++;
    else if (token === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (token === '//') isInComment = true;
    else depth += token === '{' ? 1 : -1;
    if (!depth) return tokens.lastIndex;
  }
  const limit =
    text.length - start > MAX_ENTRY_CHARS
      ? `within ${formatBytes(MAX_ENTRY_CHARS)}, the most that one may have`
      : 'at all';
  throw new UsageError(
    `${lines(start)}: this entry does not end ${limit}. Is a brace missing, or was its download cut short?`,
  );
}
