// The `plan` feature: keeps the model's plan in its context, shows it to the user, and sends the model back if it
// answers while items are open.

import * as z from 'zod';
import { message, type NewEvent } from '../../core/events.ts';
import { defineEvent, defineFeature, deny, type Halt, type HookContext, stop } from '../../core/feature.ts';
import { startsWriter } from '../../core/roles.ts';
import { offersTool } from '../../core/services.ts';
import { defineTool, failed } from '../../core/tool.ts';
import { estimateTokens, formatList, oneLine, pluralize } from '../../util/text.ts';
import {
  applyChange,
  formatItem,
  formatPlan,
  isOpen,
  type Plan,
  planChange,
  planInput,
  resolveChange,
} from './plan.ts';
import * as prompts from './prompts.ts';

/** How many reminders the model gets in a row, with no item closed in between. */
const MAX_REMINDERS = 3;
const OPEN_PLAN_CAUSE = 'open-plan';
/** The plan is part of every request, so it is limited both in tokens and as a share of the context window. */
const MAX_PLAN_TOKENS = 6000;
const MAX_PLAN_SHARE = 0.15;

const settings = {
  planFirst: z.boolean().optional().meta({ description: 'explore and plan, then work from a clean context' }),
};

const updated = defineEvent('plan/updated', planChange, ({ items }) => {
  const closed = items.filter(({ state }) => state === 'done');
  return closed.length ? `Plan: done with ${oneLine(closed.map(({ text }) => text).join('; '), 100)}` : undefined;
});
const reminded = defineEvent('plan/reminded', z.null(), () => 'The plan is not finished, so the model goes on.');
const phaseEntered = defineEvent('plan/entered', z.enum(['planning', 'working']), (phase) => `Plan first: ${phase}.`);

interface PlanState extends Plan {
  phase?: 'planning' | 'working';
  reminders: number;
  /** The step at which each item last changed its state. */
  changedAtStep: Record<number, number>;
  /** The milestones of the latest compaction summary, for progress.md. */
  milestones: string[];
}

/** The items that are new to the plan, or whose state differs from the plan's. */
const itemsWithNewState = (items: Plan['items'], plan: Readonly<Plan>): Plan['items'] =>
  items.filter(({ id, state }) => plan.items.find((old) => old.id === id)?.state !== state);

const tool = defineTool<z.infer<typeof planInput>, PlanState>({
  name: 'plan',
  description: prompts.TOOL_DESCRIPTION,
  input: planInput,
  example: {
    items: [
      { id: 1, state: 'done' },
      { text: 'Port the parser', criteria: 'npm test passes', state: 'active' },
    ],
  },
  readOnly: true,
  inTurn: true,
  timeout: 5,

  run(call, { own, run, host }) {
    const delta = resolveChange(own, call);
    const next = applyChange(own, delta);
    const limit = Math.floor(Math.min(MAX_PLAN_TOKENS, run.window * MAX_PLAN_SHARE));
    // A plan that is over the limit already may still be changed, as long as it does not grow.
    if (estimateTokens(formatPlan(next)) > Math.max(limit, estimateTokens(formatPlan(own))))
      return failed(prompts.tooLong(limit));

    const moved = itemsWithNewState(delta.items, own);
    const hasFinished = moved.some(({ state }) => state === 'done');
    const started =
      moved.find(({ state }) => state === 'active') ?? (hasFinished ? next.items.find(isOpen) : undefined);
    const focus: NewEvent[] = started ? [{ type: 'focus', text: `${started.text} ${started.criteria ?? ''}` }] : [];
    const shouldSuggestCompaction = hasFinished && run.contextTokens > run.window / 2 && offersTool(host, 'compact');
    // The whole plan is returned only if the model asks for it or lacks a number: after a new item or a retraction.
    const showsWholePlan =
      next.items.length > own.items.length || !Object.keys(call).length || call.retract !== undefined;
    const openIds = next.items.filter(isOpen).map(({ id }) => id);
    const open = `Recorded. Open: ${openIds.join(', ') || 'none'}.`;
    const text = showsWholePlan ? formatPlan(next) || 'There is no plan yet.' : open;
    return {
      text: shouldSuggestCompaction ? `${text}\n${prompts.SUGGEST_COMPACTION}` : text,
      events: [updated(delta), ...focus],
    };
  },
});

export const plan = defineFeature<PlanState, typeof settings>({
  name: 'plan',
  tools: [tool],
  settings,
  events: [updated, reminded, phaseEntered],
  initial: { items: [], decisions: [], reminders: 0, changedAtStep: {}, milestones: [] },

  reduce(own, event, run) {
    if (updated.is(event)) {
      const moved = itemsWithNewState(event.data.items, own);
      for (const { id } of moved) own.changedAtStep[id] = run.steps;
      if (moved.some((item) => !isOpen(item))) own.reminders = 0;
      return { ...own, ...applyChange(own, event.data) };
    }
    if (reminded.is(event)) own.reminders++;
    if (event.type === 'message' && event.from === 'user') own.reminders = 0;
    // A subagent's result may close an item. A run that failed for its open plan gets new reminders when it is resumed.
    if (event.type === 'child.ended' || (event.type === 'run.ended' && event.cause === OPEN_PLAN_CAUSE))
      own.reminders = 0;
    if (phaseEntered.is(event)) return { ...own, phase: event.data, reminders: 0 };
    if (event.type === 'context.compacted' && event.summary) own.milestones = event.summary.milestones;
    return own;
  },

  onStart: ({ own, settings: { planFirst } }) =>
    planFirst && !own.phase ? { events: [phaseEntered('planning'), message('plan', prompts.PLAN_FIRST)] } : {},

  beforeModel({ own }) {
    if (own.phase !== 'planning' || !own.items.length) return {};
    return { events: [phaseEntered('working'), { type: 'compaction.requested' }, message('plan', prompts.CARRY_OUT)] };
  },

  beforeTool({ own }, { tool, input, readOnly }) {
    const mayWrite = (tool.target === 'path' && !readOnly) || startsWriter(tool, input);
    return own.phase === 'planning' && mayWrite ? { verdict: deny(prompts.DENIED_WHILE_PLANNING) } : {};
  },

  afterTool: (context, { tool: { name } }) => (name === 'plan' ? publishPlan(context) : undefined),

  beforeEnd({ own, run }) {
    if (run.isAttended) return {};
    const open = own.items.filter(isOpen);
    let reminder: string | undefined;
    if (own.phase === 'planning') reminder = prompts.NO_PLAN_YET;
    else if (open.length) reminder = prompts.stillOpen(open);
    if (reminder && own.reminders < MAX_REMINDERS) return { events: [reminded(null), message('plan', reminder)] };
    // While a subagent is running the answer is not final, since the model goes on when the subagent ends.
    const isFinalAnswer = run.answer !== undefined && Object.values(run.children).every(({ ending }) => ending);
    return open.length && isFinalAnswer ? { verdict: stopForOpenItems(open) } : {};
  },

  onClose: publishPlan,

  pinned: (own) => (own.phase === 'planning' ? prompts.PLAN_FIRST : formatPlan(own)),

  report({ items, decisions }) {
    if (!items.length && !decisions.length) return undefined;
    const done = `${items.filter(({ state }) => state === 'done').length} of ${items.length} done`;
    const lines = [
      ...items.map((item) => oneLine(formatItem({ ...item, text: oneLine(item.text, 130) }), item.reason ? 600 : 140)),
      ...decisions.map((each) => oneLine(`Decided: ${each}`, 140)),
    ];
    return { label: 'Plan', text: [done, ...lines].join('\n'), value: { items, decisions } };
  },
});

function stopForOpenItems(open: Plan['items']): Halt {
  const texts = open.map(({ text }) => oneLine(text, 80));
  const what = `${pluralize(open.length, 'open item')} in its plan, after ${MAX_REMINDERS} reminders`;
  return stop(
    OPEN_PLAN_CAUSE,
    `The model stopped with ${what}: ${formatList(texts, 5)}. Resuming sends it back to them.`,
  );
}

/** Write plan.md and progress.md for the user. */
async function publishPlan({ own, run, host: { outputs } }: HookContext<PlanState>): Promise<void> {
  if (!formatPlan(own) && !own.milestones.length) return;
  const title = `# ${oneLine(run.task, 200)}\n\n`;
  const startedItems = own.items
    .filter(({ state }) => state !== 'pending')
    .map((item) => ({ ...item, step: own.changedAtStep[item.id] ?? 0 }));
  const log = startedItems
    .sort((a, b) => a.step - b.step)
    .map(({ step, state, text }) => `- Step ${step}, ${state}: ${text}`);
  const milestones = own.milestones.map((each) => each.replace(/^#/gm, '##'));
  await outputs.publish('plan.md', `${title}${formatPlan(own) || 'There is no plan.'}\n`);
  const progress = [`As of step ${run.steps}.`, log.join('\n'), ...milestones].filter(Boolean).join('\n\n');
  await outputs.publish('progress.md', `${title}${progress}\n`);
}
