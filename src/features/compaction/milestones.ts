// The pile of summaries. Each is written once, for its own steps; only when the pile is full are they merged, since
// whatever a model rewrites again and again wears away.
import { estimateTokens } from '../../core/text.ts';
import { DROPPED } from './words.ts';

const LARGEST_PILE = 2500;

/** In tokens. */
export const pileBudget = (window: number): number => Math.min(LARGEST_PILE, Math.floor(window * 0.12));
/** A model that runs over is cut off here. */
export const milestoneLimit = (window: number): number => Math.floor(pileBudget(window) * 0.8);
export const expectedMilestone = (window: number): number => Math.floor(pileBudget(window) * 0.3);

export const weighPile = (pile: readonly string[]): number => estimateTokens(pile.join('\n\n'));

export const needsMerging = (pile: readonly string[], window: number): boolean =>
  weighPile(pile) + expectedMilestone(window) > pileBudget(window);

/**
 * Where no model has merged them, the pile may grow by half before it loses any. The oldest is the last to go: it may be
 * a merge of many.
 */
export function added(pile: readonly string[], milestone: string, window: number): string[] {
  const kept = pile.filter((each) => each !== DROPPED);
  const before = pile.length;
  while (kept.length && weighPile([...kept, milestone]) > pileBudget(window) * 1.5)
    kept.splice(Math.min(1, kept.length - 1), 1);
  if (kept.length < before) kept.splice(1, 0, DROPPED);
  return [...kept, milestone];
}
