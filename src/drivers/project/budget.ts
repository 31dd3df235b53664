// Each feature of a project has the default limit on cost to itself, over all its attempts and reviews.
import type { BudgetScope } from '../../core/budget.ts';
import { oneLine } from '../../util/text.ts';
import type { Job } from './job.ts';

/** The keys of a feature's runs are ID-ATTEMPT, review ID-ATTEMPT, and review ID at ROUND.VERSION. */
const featureOf = (key: string): string => key.replace(/^review /, '').replace(/(?:-\d+| at [\d.]+)$/, '');

/** For the child `key`, which builds or reviews a feature. */
export function budgetScopeFor(key: string, { run }: Job): BudgetScope {
  const feature = featureOf(key);
  const earlier = Object.entries(run.children).filter(([other]) => other !== key && featureOf(other) === feature);
  return {
    name: `the feature ${oneLine(feature, 60)}`,
    spent: earlier.reduce((sum, [, { spend }]) => sum + (spend?.cost ?? 0), 0),
  };
}
