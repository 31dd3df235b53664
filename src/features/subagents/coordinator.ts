// The team's coordinator, which runs in the lead and answers the requests of all members. It decides and records each
// request in one step, so two members cannot claim the same task.
import { servicesOf } from '../../core/services.ts';
import type { Json } from '../../util/json.ts';
import { oneLine, pluralize } from '../../util/text.ts';
import { type BoardRequest, decideBoardRequest, formatBoard } from './board.ts';
import {
  LEAD,
  type TeamChange,
  type TeamContext,
  type TeamMember,
  type TeamMessage,
  type TeamState,
  teamChanged,
} from './state.ts';
import { createWaitRegistry, type TeamWait } from './waits.ts';

const MAX_MESSAGES = 2000;

export type TeamOperation =
  | { op: 'enrol'; name: string; count: number; task: string; isBackground: boolean }
  | { op: 'leave'; names: string[]; outcomes: string[] }
  | { op: 'send'; to: string; text: string }
  | ({ op: 'task' } & BoardRequest)
  | { op: 'status' }
  | { op: 'mail'; after: number }
  | ({ op: 'wait' } & TeamWait)
  /** Answered by the subagent's parent: update its worktree, and with `shouldMerge`, merge its changes too. */
  | { op: 'sync'; shouldMerge: boolean };

/** `from` is the member that asks. `id` stays the same when the request is repeated after a crash. */
export type TeamRequest = TeamOperation & { from: string; id: string };
/** A member's new messages. `read` is the position in the team's mail from which to read next time. */
export type UnreadMessages = { messages: TeamMessage[]; read: number };
export type TeamCoordinator = (request: TeamRequest, lead: TeamContext, signal: AbortSignal) => Promise<Json>;

export function createCoordinator(): TeamCoordinator {
  const waits = createWaitRegistry();
  return async (request, lead, signal) => {
    const { own, host } = lead;
    const { from, id } = request;
    if (request.op === 'wait') return waits.until(from, request, own, [signal, servicesOf(host).budget.halting]);
    if (request.op === 'status') return formatStatus(own, from);
    if (request.op === 'mail')
      return {
        messages: own.mail.slice(request.after).filter(({ to, text }) => to === from && text),
        read: own.mail.length,
      };
    if (request.op === 'sync' || Object.hasOwn(own.replies, id)) return own.replies[id] ?? null;

    const change = decideChange(request, lead);
    await host.record(teamChanged({ id, ...change }));
    waits.recheck(own);
    return change.reply;
  };
}

function decideChange(
  request: TeamRequest & { op: 'enrol' | 'leave' | 'send' | 'task' },
  { own, settings }: TeamContext,
): TeamChange {
  const { from } = request;
  const running = [LEAD, ...own.members.filter(({ outcome }) => !outcome).map(({ name }) => name)];
  switch (request.op) {
    case 'enrol': {
      const freeSlots = settings.helpers - own.members.length;
      if (request.count > freeSlots)
        return {
          reply: `Not started: the run may have ${pluralize(settings.helpers, 'helper')} in all, and has room for ${freeSlots}. Do it yourself.`,
        };
      const names = pickNames(request.name, request.count, own.members);
      const { task, isBackground } = request;
      return {
        reply: names,
        members: names.map((name) => ({ name, parent: from, task: oneLine(task, 200), isBackground })),
      };
    }
    case 'leave':
      return endMembers(request.names, request.outcomes, own);
    case 'send': {
      const others = running.filter((name) => name !== from);
      const to = others.filter((name) => request.to === 'all' || name === request.to);
      if (!to.length)
        return { reply: `Not sent: nobody else at work is called that. At work: ${others.join(', ') || 'nobody'}.` };
      if (own.mail.length >= MAX_MESSAGES)
        return { reply: 'Not sent: the team has sent all the messages that it may.' };
      return { reply: `Sent to ${to.join(', ')}.`, mail: to.map((name) => ({ from, to: name, text: request.text })) };
    }
    case 'task':
      return decideBoardRequest(request, from, own.tasks, running);
  }
}

/** Unused names for new members. A single member gets `stem` or else `stem-2`; several get `stem-1`, `stem-2` and so on. */
function pickNames(stem: string, wanted: number, members: readonly TeamMember[]): string[] {
  // `all` and `work` have a meaning of their own in team_send and team_wait.
  const taken = [LEAD, 'all', 'work', ...members.map(({ name }) => name)];
  const names: string[] = [];
  for (let number = 1; names.length < wanted; number++) {
    const name = wanted === 1 && number === 1 ? stem : `${stem}-${number}`;
    if (!taken.includes(name)) names.push(name);
  }
  return names;
}

/** Mark members as ended, together with their own subagents, and reopen the unfinished tasks of all of them. */
function endMembers(names: string[], outcomes: string[], { members: all, tasks }: Readonly<TeamState>): TeamChange {
  const members: TeamMember[] = [];
  for (const member of all.filter(({ outcome }) => !outcome)) {
    const isOrphan = members.some(({ name }) => name === member.parent);
    const outcome = outcomes[names.indexOf(member.name)] ?? (isOrphan ? 'stopped' : undefined);
    if (outcome) members.push({ ...member, outcome });
  }
  const unfinished = tasks.filter(({ owner, isDone }) => !isDone && members.some(({ name }) => name === owner));
  const text = unfinished.length
    ? `(The harness:) It has ended without marking task ${unfinished.map(({ id }) => id).join(', ')} as done. If its report shows that it is, mark it yourself.`
    : '';
  // The parent gets one message. For a background subagent even an empty one is sent, since it ends the parent's wait.
  const [first] = members;
  const mail = first && (text || first.isBackground) ? [{ from: first.name, to: first.parent, text }] : [];
  return { reply: null, members, tasks: unfinished.map((task) => ({ ...task, owner: undefined })), mail };
}

const formatStatus = ({ members, tasks }: Readonly<TeamState>, from: string): string =>
  [
    `You are ${from}.`,
    ...members.map(({ name, parent, outcome = 'at work', task }) => `${name} (for ${parent}), ${outcome}: ${task}`),
    formatBoard(tasks),
  ].join('\n');
