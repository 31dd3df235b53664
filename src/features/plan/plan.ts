// A plan, how a call changes it, and how it reads.
import * as z from 'zod';
import { normalizeKey } from '../../util/text.ts';

const state = z.enum(['pending', 'active', 'done', 'dropped']);
const item = z.object({
  id: z.int(),
  text: z.string(),
  criteria: z.string().optional(),
  state,
  /** Why it was dropped. */
  reason: z.string().optional(),
});
export type Item = z.infer<typeof item>;

/** What is new or different. */
export const change = z.object({
  items: z.array(item),
  decisions: z.array(z.string()),
  retracted: z.array(z.string()),
});
export type Change = z.infer<typeof change>;

export interface Plan {
  items: Item[];
  decisions: string[];
}

/** Other harnesses' words for the states. */
const STATES: Record<string, string> = {
  todo: 'pending',
  open: 'pending',
  inprogress: 'active',
  doing: 'active',
  completed: 'done',
  cancelled: 'dropped',
  skipped: 'dropped',
};

/** And for the fields. */
function inOurWords(given: unknown): unknown {
  if (typeof given === 'string') return { text: given };
  if (typeof given !== 'object' || !given) return given;
  const { title, content, step, status, acceptance, why, ...rest } = Object.fromEntries(
    Object.entries(given).filter(([, value]) => value !== null),
  );
  const word = rest.state ?? status;
  return {
    text: title ?? content ?? step,
    criteria: acceptance,
    reason: why,
    ...rest,
    state: typeof word === 'string' ? (STATES[normalizeKey(word)] ?? word) : word,
  };
}

export const input = z.object({
  items: z.array(z.preprocess(inOurWords, item.partial())).optional(),
  decisions: z.array(z.string().trim().min(1)).optional(),
  retract: z.array(z.int()).optional(),
});

export const isOpen = (each: Item): boolean => each.state === 'pending' || each.state === 'active';

export function changeOf(plan: Plan, { items = [], decisions = [], retract = [] }: z.infer<typeof input>): Change {
  const all = new Map(plan.items.map((each) => [each.id, each]));
  const changed = items.map((given): Item => {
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
    items: changed,
    decisions: [...new Set(decisions)].filter((each) => !plan.decisions.includes(each)),
    retracted,
  };
}

export const changed = (plan: Plan, { items, decisions, retracted }: Change): Plan => ({
  items: [...new Map([...plan.items, ...items].map((each) => [each.id, each])).values()],
  decisions: [...plan.decisions.filter((each) => !retracted.includes(each)), ...decisions],
});

export const lineOf = ({ id, text, criteria, state, reason }: Item): string =>
  `${id}. [${state}] ${text}${reason ? ` (because: ${reason})` : criteria ? ` (done when: ${criteria})` : ''}`;

export function textOf({ items, decisions }: Plan): string {
  const decided = decisions.map((each, index) => `${index + 1}. ${each}`);
  return [
    ...(items.length ? ['## Plan', ...items.map(lineOf)] : []),
    ...(decided.length ? ['## Decisions', ...decided] : []),
  ].join('\n');
}
