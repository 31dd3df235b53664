// The pile of summaries. Each is written once, for its own steps; only when the pile is full are they merged, since
// whatever a model rewrites again and again wears away.
import { estimateTokens } from '../../util/text.ts';
import { DROPPED } from './prompts.ts';

const LARGEST_PILE = 2500;

/** In tokens. `free` is what pinned text leaves of the window. */
const pileBudget = (free: number): number => Math.min(LARGEST_PILE, Math.floor(free * 0.13));
/** A model that runs over is cut off here. */
export const milestoneLimit = (free: number): number => Math.floor(pileBudget(free) * 0.8);
export const expectedMilestone = (free: number): number => Math.floor(pileBudget(free) * 0.3);

/** What was to come next is the newest milestone's to say. */
const withoutOutlook = (milestone: string): string =>
  milestone.replace(/^#+ Next steps?\b[\s\S]*?(?=^#|^Files changed:|$(?![\s\S]))/gim, '').trimEnd();

export const weighPile = (pile: readonly string[]): number => estimateTokens(pile.join('\n\n'));

export const needsMerging = (pile: readonly string[], free: number): boolean =>
  weighPile(pile) + expectedMilestone(free) > pileBudget(free);

/**
 * Where no model has merged them, the pile may grow by half before it loses any. The oldest is the last to go: it may be
 * a merge of many.
 */
export function added(pile: readonly string[], milestone: string, free: number): string[] {
  const kept = pile.filter((each) => each !== DROPPED).map(withoutOutlook);
  const before = pile.length;
  while (kept.length && weighPile([...kept, milestone]) > pileBudget(free) * 1.5)
    kept.splice(Math.min(1, kept.length - 1), 1);
  if (kept.length < before) kept.splice(1, 0, DROPPED);
  return [...kept, milestone];
}

export const wouldLoseAny = (pile: readonly string[], milestone: string, free: number): boolean =>
  pile.length > 0 && weighPile([...pile, milestone]) > pileBudget(free) * 1.5;
