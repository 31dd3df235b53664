// Finding the entries of a JSON list or of JSON lines without parsing them, so that a file that is too much is refused early.

import type { Lines } from '../../../formats/data.ts';
import { UsageError } from '../../../util/errors.ts';
import { oneLine, size } from '../../../util/text.ts';

const LONGEST_ENTRY = 2e7;

/** Where each object at the top begins and ends, up to `most` of them. */
export function objectsIn(text: string, lines: Lines, most: number): [from: number, to: number][] {
  const spans: [number, number][] = [];
  const next = /\/\/.*|[^\s,]/g;
  let openLists = 0;
  for (let found = next.exec(text); found && spans.length < most; found = next.exec(text)) {
    const { 0: mark, index } = found;
    if (mark === '{') {
      next.lastIndex = endOf(text, index, lines);
      spans.push([index, next.lastIndex]);
    } else if (mark === '[' && !openLists) openLists++;
    else if (mark === ']' && openLists) openLists--;
    else if (!mark.startsWith('//'))
      throw new UsageError(
        `${lines(index)}: expected a JSON object, at ${oneLine(text.slice(index, index + 40), 30)}.`,
      );
  }
  if (openLists && spans.length < most)
    throw new UsageError(`${lines(text.length)}: the list does not end. Was its download cut short?`);
  return spans;
}

function endOf(text: string, start: number, lines: Lines): number {
  const marks = /["{}\\\n]|\/\//g;
  marks.lastIndex = start;
  let [depth, isInString, isInComment] = [0, false, false];
  for (let found = marks.exec(text); found && found.index - start < LONGEST_ENTRY; found = marks.exec(text)) {
    const [mark] = found;
    if (mark === '\n') [isInString, isInComment] = [false, false];
    else if (isInComment) continue;
    else if (mark === '\\') marks.lastIndex++;
    else if (mark === '"') isInString = !isInString;
    else if (isInString) continue;
    else if (mark === '//') isInComment = true;
    else depth += mark === '{' ? 1 : -1;
    if (!depth) return marks.lastIndex;
  }
  const fault =
    text.length - start > LONGEST_ENTRY ? `within ${size(LONGEST_ENTRY)}, the most that one may have` : 'at all';
  throw new UsageError(
    `${lines(start)}: this entry does not end ${fault}. Is a brace missing, or was its download cut short?`,
  );
}
