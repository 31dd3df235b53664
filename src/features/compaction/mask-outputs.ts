// Folding, which needs no model: a result, or a long argument, becomes a line that says what it was and gives its ref.
import type { Call, Entry, Fold, MessageEntry, StepEntry } from '../../core/context.ts';
import { isObject, type Json, parseJson } from '../../util/json.ts';
import { errorLines } from '../../util/output.ts';
import { clip, count, estimateTokens, oneLine } from '../../util/text.ts';
import { foldedArgument, leftOut, stub } from './prompts.ts';
import { weighCall } from './token-count.ts';

const LONGEST_ARGUMENT = 200;
const SHORTEST_FOLDED_NOTE = 1000;
const FEWEST_TOKENS_SAVED = 20;

export interface FoldOptions {
  /** The results of this many steps stay, unless they are superseded or `excess` needs their room. */
  keep: number;
  /** Estimated tokens that must go. */
  excess: number;
  /** And how many of those must go even if the newest results have to be shortened for it. */
  overflow: number;
  /** What holds one of these is not folded. */
  pinned: readonly string[];
}

/** The order in which things go. Those up to `oldError` always do. */
const RANK = { superseded: 0, old: 1, oldError: 2, recent: 3, recentError: 4 };

type Candidate = { rank: number; make(): { fold: Fold; saved: number } };

export function planFolds(context: readonly Entry[], { keep, excess, overflow, pinned }: FoldOptions): Fold[] {
  const folds: Fold[] = [];
  let left = excess;
  for (const { rank, make } of candidates(context, keep, pinned).sort((a, b) => a.rank - b.rank)) {
    if (rank > RANK.oldError && left <= 0) break;
    const { fold, saved } = make();
    if (saved < FEWEST_TOKENS_SAVED) continue;
    folds.push(fold);
    left -= saved;
  }
  const newest = context.findLast((entry) => entry.kind === 'step');
  const isStillOver = overflow - (excess - left) > 0;
  return newest && isStillOver ? [...folds, ...shortened(newest, left)] : folds;
}

/** Never the newest step, or what came after it: the model has not seen those yet. */
function candidates(context: readonly Entry[], keep: number, pinned: readonly string[]): Candidate[] {
  const isPinned = (text = ''): boolean => pinned.some((each) => text.includes(each));
  const later = new Set<string>();
  const found: Candidate[] = [];
  let age = 0;
  for (const entry of context.toReversed()) {
    if (entry.kind === 'message') {
      const isFoldable =
        age > 0 &&
        entry.ref.startsWith('m') &&
        entry.from !== 'user' &&
        !entry.isFolded &&
        entry.text.length > SHORTEST_FOLDED_NOTE;
      if (isFoldable && !isPinned(entry.text))
        found.push({ rank: age >= keep ? RANK.oldError : RANK.recentError, make: () => foldNote(entry) });
      continue;
    }
    age++;
    for (const call of entry.calls.toReversed()) {
      const identity = identityOf(call);
      const isSuperseded = later.has(identity);
      later.add(identity);
      if (age === 1 || call.isFolded || isPinned(call.result?.text)) continue;
      const rank = (age > keep ? RANK.old : RANK.recent) + (call.result?.status === 'ok' ? 0 : 1);
      found.push({ rank: isSuperseded ? RANK.superseded : rank, make: () => foldCall(call) });
    }
  }
  return found.reverse();
}

/** A look is superseded by the same look later. Any other call is only a repeat if its result is the same too. */
const identityOf = ({ name, arguments: written, started, result }: Call): string =>
  started?.tool === 'read' || started?.tool === 'grep' ? `${name} ${written}` : `${name} ${written} ${result?.text}`;

function foldCall(call: Call): { fold: Fold; saved: number } {
  const { ref, result = { status: 'ok', text: '' } } = call;
  const lines = result.text.split('\n');
  const errors = result.status === 'ok' ? [] : errorLines(result.text, 3);
  const how = `${endingOf(call)}, ${result.images?.length ? 'an image' : count(lines.length, 'line')}`;
  const folded = [stub(ref, `${describeCall(call, 40)}: ${how}`), ...errors].join('\n');
  const text = result.images?.length || folded.length < result.text.length ? folded : undefined;
  const fold = { ref, text, arguments: foldedArguments(call) };
  const after = {
    ...call,
    arguments: fold.arguments ?? call.arguments,
    result: { status: result.status, text: text ?? result.text },
  };
  return { fold, saved: weighCall(call) - weighCall(after) };
}

function foldNote({ ref, text }: MessageEntry): { fold: Fold; saved: number } {
  const folded = [stub(ref, oneLine(text.split('\n')[0] ?? '', 120)), ...errorLines(text, 3)].join('\n');
  return { fold: { ref, text: folded }, saved: estimateTokens(text) - estimateTokens(folded) };
}

function foldedArguments({ ref, arguments: written }: Call): string | undefined {
  if (written.length <= LONGEST_ARGUMENT) return undefined;
  const shorten = (_: string, value: Json): Json =>
    typeof value === 'string' && value.length > LONGEST_ARGUMENT ? foldedArgument(clip(value, 60), ref) : value;
  const parsed = parseJson(written);
  const folded = JSON.stringify(isObject(parsed) ? parsed : { unreadable: written }, shorten);
  return folded.length < written.length ? folded : undefined;
}

export function describeCall({ name, started }: Call, limit: number): string {
  const { command, pattern, path, query, name: symbol, ref } = started?.input ?? {};
  return oneLine(`${started?.tool ?? name} ${command ?? pattern ?? path ?? query ?? symbol ?? ref ?? ''}`, limit);
}

export const endingOf = ({ result }: Call): string =>
  /^\[(exit [1-9]\d*)\]$/m.exec(result?.text.slice(-300) ?? '')?.[1] ?? result?.status ?? 'not run';

const FEWEST_SHOWN = 300;

/** When one reply's results are too much by themselves, the longest keep only their two ends, all of the same length. */
function shortened({ calls }: StepEntry, excess: number): Fold[] {
  const tokensOf = (call: Call): number => estimateTokens(call.result?.text ?? '');
  const savedAt = (cap: number): number => calls.reduce((sum, call) => sum + Math.max(0, tokensOf(call) - cap), 0);
  let cap = Math.max(0, ...calls.map(tokensOf));
  while (cap > FEWEST_SHOWN / 4 && savedAt(cap) < excess) cap *= 0.9;

  const isStillTooMuch = savedAt(cap) < excess;
  return calls.flatMap((call) => {
    const { ref, result: { text = '', images = [] } = {} } = call;
    const half = Math.floor((text.length * cap) / tokensOf(call) / 2);
    const ends =
      tokensOf(call) > cap + FEWEST_SHOWN / 4 &&
      `${clip(text, half)}\n${leftOut(ref)}\n${text.slice(-half).replace(/^[\udc00-\udfff]/, '')}`;
    if (isStillTooMuch && images.length) return [foldCall(call).fold];
    const written = isStillTooMuch ? foldedArguments(call) : undefined;
    return ends || written ? [{ ref, text: ends || undefined, arguments: written, partial: true }] : [];
  });
}
