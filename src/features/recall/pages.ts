// Shows one item page by page. Its pages hold its call, and then its whole output if that is stored, or else its
// result.
import type { Database, Outputs } from '../../core/journal.ts';
import { clip, formatNumber } from '../../util/text.ts';
import { splitOutput } from './passages.ts';
import { type ItemPassage, type Passage, type RecallItem, readPassage } from './search-index.ts';

const PASSAGES_PER_PAGE = 4;

export const formatHeading = ({ ref, step, tool, subject }: RecallItem): string =>
  `${ref}, step ${step}, ${`${tool} ${clip(subject, 60)}`.trim()}`;

/** The passages of an item's pages that come before its stored output. If it has none, these are all its passages. */
function loadLeadingPassages(database: Database, outputs: Outputs, { ref, output }: RecallItem): Passage[] {
  const hasStoredOutput = output && outputs.size(output) > 0;
  const parts = hasStoredOutput ? "'call'" : "'call', 'text'";
  return database.query(`SELECT * FROM passages WHERE ref = ? AND part IN (${parts}) ORDER BY id`, ref);
}

export function findPageNumber(database: Database, outputs: Outputs, passage: ItemPassage): number {
  const leading = loadLeadingPassages(database, outputs, passage);
  const passagesBefore =
    passage.part === 'output'
      ? leading.length + splitOutput(outputs, passage.output ?? '').passageAt(passage.start)
      : leading.filter(({ id }) => id < passage.id).length;
  return Math.floor(passagesBefore / PASSAGES_PER_PAGE) + 1;
}

export function readPage(database: Database, outputs: Outputs, ref: string, pageNumber: number): string {
  const [item] = database.query<RecallItem>('SELECT * FROM items WHERE ref = ?', ref);
  if (!item)
    throw new Error(
      `There is no ref ${clip(ref, 40)}. Refs look like c12, or s5 for what you said at step 5. Or search by query.`,
    );
  const leading = loadLeadingPassages(database, outputs, item);
  const output = item.output ? splitOutput(outputs, item.output) : undefined;
  const pageCount = Math.max(1, Math.ceil((leading.length + (output?.passageCount ?? 0)) / PASSAGES_PER_PAGE));
  if (pageNumber > pageCount) throw new Error(`${ref} has only ${formatNumber(pageCount)} pages.`);

  const from = (pageNumber - 1) * PASSAGES_PER_PAGE;
  const to = from + PASSAGES_PER_PAGE;
  const passages = leading.slice(from, to);
  if (output) {
    const start = output.startOf(from - leading.length);
    const end = output.startOf(to - leading.length);
    if (end > start) passages.push({ id: 0, part: 'output', text: null, start, end });
  }
  const body = passages.map((passage, index) => {
    const startsResult = passage.part !== 'call' && passages[index - 1]?.part === 'call';
    const text = readPassage({ ...item, ...passage }, outputs);
    return startsResult ? `\n[It gave:]\n${text}` : text;
  });
  const footer =
    pageNumber < pageCount
      ? `\n[Page ${formatNumber(pageNumber)} of ${formatNumber(pageCount)}. Go on with page ${pageNumber + 1}, or search by query.]`
      : '';
  return `[${formatHeading(item)}]\n${body.join('').trimEnd()}${footer}`;
}
