// Gives each feature of a project the default cost limit to itself, across all its attempts and reviews.
import type { BudgetScope } from '../../core/budget.ts';
import { oneLine } from '../../util/text.ts';
import type { ProjectContext } from './context.ts';

/** The keys of a feature's runs are ID-ATTEMPT, review ID-ATTEMPT, and review ID at ROUND.VERSION. */
const featureIdOf = (key: string): string => key.replace(/^review /, '').replace(/(?:-\d+| at [\d.]+)$/, '');

/** The budget scope of the child run `key`, which builds or reviews a feature. */
export function budgetScopeFor(key: string, { run }: ProjectContext): BudgetScope {
  const feature = featureIdOf(key);
  const earlier = Object.entries(run.children).filter(([other]) => other !== key && featureIdOf(other) === feature);
  return {
    name: `the feature ${oneLine(feature, 60)}`,
    spent: earlier.reduce((sum, [, { spend }]) => sum + (spend?.cost ?? 0), 0),
  };
}
