// What a run remembers of its team. The roster, the board and the mail are in the journal of the lead alone.
import * as z from 'zod';
import { type Baseline, measured } from '../../checks/events.ts';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent, type HookContext } from '../../core/feature.ts';
import type { Json } from '../../util/json.ts';
import { oneLine } from '../../util/text.ts';

/** The name of the run at the top. */
export const LEAD = 'lead';

export const settings = {
  team: z
    .string()
    .trim()
    .min(1)
    .optional()
    .meta({ placeholder: 'NAME', description: 'lead a team: software, or one of your own' }),
  attempts: z
    .int()
    .min(1)
    .max(4)
    .optional()
    .meta({ placeholder: 'N', description: 'begin with this many competing attempts, each in a worktree' }),
  helpers: z
    .int()
    .min(0)
    .max(256)
    .default(16)
    .meta({ placeholder: 'N', description: 'how many helpers a run may have, with theirs' }),
  helperDepth: z
    .int()
    .min(1)
    .max(5)
    .default(2)
    .meta({ placeholder: 'N', description: 'how deep helpers may be nested' }),
};

const member = z.object({
  name: z.string(),
  parent: z.string(),
  task: z.string(),
  isBackground: z.boolean(),
  /** Absent while it works. */
  outcome: z.string().optional(),
});
export type Member = z.infer<typeof member>;

const task = z.object({
  id: z.number(),
  title: z.string(),
  after: z.array(z.number()),
  owner: z.string().optional(),
  isDone: z.boolean().optional(),
  note: z.string().optional(),
});
export type Task = z.infer<typeof task>;

/** One without text only ends a wait. */
const letter = z.object({ from: z.string(), to: z.string(), text: z.string() });
export type Letter = z.infer<typeof letter>;

const change = z.object({
  reply: z.custom<Json>(),
  members: z.array(member).optional(),
  tasks: z.array(task).optional(),
  mail: z.array(letter).optional(),
});
export type Change = z.infer<typeof change>;

const place = z.object({ folder: z.string(), base: z.string() });
const helper = z.object({ name: z.string(), place: place.optional() });
export type Helper = z.infer<typeof helper>;

/** One call of `agent`. It has several helpers if they compete. */
const errand = z.object({
  ref: z.string(),
  task: z.string(),
  role: z.string().optional(),
  isBackground: z.boolean(),
  helpers: z.array(helper),
});
/** `isKept`: the worktrees stay, since their work is nowhere else. */
const report = z.object({
  text: z.string(),
  isOk: z.boolean(),
  outcomes: z.array(z.string()),
  isKept: z.boolean().optional(),
});
export type Report = z.infer<typeof report>;
export type Errand = z.infer<typeof errand> & {
  choice?: { name: string; why: string };
  report?: Report;
  isClosed?: boolean;
  isTold?: boolean;
};

const ref = z.string();
export const changed = defineEvent('team/changed', change.extend({ id: z.string() }), ({ tasks = [], mail = [] }) =>
  [
    ...tasks.map(
      ({ id, title, owner, isDone }) => `Task ${id}, ${isDone ? 'done' : (owner ?? 'open')}: ${oneLine(title, 100)}`,
    ),
    ...mail.flatMap(({ from, to, text }) => (text && !tasks.length ? `${from} to ${to}: ${oneLine(text, 100)}` : [])),
  ].join('\n'),
);
export const sent = defineEvent('team/sent', errand);
export const rebased = defineEvent('team/rebased', z.object({ name: z.string(), base: z.string() }));
export const chose = defineEvent(
  'team/chose',
  z.object({ ref, name: z.string(), why: z.string() }),
  ({ name, why }) => `${name} is chosen ${why}.`,
);
export const reported = defineEvent('team/reported', z.object({ ref, report }));
export const closed = defineEvent('team/closed', ref);
export const competed = defineEvent('team/competed', z.null());
export const told = defineEvent('team/told', z.object({ refs: z.array(ref), mail: z.number() }));
export const reminded = defineEvent(
  'team/reminded',
  z.array(z.number()),
  () => 'The board has open tasks, so the model goes on.',
);

export interface TeamState {
  members: Member[];
  tasks: Task[];
  mail: Letter[];
  /** By the request's id, so that one that comes again after a crash changes nothing. */
  replies: Record<string, Json>;
  errands: Errand[];
  /** How much of the team's mail this run has been through. */
  mailRead: number;
  reminded: number[];
  brief?: string;
  hasCompeted?: boolean;
  /** The run's check on its starting files. */
  baseline?: Baseline;
}

export type TeamContext = HookContext<
  TeamState,
  z.infer<z.ZodObject<typeof settings>> & { permission?: string; verify?: string; knownFailures?: boolean }
>;

export const initial: TeamState = {
  members: [],
  tasks: [],
  mail: [],
  replies: {},
  errands: [],
  mailRead: 0,
  reminded: [],
};

export const nameOf = ({ run }: Pick<TeamContext, 'run'>): string => run.terms?.member?.name ?? LEAD;

export function reduce(own: TeamState, event: RunEvent): TeamState {
  const update = (ref: string, fields: Partial<Errand>): void =>
    void Object.assign(own.errands.find((each) => each.ref === ref) ?? {}, fields);

  if (changed.is(event)) {
    const { id, reply, members = [], tasks = [], mail = [] } = event.data;
    own.replies[id] = reply;
    own.members = [...new Map([...own.members, ...members].map((each) => [each.name, each])).values()];
    for (const each of tasks) own.tasks[each.id - 1] = each;
    own.mail.push(...mail);
  }
  if (sent.is(event)) own.errands.push(structuredClone(event.data));
  if (rebased.is(event)) {
    const { place } = own.errands.flatMap(({ helpers }) => helpers).find(({ name }) => name === event.data.name) ?? {};
    if (place) place.base = event.data.base;
  }
  if (chose.is(event)) update(event.data.ref, { choice: event.data });
  if (reported.is(event)) update(event.data.ref, { report: event.data.report });
  if (closed.is(event)) update(event.data, { isClosed: true });
  if (told.is(event)) {
    for (const each of event.data.refs) update(each, { isTold: true });
    own.mailRead = event.data.mail;
  }
  if (measured.is(event)) own.baseline = event.data;
  if (competed.is(event)) own.hasCompeted = true;
  if (reminded.is(event)) own.reminded.push(...event.data);
  if (event.type === 'message' && event.from === 'team-brief') own.brief = event.text;
  return own;
}
