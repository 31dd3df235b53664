// Limits on steps, cost and running time, for a run with all its children. Reaching one pauses them all.

import * as z from 'zod';
import { DEFAULT_MAX_COST } from '../../core/budget.ts';
import { notice } from '../../core/events.ts';
import { defineFeature, type Halt, type HookContext, type HookResult, pause } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { durationSchema, parseDuration } from '../../util/duration.ts';
import { formatDollars, pluralize } from '../../util/text.ts';

const settings = {
  maxSteps: z.int().positive().optional().meta({ placeholder: 'N', description: 'pause after this many steps' }),
  // The schema has no default, because a limit that the user gives is stricter than the default one: it holds for a
  // whole project, and it needs known prices.
  maxCost: z
    .number()
    .positive()
    .optional()
    .meta({
      placeholder: 'USD',
      description: `pause once this much is spent (default: ${DEFAULT_MAX_COST}; in a project, that for each feature)`,
    }),
  maxTime: durationSchema
    .default('8h')
    .meta({ placeholder: 'TIME', description: 'pause after this much running time' }),
};

type BudgetContext = HookContext<undefined, z.infer<z.ZodObject<typeof settings>>>;

const pauseAtLimit = (flag: string, limit: string): Halt =>
  pause(flag, `The limit of ${limit} is reached. Resume with a higher --${flag} to go on.`);

/** The default cost limit does not apply to a project as a whole, but to each feature's budget scope. */
const isProject = (run: BudgetContext['run']): boolean => run.driver === 'project';

export const budget = defineFeature({
  name: 'budget',
  settings,

  onStart({ run, host, settings: { maxSteps, maxCost, maxTime } }) {
    if (run.terms) return {};
    const outOfTime = pauseAtLimit('max-time', `${maxTime} of running time`);
    const remainingMs = parseDuration(maxTime) - run.elapsed;
    if (remainingMs <= 0) return { verdict: outOfTime };
    servicesOf(host).budget.haltAfter(remainingMs, outOfTime);
    const costLimit =
      formatDollars(maxCost ?? DEFAULT_MAX_COST) + (!maxCost && isProject(run) ? ' for each feature' : '');
    const limits = [`${maxTime} of running time`, maxSteps && pluralize(maxSteps, 'step'), costLimit];
    return { events: [notice(`Limits: ${limits.filter(Boolean).join(', ')}.`)] };
  },

  beforeModel(context) {
    servicesOf(context.host).budget.halting.throwIfAborted();
    return checkCostAndSteps(context);
  },
  beforeAct(context, act) {
    if (act.kind !== 'ask') return {};
    // A compaction summary serves the next step, so the step limit applies to it too.
    return act.purpose === 'compact' ? checkCostAndSteps(context) : checkCost(context);
  },
});

/** Pauses the run at the cost limit or the step limit. Otherwise claims the next step from the shared budget. */
async function checkCostAndSteps(context: BudgetContext): Promise<HookResult> {
  const { maxSteps } = context.settings;
  const costResult = await checkCost(context);
  if (costResult.verdict) return costResult;
  const hasStep = await servicesOf(context.host).budget.claimStep(maxSteps);
  return hasStep ? {} : { verdict: pauseAtLimit('max-steps', pluralize(maxSteps ?? 0, 'step')) };
}

async function checkCost({ run, host, settings: { maxCost } }: BudgetContext): Promise<HookResult> {
  const { budget } = servicesOf(host);
  const total = await budget.cost();
  if (maxCost) return total >= maxCost ? { verdict: pauseAtLimit('max-cost', formatDollars(maxCost)) } : {};
  const scope = await budget.budgetScope();
  if (isProject(run) || (scope?.spent ?? total) < DEFAULT_MAX_COST) return {};
  const limit = `The default limit of ${formatDollars(DEFAULT_MAX_COST)}${scope ? ` for ${scope.name}` : ''} is reached.`;
  const advice = `Resume with a --max-cost above the ${formatDollars(total)} that are spent in all to go on.`;
  return { verdict: pause('max-cost', `${limit} ${advice}`) };
}
