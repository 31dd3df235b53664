// Finding passages of the archive by their words, and paging through one item.
import { stripVTControlCharacters } from 'node:util';
import type { Database, Outputs, SqlValue } from '../../core/journal.ts';
import { bestLines, matching, wordsOf } from '../../util/fts-query.ts';
import { clip, grouped } from '../../util/text.ts';
import { type Item, indexOutputs, type Passage } from './archive.ts';
import { cutOutput } from './passages.ts';
import { scanOutputs } from './scan.ts';

const PASSAGES_A_PAGE = 4;
const MOST_CONSIDERED = 60;

export interface Filter {
  ref?: string;
  step?: number;
  tool?: string;
  file?: string;
}

const NARROWED =
  "tool != 'recall' AND ref = coalesce(?, ref) AND step = coalesce(?, step) AND tool = coalesce(?, tool) AND instr(subject, ?)";
const valuesOf = ({ ref, step, tool, file }: Filter): SqlValue[] => [
  ref ?? null,
  step ?? null,
  tool || null,
  file ?? '',
];

/** The latest, in their order. */
export const listItems = (database: Database, filter: Filter): Item[] =>
  database
    .query<Item>(
      `SELECT * FROM items WHERE ${NARROWED} AND tool != 'reply' ORDER BY rowid DESC LIMIT 30`,
      ...valuesOf(filter),
    )
    .reverse();

export type Hit = Item & Passage & { lines: string[] };

const textOf = ({ text, output, start, end }: Item & Passage, outputs: Outputs): string =>
  text ?? stripVTControlCharacters(outputs.slice(output ?? '', start, end).toString());

/** Like `search`, and in the stored outputs too. */
export async function searchWithOutputs(
  database: Database,
  outputs: Outputs,
  query: string,
  filter: Filter,
  signal: AbortSignal,
): Promise<Hit[]> {
  const items = database.query<Item>(`SELECT * FROM items WHERE output NOT NULL AND ${NARROWED}`, ...valuesOf(filter));
  const scanned = await scanOutputs(outputs, indexOutputs(database, outputs, items), wordsOf(query), signal);
  return search(database, outputs, query, filter, scanned);
}

/** Passages of the index and of `scanned`: with all the words if there are any, and otherwise with most. No line is given twice. */
export function search(
  database: Database,
  outputs: Outputs,
  query: string,
  filter: Filter,
  scanned: (Item & Passage)[] = [],
): Hit[] {
  const words = wordsOf(query);
  if (!words.length) return [];
  const rows = (operator: 'AND' | 'OR'): (Item & Passage)[] =>
    database.query(
      `SELECT passages.*, items.* FROM words JOIN passages ON id = words.rowid JOIN items USING (ref)
       WHERE words MATCH ? AND ${NARROWED}
       ORDER BY rank, id DESC LIMIT ${MOST_CONSIDERED}`,
      matching(words, operator),
      ...valuesOf(filter),
    );
  const hasAll = (row: Item & Passage): boolean => bestLines([textOf(row, outputs)], words)[0]?.hits === words.length;
  const all = [...rows('AND'), ...scanned.filter(hasAll)];

  const given = new Set<string>();
  const hits = (all.length ? all : [...rows('OR'), ...scanned]).map((row) => {
    const lines = textOf(row, outputs).split('\n');
    return { row, lines, best: bestLines(lines, words) };
  });
  // One line with all the words beats a passage that has them here and there.
  return hits
    .sort((a, b) => (b.best[0]?.hits ?? 0) - (a.best[0]?.hits ?? 0))
    .map(({ row, lines, best }) => {
      const fresh = best
        .filter(({ index, hits }) => hits === best[0]?.hits && !given.has(lines[index] ?? ''))
        .slice(0, 3);
      for (const { index } of fresh) given.add(lines[index] ?? '');
      return { ...row, lines: fresh.map(({ index }) => around(lines[index] ?? '', words)) };
    })
    .filter(({ lines }) => lines.length);
}

function around(line: string, words: string[]): string {
  const lower = line.toLowerCase();
  const [rarest = ''] = words
    .filter((word) => lower.includes(word))
    .sort((a, b) => lower.split(a).length - lower.split(b).length);
  const at = lower.indexOf(rarest);
  return at > 150 && at < line.length ? `…${clip(line.slice(at - 80), 240)}` : clip(line, 240);
}

export const heading = ({ ref, step, tool, subject }: Item): string =>
  `${ref}, step ${step}, ${`${tool} ${clip(subject, 60)}`.trim()}`;

/** An item's pages hold its call, and then its whole output if that is stored, or else its result. This is all but the output. */
function storedPassages(database: Database, outputs: Outputs, { ref, output }: Item): Passage[] {
  const other = output && outputs.size(output) ? 'call' : 'text';
  return database.query("SELECT * FROM passages WHERE ref = ? AND part IN ('call', ?) ORDER BY id", ref, other);
}

export function pageOf(database: Database, outputs: Outputs, hit: Hit): number {
  const stored = storedPassages(database, outputs, hit);
  const before =
    hit.part === 'output'
      ? stored.length + cutOutput(outputs, hit.output ?? '').passageAt(hit.start)
      : stored.filter(({ id }) => id < hit.id).length;
  return Math.floor(before / PASSAGES_A_PAGE) + 1;
}

export function page(database: Database, outputs: Outputs, ref: string, number: number): string {
  const [item] = database.query<Item>('SELECT * FROM items WHERE ref = ?', ref);
  if (!item)
    throw new Error(
      `There is no ref ${clip(ref, 40)}. Refs look like c12, or s5 for what you said at step 5. Or search by query.`,
    );
  const stored = storedPassages(database, outputs, item);
  const output = item.output ? cutOutput(outputs, item.output) : undefined;
  const pages = Math.max(1, Math.ceil((stored.length + (output?.count ?? 0)) / PASSAGES_A_PAGE));
  if (number > pages) throw new Error(`${ref} has only ${grouped(pages)} pages.`);

  const [from, to] = [(number - 1) * PASSAGES_A_PAGE, number * PASSAGES_A_PAGE];
  const passages = stored.slice(from, to);
  const [start = 0, end = 0] = [from, to].map((index) => output?.startOf(index - stored.length));
  if (end > start) passages.push({ id: 0, part: 'output', text: null, start, end });
  const body = passages.map((passage, index) => {
    const opensResult = passage.part !== 'call' && passages[index - 1]?.part === 'call';
    const text = textOf({ ...item, ...passage }, outputs);
    return opensResult ? `\n[It gave:]\n${text}` : text;
  });
  const next =
    number < pages
      ? `\n[Page ${grouped(number)} of ${grouped(pages)}. Go on with page ${number + 1}, or search by query.]`
      : '';
  return `[${heading(item)}]\n${body.join('').trimEnd()}${next}`;
}
