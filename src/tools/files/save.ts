// Saving a changed text, unless the change would damage the file.

import { failed, type ToolResult } from '../../core/tool.ts';
import { clip } from '../../util/text.ts';
import { digestOf, encode, replaceFile, type TextFile } from '../../workspace/files/text-file.ts';
import { type SyntaxFault, syntaxFaults } from '../../workspace/syntax/syntax.ts';
import { type Known, refused, type Sight, seen } from './known.ts';
import { lineAt, linesOf, numbered } from './lines.ts';
import type { Located } from './load.ts';

interface Change {
  file: Located;
  before: TextFile;
  text: string;
  /** How much of what is saved the model knows. Nothing, if there is more in it than it thinks. */
  sight?: Omit<Sight, 'digest'>;
  /** What to tell the model if it is saved. */
  report: string;
}

export async function save({ file, before, text, sight, report }: Change, known: Readonly<Known>): Promise<ToolResult> {
  const foreign = before.encoding === 'latin1' && foreignCharacter(before.text, text);
  if (foreign) {
    return failed(`Not changed: ${file.name} is not UTF-8, so "${foreign}" cannot go in. Escape it, or use iconv.`);
  }

  const bytes = encode({ ...before, text });
  const digest = digestOf(bytes);
  const fault = await addedFault(file.target, before.text, text);
  const change = `${digest} ${file.target}`;
  // A new file has nothing to lose, and refusing it would only make the model write it all again.
  if (fault && before.text && known.refused !== change) {
    const advice =
      'Send a corrected change. If the parser is wrong or you need this as a step, send the same call again.';
    return failed(`Not changed: it would add a syntax error${inPlace(text, fault)}\n${advice}`, [refused({ change })]);
  }

  await replaceFile(file.target, bytes);
  return {
    text: fault ? `${report}\nIt seems to have a syntax error${inPlace(text, fault)}` : report,
    touched: [file.path],
    events: sight ? [seen({ ...sight, path: file.target, digest })] : [],
  };
}

/** High bytes side by side mean an encoding of several bytes a character, in which Latin-1's own would be wrong. */
function foreignCharacter(before: string, after: string): string | undefined {
  const isLatin1 = !/[\x80-\xff]{2}/.test(before);
  const known = new Set(before.match(/[\x80-\xff]/g));
  return after.match(/\P{ASCII}/gu)?.find((character) => !known.has(character) && (character > '\xff' || !isLatin1));
}

/** A parser that gets further into a broken file may find more errors there, so both their number and reach count. */
async function addedFault(path: string, before: string, after: string): Promise<SyntaxFault | undefined> {
  const faults = await syntaxFaults(path, after);
  const old = faults.length ? await syntaxFaults(path, before) : [];
  const reach = (list: SyntaxFault[]): number => list.reduce((sum, { length }) => sum + length, 0);
  if (faults.length <= old.length || reach(faults) < reach(old)) return undefined;

  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  return faults.find(({ index, length }) => index + length >= same) ?? faults[0];
}

function inPlace(text: string, { index, length, message }: SyntaxFault): string {
  const [first, last] = [lineAt(text, index), lineAt(text, index + length)];
  const lines = numbered(linesOf(text), first - 2, Math.min(last, first + 8) + 2).text;
  return ` at line ${first} (${clip(message, 200)}):\n${lines}`;
}
