// Saves a changed text, unless it would break the file's encoding or add a syntax error.

import { failed, type ToolResult } from '../../core/tool.ts';
import { clip } from '../../util/text.ts';
import { digestOf, encodeTextFile, replaceFile, type TextFile } from '../../workspace/files/text-file.ts';
import { findSyntaxIssues, type SyntaxIssue } from '../../workspace/syntax/syntax-issues.ts';
import { lineNumberAt, numberLines, splitLines } from './lines.ts';
import type { LocatedFile } from './load.ts';
import { changeRefused, type FilesState, fileSeen, type SeenFile } from './state.ts';

interface PendingChange {
  file: LocatedFile;
  before: TextFile;
  text: string;
  /** How much of the saved text the model has seen. Absent if the file has other changes that it does not know of. */
  seenFile?: Omit<SeenFile, 'digest'>;
  /** What to tell the model if it is saved. */
  report: string;
}

export async function saveChange(
  { file, before, text, seenFile, report }: PendingChange,
  state: Readonly<FilesState>,
): Promise<ToolResult> {
  const unencodable = before.encoding === 'latin1' ? findUnencodableCharacter(before.text, text) : undefined;
  if (unencodable) {
    return failed(`Not changed: ${file.name} is not UTF-8, so "${unencodable}" cannot go in. Escape it, or use iconv.`);
  }

  const bytes = encodeTextFile({ ...before, text });
  const digest = digestOf(bytes);
  const fault = await findNewSyntaxError(file.target, before.text, text);
  const change = `${digest} ${file.target}`;
  // A new file has nothing to lose, and refusing it would only make the model write it all again.
  if (fault && before.text && state.refusedChange !== change) {
    const advice =
      'Send a corrected change. If the parser is wrong or you need this as a step, send the same call again.';
    return failed(`Not changed: it would add a syntax error${formatErrorLocation(text, fault)}\n${advice}`, [
      changeRefused({ change }),
    ]);
  }

  await replaceFile(file.target, bytes);
  return {
    text: fault ? `${report}\nIt seems to have a syntax error${formatErrorLocation(text, fault)}` : report,
    touched: [file.path],
    events: seenFile ? [fileSeen({ ...seenFile, path: file.target, digest })] : [],
  };
}

/**
 * For a file that is not UTF-8: the first new character that cannot be written. Adjacent high bytes suggest a
 * multi-byte encoding, in which even Latin-1 characters would be wrong.
 */
function findUnencodableCharacter(before: string, after: string): string | undefined {
  const isLatin1 = !/[\x80-\xff]{2}/.test(before);
  const known = new Set(before.match(/[\x80-\xff]/g));
  return after.match(/\P{ASCII}/gu)?.find((character) => !known.has(character) && (character > '\xff' || !isLatin1));
}

/**
 * Returns a syntax error that the change adds. Fixing one error can let the parser get further and find more, so a
 * change counts as worse only if there are more errors and they cover at least as much text.
 */
async function findNewSyntaxError(path: string, before: string, after: string): Promise<SyntaxIssue | undefined> {
  const faults = await findSyntaxIssues(path, after);
  const old = faults.length ? await findSyntaxIssues(path, before) : [];
  const totalLength = (list: SyntaxIssue[]): number => list.reduce((sum, { length }) => sum + length, 0);
  if (faults.length <= old.length || totalLength(faults) < totalLength(old)) return undefined;

  let firstChange = 0;
  while (firstChange < before.length && before[firstChange] === after[firstChange]) firstChange++;
  return faults.find(({ index, length }) => index + length >= firstChange) ?? faults[0];
}

function formatErrorLocation(text: string, { index, length, message }: SyntaxIssue): string {
  const first = lineNumberAt(text, index);
  const last = lineNumberAt(text, index + length);
  const lines = numberLines(splitLines(text), first - 2, Math.min(last, first + 8) + 2).text;
  return ` at line ${first} (${clip(message, 200)}):\n${lines}`;
}
