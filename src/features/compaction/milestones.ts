// The list of milestones, each a summary of a range of steps. A milestone is written once, and they are merged only
// when their token budget is used up, since text that a model rewrites again and again loses detail.
import { estimateTokens } from '../../util/text.ts';
import { MILESTONES_DROPPED } from './prompts.ts';

const MAX_BUDGET_TOKENS = 2500;

/** The budget for all milestones together. `freeTokens` is what the fixed parts leave of the context window. */
const budgetTokens = (freeTokens: number): number => Math.min(MAX_BUDGET_TOKENS, Math.floor(freeTokens * 0.13));

/** A longer summary from a model is cut off. */
export const maxMilestoneTokens = (freeTokens: number): number => Math.floor(budgetTokens(freeTokens) * 0.8);
export const expectedMilestoneTokens = (freeTokens: number): number => Math.floor(budgetTokens(freeTokens) * 0.3);

export const countMilestoneTokens = (milestones: readonly string[]): number => estimateTokens(milestones.join('\n\n'));

export const needsMerging = (milestones: readonly string[], freeTokens: number): boolean =>
  countMilestoneTokens(milestones) + expectedMilestoneTokens(freeTokens) > budgetTokens(freeTokens);

/** If no model has merged them, the milestones may exceed their budget by half before one is dropped. */
export const wouldDropMilestone = (milestones: readonly string[], added: string, freeTokens: number): boolean =>
  milestones.length > 0 && countMilestoneTokens([...milestones, added]) > budgetTokens(freeTokens) * 1.5;

/** Drops earlier milestones as needed, from the second on. The first is the last to go: it may be a merge of many. */
export function appendMilestone(milestones: readonly string[], added: string, freeTokens: number): string[] {
  const kept = milestones.filter((milestone) => milestone !== MILESTONES_DROPPED).map(removeNextSteps);
  while (wouldDropMilestone(kept, added, freeTokens)) kept.splice(kept.length > 1 ? 1 : 0, 1);
  if (kept.length < milestones.length) kept.splice(1, 0, MILESTONES_DROPPED);
  return [...kept, added];
}

/** The section "Next step" is out of date in every milestone but the newest. */
const removeNextSteps = (milestone: string): string =>
  milestone.replace(/^#+ Next steps?\b[\s\S]*?(?=^#|^Files changed:|$(?![\s\S]))/gim, '').trimEnd();
