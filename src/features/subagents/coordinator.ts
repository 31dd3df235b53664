// The lead's side of a team: it decides every request in one step, so a claim is atomic.
import { servicesOf } from '../../core/services.ts';
import type { Json } from '../../util/json.ts';
import { count, oneLine } from '../../util/text.ts';
import { type BoardRequest, boardOf, decideOnBoard } from './board.ts';
import { type Change, changed, LEAD, type Letter, type Member, type TeamContext, type TeamState } from './state.ts';
import { createWaits, type Wait } from './waits.ts';

const MOST_LETTERS = 2000;

export type Ask =
  | { op: 'enrol'; name: string; count: number; task: string; isBackground: boolean }
  | { op: 'leave'; names: string[]; outcomes: string[] }
  | { op: 'send'; to: string; text: string }
  | ({ op: 'task' } & BoardRequest)
  | { op: 'status' }
  | { op: 'mail'; after: number }
  | ({ op: 'wait' } & Wait)
  /** For a helper's parent: bring its worktree up to date, and with `hands`, merge its work too. */
  | { op: 'sync'; hands: boolean };

/** `id` is the same when the request comes again after a crash. */
export type Request = Ask & { from: string; id: string };
export type Mail = { letters: Letter[]; read: number };
export type Office = (request: Request, lead: TeamContext, signal: AbortSignal) => Promise<Json>;

export function createOffice(): Office {
  const waits = createWaits();
  return async (request, lead, signal) => {
    const { own, host } = lead;
    const { from, id } = request;
    if (request.op === 'wait') return waits.until(from, request, own, [signal, servicesOf(host).budget.halting]);
    if (request.op === 'status') return statusOf(own, from);
    if (request.op === 'mail')
      return {
        letters: own.mail.slice(request.after).filter(({ to, text }) => to === from && text),
        read: own.mail.length,
      };
    if (request.op === 'sync' || Object.hasOwn(own.replies, id)) return own.replies[id] ?? null;

    const change = decide(request, lead);
    await host.record(changed({ id, ...change }));
    waits.review(own);
    return change.reply;
  };
}

function decide(
  request: Request & { op: 'enrol' | 'leave' | 'send' | 'task' },
  { own, settings }: TeamContext,
): Change {
  const { from } = request;
  const atWork = [LEAD, ...own.members.flatMap(({ name, outcome }) => (outcome ? [] : name))];
  switch (request.op) {
    case 'enrol': {
      const room = settings.helpers - own.members.length;
      if (request.count > room)
        return {
          reply: `Not started: the run may have ${count(settings.helpers, 'helper')} in all, and has room for ${room}. Do it yourself.`,
        };
      const taken = [LEAD, 'all', 'work', ...own.members.map(({ name }) => name)];
      const candidates = Array.from(
        { length: taken.length + request.count },
        (_, index) => `${request.name}-${index + 1}`,
      );
      const names = [...(request.count > 1 ? [] : [request.name]), ...candidates.slice(request.count > 1 ? 0 : 1)]
        .filter((name) => !taken.includes(name))
        .slice(0, request.count);
      const { task, isBackground } = request;
      return {
        reply: names,
        members: names.map((name) => ({ name, parent: from, task: oneLine(task, 200), isBackground })),
      };
    }
    case 'leave':
      return leaving(request.names, request.outcomes, own);
    case 'send': {
      const others = atWork.filter((name) => name !== from);
      const to = others.filter((name) => request.to === 'all' || name === request.to);
      if (!to.length)
        return { reply: `Not sent: nobody else at work is called that. At work: ${others.join(', ') || 'nobody'}.` };
      if (own.mail.length >= MOST_LETTERS)
        return { reply: 'Not sent: the team has sent all the messages that it may.' };
      return { reply: `Sent to ${to.join(', ')}.`, mail: to.map((name) => ({ from, to: name, text: request.text })) };
    }
    case 'task':
      return decideOnBoard(request, from, own.tasks, atWork);
  }
}

/** Those below them have stopped too, and the tasks of all are open again. */
function leaving(names: string[], outcomes: string[], { members: all, tasks }: Readonly<TeamState>): Change {
  const members: Member[] = [];
  for (const member of all.filter(({ outcome }) => !outcome)) {
    const isOrphan = members.some(({ name }) => name === member.parent);
    const outcome = outcomes[names.indexOf(member.name)] ?? (isOrphan ? 'stopped' : undefined);
    if (outcome) members.push({ ...member, outcome });
  }
  const dropped = tasks.filter(({ owner, isDone }) => !isDone && members.some(({ name }) => name === owner));
  const text = dropped.length
    ? `(The harness:) It has ended without marking task ${dropped.map(({ id }) => id).join(', ')} as done. If its report shows that it is, mark it yourself.`
    : '';
  return {
    reply: null,
    members,
    tasks: dropped.map((task) => ({ ...task, owner: undefined })),
    mail: members
      .slice(0, 1)
      .flatMap(({ name, parent, isBackground }) => (text || isBackground ? { from: name, to: parent, text } : [])),
  };
}

const statusOf = ({ members, tasks }: Readonly<TeamState>, from: string): string =>
  [
    `You are ${from}.`,
    ...members.map(({ name, parent, outcome = 'at work', task }) => `${name} (for ${parent}), ${outcome}: ${task}`),
    boardOf(tasks),
  ].join('\n');
