// The compactions that could be made of a context, each with what it would leave.
import {
  type Compaction,
  compacted,
  type Entry,
  type MessageEntry,
  type Note,
  type StepEntry,
} from '../../core/context.ts';
import type { RunState } from '../../core/state.ts';
import { estimateTokens } from '../../util/text.ts';
import { planFolds } from './mask-outputs.ts';
import { weigh, weighPreamble } from './token-count.ts';

/** All sizes here are estimated tokens. */
export interface Proposal {
  compaction: Compaction;
  size: number;
  /** How much of it comes after the first change, and so is not in the cache. */
  rewritten: number;
}

export interface Ground {
  run: Readonly<RunState>;
  pinned: Note[];
  keep: number;
  /** The size to get under. Infinity where there is room enough. */
  target: number;
  /** The size past which even the newest results are shortened. */
  limit: number;
}

export const stepsIn = (entries: readonly Entry[]): StepEntry[] => entries.filter((entry) => entry.kind === 'step');

export const foldProposal = (ground: Ground): Proposal => propose(ground, undefined);

export const summaryProposal = (ground: Ground, through: number, milestones: string[]): Proposal =>
  propose(ground, { through, milestones });

/** The last step that a summary takes in: all but those to keep, and more while the rest would not fit even folded. */
export function summaryReach(ground: Ground, milestones: string[]): number {
  const steps = stepsIn(ground.run.context).map(({ step }) => step);
  const reaches = ground.keep ? steps.slice(-ground.keep - 1, -1) : [];
  const fits = (through: number): boolean => {
    if (ground.target === Infinity && ground.limit === Infinity) return true;
    const { size, compaction } = summaryProposal(ground, through, milestones);
    return size <= ground.target && !compaction.folds.some(({ partial }) => partial);
  };
  const last = reaches.at(-1);
  if (last !== undefined) return reaches.find(fits) ?? last;
  return steps.at(-1) ?? 0;
}

function propose({ run, pinned, keep, target, limit }: Ground, summary: Compaction['summary']): Proposal {
  const isOutdated = ({ ref, from, text }: MessageEntry): boolean =>
    ref.startsWith('p') ? !pinned.some((note) => note.text === text) : from === 'compaction';
  const drops = run.context.flatMap((entry) => (entry.kind === 'message' && isOutdated(entry) ? [entry.ref] : []));
  const apply = (compaction: Compaction): Entry[] => compacted(run.context, compaction, run.requests + 1);
  const preamble = weighPreamble(run);
  const bare = apply({ folds: [], drops, summary, pinned: [] });
  const absent = estimateTokens(
    outOfView(pinned, bare)
      .map(({ text }) => text)
      .join('\n'),
  );

  const size = preamble + weigh(bare) + absent;
  const folds = planFolds(bare, {
    keep,
    excess: Math.max(0, size - target),
    overflow: size - limit,
    pinned: pinned.map(({ text }) => text),
  });
  const compaction = { folds, drops, summary, pinned: outOfView(pinned, apply({ folds, drops, summary, pinned: [] })) };

  const after = apply(compaction);
  const refs = new Set(folds.map(({ ref }) => ref));
  const changed = after.findIndex((entry) =>
    entry.kind === 'step'
      ? entry.calls.some(({ ref }) => refs.has(ref))
      : refs.has(entry.ref) || (summary && entry.from === 'summary'),
  );
  return { compaction, size: preamble + weigh(after), rewritten: changed < 0 ? 0 : weigh(after.slice(changed)) };
}

function outOfView(pinned: readonly Note[], context: readonly Entry[]): Note[] {
  const texts = context.flatMap((entry) =>
    entry.kind === 'message' ? [entry.text] : entry.calls.map(({ result }) => result?.text ?? ''),
  );
  return pinned.filter(({ text }) => !texts.some((each) => each.includes(text)));
}

/** What no compaction may remove, by who it is from. */
export function fixedParts(run: Readonly<RunState>, pinned: readonly Note[]): [string, number][] {
  const words = run.context.flatMap((entry) => (entry.kind === 'message' && entry.from === 'user' ? [entry.text] : []));
  const parts = new Map([
    ['the task and your messages', estimateTokens(words.join('\n'))],
    ['the system prompt and tools', weighPreamble(run)],
  ]);
  for (const { from, text } of pinned) parts.set(from, (parts.get(from) ?? 0) + estimateTokens(text));
  return [...parts];
}
