// The data of a plan, how a call of the `plan` tool changes it, and its text.
import * as z from 'zod';
import { normalizeKey } from '../../util/text.ts';

const state = z.enum(['pending', 'active', 'done', 'dropped']);
const item = z.object({
  id: z.int(),
  text: z.string(),
  criteria: z.string().optional(),
  state,
  /** Why the item was dropped. */
  reason: z.string().optional(),
});
export type PlanItem = z.infer<typeof item>;

/** The items that are new or changed, the new decisions, and the decisions that are taken back. */
export const planChange = z.object({
  items: z.array(item),
  decisions: z.array(z.string()),
  retracted: z.array(z.string()),
});
export type PlanChange = z.infer<typeof planChange>;

export interface Plan {
  items: PlanItem[];
  decisions: string[];
}

/** The names that other harnesses use for the states, which models often send. */
const STATE_ALIASES: Record<string, string> = {
  todo: 'pending',
  open: 'pending',
  inprogress: 'active',
  doing: 'active',
  completed: 'done',
  cancelled: 'dropped',
  skipped: 'dropped',
};

/** Accept an item that is a plain string, or that uses another harness's names for the fields and states. */
function normalizeItem(given: unknown): unknown {
  if (typeof given === 'string') return { text: given };
  if (typeof given !== 'object' || !given) return given;
  const { title, content, step, status, acceptance, why, ...rest } = Object.fromEntries(
    Object.entries(given).filter(([, value]) => value !== null),
  );
  const givenState = rest.state ?? status;
  return {
    text: title ?? content ?? step,
    criteria: acceptance,
    reason: why,
    ...rest,
    state: typeof givenState === 'string' ? (STATE_ALIASES[normalizeKey(givenState)] ?? givenState) : givenState,
  };
}

export const planInput = z.object({
  items: z.array(z.preprocess(normalizeItem, item.partial())).optional(),
  decisions: z.array(z.string().trim().min(1)).optional(),
  retract: z.array(z.int()).optional(),
});

export const isOpen = (each: PlanItem): boolean => each.state === 'pending' || each.state === 'active';

/** The change that a call asks for. An item is found by its id, or else by its text. Throws if the call is invalid. */
export function resolveChange(
  plan: Plan,
  { items = [], decisions = [], retract = [] }: z.infer<typeof planInput>,
): PlanChange {
  const all = new Map(plan.items.map((each) => [each.id, each]));
  const changedItems = items.map((given): PlanItem => {
    const old = given.id === undefined ? [...all.values()].find(({ text }) => text === given.text) : all.get(given.id);
    const text = given.text?.trim() || old?.text;
    if (!text)
      throw new Error(
        `Not changed: ${given.id === undefined ? 'a new item needs a text' : `there is no item ${given.id}`}.`,
      );
    const id = old?.id ?? given.id ?? Math.max(0, ...all.keys()) + 1;
    const state = given.state ?? old?.state ?? 'pending';
    const reason = state === 'dropped' ? given.reason?.trim() || old?.reason : undefined;
    if (state === 'dropped' && old?.state !== 'dropped' && !reason)
      throw new Error(`Not changed: to drop item ${id}, give its reason. The user will read it.`);
    const next = { id, text, criteria: given.criteria ?? old?.criteria, state, reason };
    all.set(id, next);
    return next;
  });
  const retracted = retract.flatMap((number) => plan.decisions[number - 1] ?? []);
  return {
    items: changedItems,
    decisions: [...new Set(decisions)].filter((each) => !plan.decisions.includes(each)),
    retracted,
  };
}

export const applyChange = (plan: Plan, { items, decisions, retracted }: PlanChange): Plan => ({
  items: [...new Map([...plan.items, ...items].map((each) => [each.id, each])).values()],
  decisions: [...plan.decisions.filter((each) => !retracted.includes(each)), ...decisions],
});

export function formatItem({ id, text, criteria, state, reason }: PlanItem): string {
  const line = `${id}. [${state}] ${text}`;
  if (reason) return `${line} (because: ${reason})`;
  return criteria ? `${line} (done when: ${criteria})` : line;
}

export function formatPlan({ items, decisions }: Plan): string {
  const decided = decisions.map((each, index) => `${index + 1}. ${each}`);
  return [
    ...(items.length ? ['## Plan', ...items.map(formatItem)] : []),
    ...(decided.length ? ['## Decisions', ...decided] : []),
  ].join('\n');
}
