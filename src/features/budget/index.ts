// Limits on steps, cost and running time, for a run with all its children. Reaching one pauses them all.
// A task of a queue also has limits of its own, at which it pauses alone.

import * as z from 'zod';
import { DEFAULT_MAX_COST, DEFAULT_MAX_QUEUE_COST, DEFAULT_TASK_COST, DEFAULT_TASK_TIME } from '../../core/budget.ts';
import { notice } from '../../core/events.ts';
import { defineFeature, type Halt, type HookContext, type HookResult, pause } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { durationSchema, parseDuration } from '../../util/duration.ts';
import { formatDollars, pluralize } from '../../util/text.ts';

const OF_EACH_TASK = 'allowed to each task of a queue, or each trial of an eval';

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
      description: `pause once this much is spent (default: ${DEFAULT_MAX_COST}; in a project, that for each feature; for a queue ${DEFAULT_MAX_QUEUE_COST})`,
    }),
  maxTime: durationSchema.default('8h').meta({
    placeholder: 'TIME',
    description: 'pause after this much running time, which for a queue is 24h by default',
  }),
  taskSteps: z
    .int()
    .positive()
    .optional()
    .meta({ placeholder: 'N', description: `the steps ${OF_EACH_TASK}` }),
  taskCost: z
    .number()
    .positive()
    .optional()
    .meta({ placeholder: 'USD', description: `the cost ${OF_EACH_TASK} (default in a queue: ${DEFAULT_TASK_COST})` }),
  taskTime: durationSchema
    .optional()
    .meta({ placeholder: 'TIME', description: `the time ${OF_EACH_TASK} (default in a queue: ${DEFAULT_TASK_TIME})` }),
};

type BudgetContext = HookContext<undefined, z.infer<z.ZodObject<typeof settings>>>;

const pauseAtLimit = (flag: string, limit: string): Halt =>
  pause(flag, `The limit of ${limit} is reached. Resume with a higher --${flag} to go on.`);

/** The default cost limit does not apply to a project as a whole, but to each feature's budget scope. */
const isProject = (run: BudgetContext['run']): boolean => run.driver === 'project';
const isQueue = (run: BudgetContext['run']): boolean => run.driver === 'queue';

export const budget = defineFeature({
  name: 'budget',
  settings,

  onStart(context) {
    const { run, settings } = context;
    if (run.terms?.queued) return { verdict: limitTime('task-time', settings.taskTime ?? DEFAULT_TASK_TIME, context) };
    if (run.terms) return {};
    const verdict = limitTime('max-time', settings.maxTime, context);
    return verdict ? { verdict } : { events: [notice(describeLimits(context))] };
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

/** Arranges for the run to pause when its time is up. Returns the pause if that is now. */
function limitTime(flag: string, limit: string, { run, host }: BudgetContext): Halt | undefined {
  const outOfTime = pauseAtLimit(flag, `${limit} of running time`);
  const remainingMs = parseDuration(limit) - run.elapsed;
  if (remainingMs <= 0) return outOfTime;
  servicesOf(host).budget.haltAfter(remainingMs, outOfTime);
  return undefined;
}

function describeLimits({ run, settings }: BudgetContext): string {
  const {
    maxSteps,
    maxCost,
    maxTime,
    taskSteps,
    taskCost = DEFAULT_TASK_COST,
    taskTime = DEFAULT_TASK_TIME,
  } = settings;
  const describe = (time: string, steps: number | undefined, cost: number): string =>
    [time, steps && pluralize(steps, 'step'), formatDollars(cost)].filter(Boolean).join(', ');
  const defaultCost = isQueue(run) ? DEFAULT_MAX_QUEUE_COST : DEFAULT_MAX_COST;
  const limits = `Limits: ${describe(`${maxTime} of running time`, maxSteps, maxCost ?? defaultCost)}`;
  if (isQueue(run)) return `${limits}. For each task: ${describe(taskTime, taskSteps, taskCost)}.`;
  return `${limits}${!maxCost && isProject(run) ? ' for each feature' : ''}.`;
}

/** Pauses the run at the cost limit or the step limit. Otherwise claims the next step from the shared budget. */
async function checkCostAndSteps(context: BudgetContext): Promise<HookResult> {
  const { run, settings } = context;
  const { maxSteps, taskSteps = Infinity } = settings;
  const costResult = await checkCost(context);
  if (costResult.verdict) return costResult;
  if (run.terms?.queued && run.steps >= taskSteps)
    return { verdict: pauseAtLimit('task-steps', pluralize(taskSteps, 'step')) };
  const hasStep = await servicesOf(context.host).budget.claimStep(maxSteps);
  return hasStep ? {} : { verdict: pauseAtLimit('max-steps', pluralize(maxSteps ?? 0, 'step')) };
}

async function checkCost({ run, host, settings }: BudgetContext): Promise<HookResult> {
  const { budget } = servicesOf(host);
  const total = await budget.cost();
  const scope = await budget.budgetScope();
  const { maxCost = scope?.isTask ? DEFAULT_MAX_QUEUE_COST : undefined, taskCost = DEFAULT_TASK_COST } = settings;
  if (maxCost && total >= maxCost) return { verdict: pauseAtLimit('max-cost', formatDollars(maxCost)) };
  if (scope?.isTask && scope.spent >= taskCost) return { verdict: pauseAtLimit('task-cost', formatDollars(taskCost)) };
  if (maxCost) return {};
  if (isProject(run) || (scope?.spent ?? total) < DEFAULT_MAX_COST) return {};
  const limit = `The default limit of ${formatDollars(DEFAULT_MAX_COST)}${scope ? ` for ${scope.name}` : ''} is reached.`;
  const advice = `Resume with a --max-cost above the ${formatDollars(total)} that are spent in all to go on.`;
  return { verdict: pause('max-cost', `${limit} ${advice}`) };
}
