// Searching the outputs that are too large to index, with ripgrep.
import { basename, dirname } from 'node:path';
import type { Outputs } from '../../core/journal.ts';
import { stemOf } from '../../util/fts-query.ts';
import { ripgrep } from '../../workspace/files/ripgrep.ts';
import type { Item, Passage } from './archive.ts';
import { cutOutput } from './passages.ts';

const MAX_MATCHES = 400;
/** Pieces from all over the outputs, which tell rare words from common ones. */
const SAMPLE = { pieces: 128, bytes: 4000 };
/** A pattern spells out each order of the words that it wants on one line. */
const MAX_WORDS_IN_ANY_ORDER = 4;

type Match = { item: Item; byte: number };

/** The passages that have a line with all the words if there are any, and otherwise those with the rarer words. */
export async function scanOutputs(
  outputs: Outputs,
  items: Item[],
  words: string[],
  signal: AbortSignal,
): Promise<(Item & Passage)[]> {
  if (!items.length || !words.length) return [];
  const sample = sampleOf(outputs, items);
  const counted = [...new Set(words.map(stemOf))]
    .map((stem) => ({ stem, count: sample.split(new RegExp(inOrder([stem]))).length - 1 }))
    .sort((a, b) => a.count - b.count);
  const stems = counted.map(({ stem }) => stem);
  const rare = counted.flatMap(({ stem, count }) => (count ? [] : stem));
  const find = (sequences: string[][]): Promise<Match[]> => matchesOf(sequences, outputs, items, signal);
  const anyOf = (some: string[]): Promise<Match[]> => find(some.map((stem) => [stem]));

  // Each pass may read everything. If the rare words have few matches, any line with all the words is among those.
  const ofRare = rare.length ? await anyOf(rare) : [];
  const isComplete = rare.length > 0 && ofRare.length < MAX_MATCHES;
  const ofAll = isComplete || stems.length < 2 ? [] : await find(ordersOf(stems.slice(0, MAX_WORDS_IN_ANY_ORDER)));
  const common = stems.slice(rare.length, rare.length + 1);
  const found = [ofAll, ofRare].find(({ length }) => length) ?? (common.length ? await anyOf(common) : []);

  const passages = new Map<string, Item & Passage>();
  for (const { item, byte } of found) {
    const { startOf, passageAt } = cutOutput(outputs, item.output ?? '');
    const number = passageAt(byte);
    const place = { start: startOf(number), end: startOf(number + 1) };
    passages.set(`${item.ref} ${number}`, { ...item, id: 0, part: 'output', text: null, ...place });
  }
  return [...passages.values()].sort((a, b) => b.step - a.step || a.start - b.start);
}

function sampleOf(outputs: Outputs, items: Item[]): string {
  const pieces = Array.from({ length: SAMPLE.pieces }, (_, index) => {
    const position = (index * items.length) / SAMPLE.pieces;
    const ref = items[Math.floor(position)]?.output ?? '';
    const from = Math.floor((position % 1) * outputs.size(ref));
    return outputs.slice(ref, from, from + SAMPLE.bytes);
  });
  return pieces.join('\n').toLowerCase();
}

const ordersOf = (stems: string[]): string[][] =>
  stems.length < 2
    ? [stems]
    : stems.flatMap((first, index) => ordersOf(stems.toSpliced(index, 1)).map((rest) => [first, ...rest]));

/** A pattern for the stems on one line, in this order. They hold only letters and digits. A number is no part of a longer one. */
function inOrder(stems: string[]): string {
  const isNumber = (index: number): boolean => /^\d+$/.test(stems[index] ?? '');
  function gapBefore(index: number): string {
    if (!index) return isNumber(0) ? '(?:^|[^0-9])' : '';
    if (isNumber(index - 1)) return isNumber(index) ? '[^0-9](?:.*[^0-9])?' : '(?:[^0-9].*)?';
    return isNumber(index) ? '(?:.*[^0-9])?' : '.*';
  }
  const end = isNumber(stems.length - 1) ? '(?:[^0-9]|$)' : '';
  return stems.map((stem, index) => gapBefore(index) + stem).join('') + end;
}

async function matchesOf(
  sequences: string[][],
  outputs: Outputs,
  items: Item[],
  signal: AbortSignal,
): Promise<Match[]> {
  const pathOf = ({ output }: Item): string => outputs.path(output ?? '');
  const byName = new Map(items.map((item) => [basename(pathOf(item)), item]));
  const patterns = sequences.map(inOrder);
  const args = [
    ...['--text', '--encoding=none', '--ignore-case', '--with-filename', '--no-heading', '--no-line-number'],
    // Only where each match is: a line may be of any length.
    ...['--only-matching', '--byte-offset', '--max-columns=1', `--max-count=${MAX_MATCHES}`],
    ...(/\P{ASCII}/u.test(patterns.join('')) ? [] : ['--no-unicode']),
    ...patterns.map((pattern) => `--regexp=${pattern}`),
    '--',
    ...byName.keys(),
  ];
  const matches: Match[] = [];
  for await (const line of ripgrep(args, { folder: dirname(outputs.path('any')), separator: '\n', signal })) {
    const [name = '', byte] = line.split(':');
    const item = byName.get(name);
    // The match of a number starts with the character before it, which may end the passage before.
    if (
      item &&
      matches.push({ item, byte: Math.min(Number(byte) + 1, outputs.size(item.output ?? '') - 1) }) >= MAX_MATCHES
    )
      break;
  }
  return matches;
}
