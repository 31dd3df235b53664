// The settings, events and state of the `team` feature. The members, the task board and the messages are stored only in
// the lead's journal.
import * as z from 'zod';
import { baselineMeasured, type CheckBaseline } from '../../checks/events.ts';
import type { ChildResult } from '../../core/children.ts';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent, type HookContext } from '../../core/feature.ts';
import type { Json } from '../../util/json.ts';
import { oneLine } from '../../util/text.ts';

/** The top run's name within its team. */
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
  /** Absent while the member is running. */
  outcome: z.string().optional(),
});
export type TeamMember = z.infer<typeof member>;

const task = z.object({
  id: z.number(),
  title: z.string(),
  after: z.array(z.number()),
  owner: z.string().optional(),
  isDone: z.boolean().optional(),
  note: z.string().optional(),
});
export type BoardTask = z.infer<typeof task>;

/** A message without text is not shown to the model. It only ends the recipient's wait. */
const teamMessage = z.object({ from: z.string(), to: z.string(), text: z.string() });
export type TeamMessage = z.infer<typeof teamMessage>;

/**
 * The coordinator's decision on a request: its reply, the members and tasks that are new or changed, and new messages.
 */
const change = z.object({
  reply: z.custom<Json>(),
  members: z.array(member).optional(),
  tasks: z.array(task).optional(),
  mail: z.array(teamMessage).optional(),
});
export type TeamChange = z.infer<typeof change>;

/** `base` is the snapshot of the parent's workspace from which the subagent's changes are counted. */
const worktree = z.object({ folder: z.string(), base: z.string() });
export type SubagentWorktree = z.infer<typeof worktree>;

/** A subagent without a `place` works directly in its parent's workspace. */
const subagent = z.object({ name: z.string(), place: worktree.optional() });
export type Subagent = z.infer<typeof subagent>;
export type FinishedSubagent = Subagent & { result: ChildResult };

/** One call of the `agent` tool. It has several subagents if they make competing attempts. */
const delegation = z.object({
  ref: z.string(),
  task: z.string(),
  role: z.string().optional(),
  isBackground: z.boolean(),
  helpers: z.array(subagent),
});
/** A delegation's result. With `isKept` the worktrees are not removed, since their changes are saved nowhere else. */
const report = z.object({
  text: z.string(),
  isOk: z.boolean(),
  outcomes: z.array(z.string()),
  isKept: z.boolean().optional(),
});
export type DelegationReport = z.infer<typeof report>;
export type Delegation = z.infer<typeof delegation> & {
  /** The winner among competing attempts. */
  choice?: { name: string; why: string };
  report?: DelegationReport;
  /** The worktrees are dealt with, and the subagents have left the team. */
  isClosed?: boolean;
  /** The model has received the report of this background delegation. */
  isDelivered?: boolean;
};

const ref = z.string();
export const teamChanged = defineEvent('team/changed', change.extend({ id: z.string() }), ({ tasks = [], mail = [] }) =>
  [
    ...tasks.map(
      ({ id, title, owner, isDone }) => `Task ${id}, ${isDone ? 'done' : (owner ?? 'open')}: ${oneLine(title, 100)}`,
    ),
    ...mail.flatMap(({ from, to, text }) => (text && !tasks.length ? `${from} to ${to}: ${oneLine(text, 100)}` : [])),
  ].join('\n'),
);
export const delegationStarted = defineEvent('team/sent', delegation);
export const worktreeRebased = defineEvent('team/rebased', z.object({ name: z.string(), base: z.string() }));
export const attemptChosen = defineEvent(
  'team/chose',
  z.object({ ref, name: z.string(), why: z.string() }),
  ({ name, why }) => `${name} is chosen ${why}.`,
);
export const delegationReported = defineEvent('team/reported', z.object({ ref, report }));
export const delegationClosed = defineEvent('team/closed', ref);
export const attemptsEnded = defineEvent('team/competed', z.null());
/** The model has received the reports of these delegations, and its messages up to the position `mail`. */
export const newsDelivered = defineEvent('team/told', z.object({ refs: z.array(ref), mail: z.number() }));
export const tasksReminded = defineEvent(
  'team/reminded',
  z.array(z.number()),
  () => 'The board has open tasks, so the model goes on.',
);

export interface TeamState {
  members: TeamMember[];
  tasks: BoardTask[];
  mail: TeamMessage[];
  /** The reply to each request, by its id, so that a request that is repeated after a crash changes nothing. */
  replies: Record<string, Json>;
  /** The calls of `agent` that this run itself has made. */
  delegations: Delegation[];
  /** The position in the team's mail up to which this run has read. */
  mailRead: number;
  /** The ids of the unfinished tasks that the model has been reminded of. */
  reminded: number[];
  /** The lead's instructions from `--team`. */
  brief?: string;
  /** The attempts of `--attempts` are over. */
  hasCompeted?: boolean;
  /** The check's result on the files as they were at the start of the run. */
  baseline?: CheckBaseline;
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
  delegations: [],
  mailRead: 0,
  reminded: [],
};

export const memberName = ({ run }: Pick<TeamContext, 'run'>): string => run.terms?.member?.name ?? LEAD;

export function reduce(own: TeamState, event: RunEvent): TeamState {
  function update(ref: string, fields: Partial<Delegation>): void {
    const found = own.delegations.find((each) => each.ref === ref);
    if (found) Object.assign(found, fields);
  }

  if (teamChanged.is(event)) {
    const { id, reply, members = [], tasks = [], mail = [] } = event.data;
    own.replies[id] = reply;
    own.members = [...new Map([...own.members, ...members].map((each) => [each.name, each])).values()];
    for (const each of tasks) own.tasks[each.id - 1] = each;
    own.mail.push(...mail);
  }
  if (delegationStarted.is(event)) own.delegations.push(structuredClone(event.data));
  if (worktreeRebased.is(event)) {
    const found = own.delegations.flatMap(({ helpers }) => helpers).find(({ name }) => name === event.data.name);
    if (found?.place) found.place.base = event.data.base;
  }
  if (attemptChosen.is(event)) update(event.data.ref, { choice: event.data });
  if (delegationReported.is(event)) update(event.data.ref, { report: event.data.report });
  if (delegationClosed.is(event)) update(event.data, { isClosed: true });
  if (newsDelivered.is(event)) {
    for (const each of event.data.refs) update(each, { isDelivered: true });
    own.mailRead = event.data.mail;
  }
  if (baselineMeasured.is(event)) own.baseline = event.data;
  if (attemptsEnded.is(event)) own.hasCompeted = true;
  if (tasksReminded.is(event)) own.reminded.push(...event.data);
  if (event.type === 'message' && event.from === 'team-brief') own.brief = event.text;
  return own;
}
