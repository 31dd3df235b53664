// The model's plan: pinned, shown to people, and held against an early "done".

import * as z from 'zod';
import { message, type NewEvent } from '../../core/events.ts';
import { defineEvent, defineFeature, deny, type Halt, type HookContext, stop } from '../../core/feature.ts';
import { startsWriter } from '../../core/roles.ts';
import { offersTool } from '../../core/services.ts';
import { defineTool, failed } from '../../core/tool.ts';
import { count, estimateTokens, listed, oneLine } from '../../util/text.ts';
import { change, changed, changeOf, input, isOpen, lineOf, type Plan, textOf } from './plan.ts';
import * as prompts from './prompts.ts';

/** In a row, with no item closed in between. */
const MOST_REMINDERS = 3;
const OPEN_PLAN = 'open-plan';
/** The plan is in every request, so it may take this many tokens, and this share of the window. */
const LARGEST = { tokens: 6000, share: 0.15 };

const settings = {
  planFirst: z.boolean().optional().meta({ description: 'explore and plan, then work from a clean context' }),
};

const updated = defineEvent('plan/updated', change, ({ items }) => {
  const closed = items.filter(({ state }) => state === 'done');
  return closed.length ? `Plan: done with ${oneLine(closed.map(({ text }) => text).join('; '), 100)}` : undefined;
});
const reminded = defineEvent('plan/reminded', z.null(), () => 'The plan is not finished, so the model goes on.');
const entered = defineEvent('plan/entered', z.enum(['planning', 'working']), (phase) => `Plan first: ${phase}.`);

interface PlanState extends Plan {
  phase?: 'planning' | 'working';
  reminders: number;
  /** The step at which each item last changed its state. */
  since: Record<number, number>;
  milestones: string[];
}

/** Those that are new, or whose state is. */
const turnedIn = (items: Plan['items'], plan: Readonly<Plan>): Plan['items'] =>
  items.filter(({ id, state }) => plan.items.find((old) => old.id === id)?.state !== state);

const tool = defineTool<z.infer<typeof input>, PlanState>({
  name: 'plan',
  description: prompts.TOOL,
  input,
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
    const delta = changeOf(own, call);
    const next = changed(own, delta);
    const limit = Math.floor(Math.min(LARGEST.tokens, run.window * LARGEST.share));
    if (estimateTokens(textOf(next)) > Math.max(limit, estimateTokens(textOf(own))))
      return failed(prompts.tooLong(limit));

    const turned = turnedIn(delta.items, own);
    const hasFinished = turned.some(({ state }) => state === 'done');
    const started =
      turned.find(({ state }) => state === 'active') ?? (hasFinished ? next.items.find(isOpen) : undefined);
    const focus: NewEvent[] = started ? [{ type: 'focus', text: `${started.text} ${started.criteria ?? ''}` }] : [];
    const isGoodMoment = hasFinished && run.contextTokens > run.window / 2 && offersTool(host, 'compact');
    // The model needs the ids of new items. It knows the rest.
    const isNew = next.items.length > own.items.length || !Object.keys(call).length || call.retract;
    const openIds = next.items.filter(isOpen).map(({ id }) => id);
    const open = `Recorded. Open: ${openIds.join(', ') || 'none'}.`;
    const text = isNew ? textOf(next) || 'There is no plan yet.' : open;
    return { text: isGoodMoment ? `${text}\n${prompts.GOOD_MOMENT}` : text, events: [updated(delta), ...focus] };
  },
});

export const plan = defineFeature<PlanState, typeof settings>({
  name: 'plan',
  tools: [tool],
  settings,
  events: [updated, reminded, entered],
  initial: { items: [], decisions: [], reminders: 0, since: {}, milestones: [] },

  reduce(own, event, run) {
    if (updated.is(event)) {
      const turned = turnedIn(event.data.items, own);
      for (const { id } of turned) own.since[id] = run.steps;
      if (turned.some((item) => !isOpen(item))) own.reminders = 0;
      return { ...own, ...changed(own, event.data) };
    }
    if (reminded.is(event)) own.reminders++;
    if (event.type === 'message' && event.from === 'user') own.reminders = 0;
    // A helper's result may close an item, and a run that failed for its plan gets new reminders when it is resumed.
    if (event.type === 'child.ended' || (event.type === 'run.ended' && event.cause === OPEN_PLAN)) own.reminders = 0;
    if (entered.is(event)) return { ...own, phase: event.data, reminders: 0 };
    if (event.type === 'context.compacted' && event.summary) own.milestones = event.summary.milestones;
    return own;
  },

  onStart: ({ own, settings: { planFirst } }) =>
    planFirst && !own.phase ? { events: [entered('planning'), message('plan', prompts.PLAN_FIRST)] } : {},

  beforeModel({ own }) {
    if (own.phase !== 'planning' || !own.items.length) return {};
    return { events: [entered('working'), { type: 'compaction.requested' }, message('plan', prompts.CARRY_OUT)] };
  },

  beforeTool({ own }, { tool, input, readOnly }) {
    const mayWrite = (tool.target === 'path' && !readOnly) || startsWriter(tool, input);
    return own.phase === 'planning' && mayWrite ? { verdict: deny(prompts.NOT_YET) } : {};
  },

  afterTool: (context, { tool: { name } }) => (name === 'plan' ? publish(context) : undefined),

  beforeEnd({ own, run }) {
    if (run.isAttended) return {};
    const open = own.items.filter(isOpen);
    const reminder = own.phase === 'planning' ? prompts.NO_PLAN_YET : open.length ? prompts.stillOpen(open) : undefined;
    if (reminder && own.reminders < MOST_REMINDERS) return { events: [reminded(null), message('plan', reminder)] };
    // An answer also waits for helpers, after which the model goes on.
    const isLastWord = run.answer !== undefined && Object.values(run.children).every(({ ending }) => ending);
    return open.length && isLastWord ? { verdict: failureFor(open) } : {};
  },

  onClose: publish,

  pinned: (own) => (own.phase === 'planning' ? prompts.PLAN_FIRST : textOf(own)),

  report({ items, decisions }) {
    if (!items.length && !decisions.length) return undefined;
    const done = `${items.filter(({ state }) => state === 'done').length} of ${items.length} done`;
    const lines = [
      ...items.map((item) => oneLine(lineOf({ ...item, text: oneLine(item.text, 130) }), item.reason ? 600 : 140)),
      ...decisions.map((each) => oneLine(`Decided: ${each}`, 140)),
    ];
    return { label: 'Plan', text: [done, ...lines].join('\n'), value: { items, decisions } };
  },
});

function failureFor(open: Plan['items']): Halt {
  const texts = open.map(({ text }) => oneLine(text, 80));
  const what = `${count(open.length, 'open item')} in its plan, after ${MOST_REMINDERS} reminders`;
  return stop(OPEN_PLAN, `The model stopped with ${what}: ${listed(texts, 5)}. Resuming sends it back to them.`);
}

async function publish({ own, run, host: { outputs } }: HookContext<PlanState>): Promise<void> {
  if (!textOf(own) && !own.milestones.length) return;
  const title = `# ${oneLine(run.task, 200)}\n\n`;
  const moves = own.items
    .filter(({ state }) => state !== 'pending')
    .map((item) => ({ ...item, step: own.since[item.id] ?? 0 }));
  const log = moves.sort((a, b) => a.step - b.step).map(({ step, state, text }) => `- Step ${step}, ${state}: ${text}`);
  const milestones = own.milestones.map((each) => each.replace(/^#/gm, '##'));
  await outputs.publish('plan.md', `${title}${textOf(own) || 'There is no plan.'}\n`);
  await outputs.publish(
    'progress.md',
    `${title}${[`As of step ${run.steps}.`, log.join('\n'), ...milestones].filter(Boolean).join('\n\n')}\n`,
  );
}
