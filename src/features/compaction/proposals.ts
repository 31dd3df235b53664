// Works out the compactions that could be made of a context, and the size that each would leave, without making them.
// All sizes in this file are in estimated tokens.
import {
  applyCompaction,
  type Compaction,
  type ContextEntry,
  type MessageEntry,
  type Note,
  type StepEntry,
} from '../../core/context.ts';
import type { Model } from '../../core/model.ts';
import type { RunState } from '../../core/state.ts';
import { estimateTokens } from '../../util/text.ts';
import { planMasks } from './mask-outputs.ts';
import { countEntryTokens, countPreambleTokens } from './token-count.ts';
import type { WorkingSet } from './working-set.ts';

export interface CompactionProposal {
  compaction: Compaction;
  /** The size of a request after the compaction. */
  size: number;
  /** How much of that is no longer in the provider's cache. */
  rewritten: number;
}

export interface CompactionConstraints {
  run: Readonly<RunState>;
  model: Omit<Model, 'ask'>;
  /** Texts that must be in the context after the compaction. */
  pinned: Note[];
  /** How many of the latest steps stay as they are, if `target` allows. */
  keepSteps: number;
  /** These older calls stay too, if `target` allows. */
  workingSet: WorkingSet;
  /** The details that go with a summary. */
  facts(): string | undefined;
  /** The size to get under. Infinity if there is enough room. */
  target: number;
  /** The size past which even the newest results are truncated. */
  limit: number;
}

export const stepsIn = (entries: readonly ContextEntry[]): StepEntry[] =>
  entries.filter((entry) => entry.kind === 'step');

export const proposeMasking = (constraints: CompactionConstraints): CompactionProposal =>
  propose(constraints, undefined);

/** The milestones replace the steps up to `through`, and the later steps are masked as needed. */
export function proposeSummary(
  constraints: CompactionConstraints,
  through: number,
  milestones: string[],
): CompactionProposal {
  const { run, workingSet, target } = constraints;
  const summary = { through, milestones, facts: constraints.facts() };
  const keptSteps = stepsIn(run.context)
    .filter(({ step, calls }) => step <= through && calls.some(({ ref }) => workingSet.needed.has(ref)))
    .map(({ step }) => step);
  if (!keptSteps.length) return propose(constraints, summary);
  // The working set stays only if nothing newer has to make room for it.
  const withWorkingSet = propose({ ...constraints, target: Infinity, limit: Infinity }, { ...summary, keptSteps });
  return withWorkingSet.size <= target ? withWorkingSet : propose(constraints, summary);
}

export const withoutWorkingSet = (constraints: CompactionConstraints): CompactionConstraints => ({
  ...constraints,
  workingSet: { ...constraints.workingSet, needed: new Set() },
});

/** A summary replaces all steps but those to keep, and more of them while the rest would not fit even when masked. */
export function chooseLastSummarisedStep(constraints: CompactionConstraints, milestones: string[]): number {
  const { run, keepSteps, target, limit } = constraints;
  const steps = stepsIn(run.context).map(({ step }) => step);
  const candidates = keepSteps ? steps.slice(-keepSteps - 1, -1) : [];
  const fits = (through: number): boolean => {
    if (target === Infinity && limit === Infinity) return true;
    const { size, compaction } = proposeSummary(constraints, through, milestones);
    return size <= target && !compaction.folds.some(({ partial }) => partial);
  };
  return candidates.find(fits) ?? candidates.at(-1) ?? steps.at(-1) ?? 0;
}

function propose(constraints: CompactionConstraints, summary: Compaction['summary']): CompactionProposal {
  const { run, model, pinned, keepSteps, workingSet, target, limit } = constraints;
  const drops = run.context.flatMap((entry) =>
    entry.kind === 'message' && isOutdated(entry, pinned) ? [entry.ref] : [],
  );
  const apply = (compaction: Compaction): ContextEntry[] => applyCompaction(run.context, compaction, run.requests + 1);
  const preambleTokens = countPreambleTokens(run);

  const unmasked = apply({ folds: [], drops, summary, pinned: [] });
  const textsToPinAgain = findMissingPinned(pinned, unmasked).map(({ text }) => text);
  const unmaskedSize = preambleTokens + countEntryTokens(unmasked, model) + estimateTokens(textsToPinAgain.join('\n'));
  const folds = planMasks(unmasked, {
    keepSteps,
    workingSet,
    tokensOverTarget: Math.max(0, unmaskedSize - target),
    tokensOverLimit: unmaskedSize - limit,
    pinned: pinned.map(({ text }) => text),
  });
  const masked = apply({ folds, drops, summary, pinned: [] });
  const compaction = { folds, drops, summary, pinned: findMissingPinned(pinned, masked) };

  const after = apply(compaction);
  return {
    compaction,
    size: preambleTokens + countEntryTokens(after, model),
    rewritten: countEntryTokens(after.slice(countCachedEntries(constraints, after, compaction)), model),
  };
}

/** How many entries at the start of the compacted context the provider can still read from its cache. */
function countCachedEntries(
  { run, model }: CompactionConstraints,
  after: ContextEntry[],
  { folds }: Compaction,
): number {
  const maskedRefs = new Set(folds.map(({ ref }) => ref));
  const firstChange = after.findIndex((entry, index) => {
    const before = run.context[index];
    if (entry.kind === 'message') return before?.kind !== 'message' || before.text !== entry.text;
    if (model.hasCacheBreakpoints || before?.kind !== 'step' || before.step !== entry.step) return true;
    return entry.calls.some(({ ref }) => maskedRefs.has(ref));
  });
  return firstChange < 0 ? after.length : firstChange;
}

/**
 * Whether the message is an earlier note about compaction, or a copy (its ref starts with p) of text no longer pinned.
 */
function isOutdated({ ref, from, text }: MessageEntry, pinned: readonly Note[]): boolean {
  if (ref.startsWith('p')) return !pinned.some((note) => note.text === text);
  return from === 'compaction';
}

/** The pinned texts that no message or result in the context contains. */
function findMissingPinned(pinned: readonly Note[], context: readonly ContextEntry[]): Note[] {
  const texts = context.flatMap((entry) =>
    entry.kind === 'message' ? [entry.text] : entry.calls.map(({ result }) => result?.text ?? ''),
  );
  return pinned.filter((note) => !texts.some((text) => text.includes(note.text)));
}
