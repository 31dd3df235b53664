// Searches stored outputs that are too large to index, with ripgrep.
import { basename, dirname } from 'node:path';
import type { Outputs } from '../../core/journal.ts';
import { stemOf } from '../../util/fts-query.ts';
import { ripgrep } from '../../workspace/files/ripgrep.ts';
import { splitOutput } from './passages.ts';
import type { ItemPassage, RecallItem } from './search-index.ts';

const MAX_MATCHES = 400;
/** A sample of pieces from all over the outputs tells rare words from common ones. */
const SAMPLE_PIECES = 128;
const SAMPLE_PIECE_BYTES = 4000;
/** Finding words on one line takes a pattern for each of their permutations. */
const MAX_WORDS_IN_ANY_ORDER = 4;

type OutputMatch = { item: RecallItem; byte: number };

/**
 * The passages that have a line with all the words or, if there are none, those with the rarest words. Newest first.
 */
export async function scanOutputs(
  outputs: Outputs,
  items: RecallItem[],
  words: string[],
  signal: AbortSignal,
): Promise<ItemPassage[]> {
  if (!items.length || !words.length) return [];
  const passages = new Map<string, ItemPassage>();
  for (const { item, byte } of await findMatches(outputs, items, words, signal)) {
    const { startOf, passageAt } = splitOutput(outputs, item.output ?? '');
    const passage = passageAt(byte);
    const range = { start: startOf(passage), end: startOf(passage + 1) };
    passages.set(`${item.ref} ${passage}`, { ...item, id: 0, part: 'output', text: null, ...range });
  }
  return [...passages.values()].sort((a, b) => b.step - a.step || a.start - b.start);
}

/** Each run of ripgrep may read all the outputs, so this makes as few as it can. */
async function findMatches(
  outputs: Outputs,
  items: RecallItem[],
  words: string[],
  signal: AbortSignal,
): Promise<OutputMatch[]> {
  const sample = readSample(outputs, items);
  const rarestFirst = [...new Set(words.map(stemOf))]
    .map((stem) => ({ stem, count: sample.split(new RegExp(linePattern([stem]))).length - 1 }))
    .sort((a, b) => a.count - b.count);
  const stems = rarestFirst.map(({ stem }) => stem);
  const rareStems = rarestFirst.filter(({ count }) => count === 0).map(({ stem }) => stem);
  const find = (patterns: string[]): Promise<OutputMatch[]> => runRipgrep(patterns, outputs, items, signal);

  // If the rare words have few matches, any line with all the words is among those.
  const rareMatches = rareStems.length ? await find(rareStems.map((stem) => linePattern([stem]))) : [];
  const hasAllRareMatches = rareStems.length > 0 && rareMatches.length < MAX_MATCHES;
  if (!hasAllRareMatches && stems.length > 1) {
    const matches = await find(permutations(stems.slice(0, MAX_WORDS_IN_ANY_ORDER)).map(linePattern));
    if (matches.length) return matches;
  }
  if (rareMatches.length) return rareMatches;
  const leastCommonStem = stems[rareStems.length];
  return leastCommonStem === undefined ? [] : find([linePattern([leastCommonStem])]);
}

function readSample(outputs: Outputs, items: RecallItem[]): string {
  const pieces = Array.from({ length: SAMPLE_PIECES }, (_, index) => {
    const position = (index * items.length) / SAMPLE_PIECES;
    const ref = items[Math.floor(position)]?.output ?? '';
    const from = Math.floor((position % 1) * outputs.size(ref));
    return outputs.slice(ref, from, from + SAMPLE_PIECE_BYTES);
  });
  return pieces.join('\n').toLowerCase();
}

function permutations(stems: string[]): string[][] {
  if (stems.length < 2) return [stems];
  return stems.flatMap((first, index) => permutations(stems.toSpliced(index, 1)).map((rest) => [first, ...rest]));
}

/**
 * A regular expression for the stems on one line, in this order. A number does not match inside a longer number.
 * Stems hold only letters and digits, so they need no escaping.
 */
function linePattern(stems: string[]): string {
  const isNumber = (index: number): boolean => /^\d+$/.test(stems[index] ?? '');
  function gapBefore(index: number): string {
    if (index === 0) return isNumber(0) ? '(?:^|[^0-9])' : '';
    if (isNumber(index - 1)) return isNumber(index) ? '[^0-9](?:.*[^0-9])?' : '(?:[^0-9].*)?';
    return isNumber(index) ? '(?:.*[^0-9])?' : '.*';
  }
  const end = isNumber(stems.length - 1) ? '(?:[^0-9]|$)' : '';
  return stems.map((stem, index) => gapBefore(index) + stem).join('') + end;
}

async function runRipgrep(
  patterns: string[],
  outputs: Outputs,
  items: RecallItem[],
  signal: AbortSignal,
): Promise<OutputMatch[]> {
  const itemByFileName = new Map(items.map((item) => [basename(outputs.path(item.output ?? '')), item]));
  const args = [
    ...['--text', '--encoding=none', '--ignore-case', '--with-filename', '--no-heading', '--no-line-number'],
    // Print only the offset of each match, since a line may be of any length.
    ...['--only-matching', '--byte-offset', '--max-columns=1', `--max-count=${MAX_MATCHES}`],
    ...(/\P{ASCII}/u.test(patterns.join('')) ? [] : ['--no-unicode']),
    ...patterns.map((pattern) => `--regexp=${pattern}`),
    '--',
    ...itemByFileName.keys(),
  ];
  const matches: OutputMatch[] = [];
  for await (const line of ripgrep(args, { folder: dirname(outputs.path('any')), separator: '\n', signal })) {
    const [name = '', byte] = line.split(':');
    const item = itemByFileName.get(name);
    if (!item) continue;
    // One byte is added since the match of a number starts with the character before it, which may be in another
    // passage.
    matches.push({ item, byte: Math.min(Number(byte) + 1, outputs.size(item.output ?? '') - 1) });
    if (matches.length >= MAX_MATCHES) break;
  }
  return matches;
}
