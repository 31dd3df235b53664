// The waits of team members, and deadlock detection: when every member is waiting, the wait that began last is ended.
import { hasTasksLeft, nextTaskFor } from './board.ts';
import { LEAD, type TeamState } from './state.ts';

export type TeamWait = {
  /** A member's name, a task's number, or `work`. A message ends any wait. */
  for?: string;
  /** The position in the team's mail up to which the member has read. */
  mailRead: number;
  seconds?: number;
  /** The member has given its final answer, and waits only for its subagents. A deadlock ends such a wait last. */
  isEnding?: boolean;
};

export interface WaitRegistry {
  /** Resolves with a sentence for the model that says what ended the wait. */
  until(name: string, wait: TeamWait, team: Readonly<TeamState>, signals: AbortSignal[]): Promise<string>;
  /** End the waits that are now over. Call this after every change to the team. */
  recheck(team: Readonly<TeamState>): void;
}

const DEADLOCK =
  'This wait can never end: everyone else is waiting too, or has finished. Go on by yourself, or finish.';

export function createWaitRegistry(): WaitRegistry {
  const waiting = new Map<string, TeamWait & { end(why: string): void }>();

  function recheck(team: Readonly<TeamState>): void {
    for (const [name, wait] of waiting) {
      const why = reasonToEnd(name, wait, team);
      if (why) wait.end(why);
    }
    const running = team.members.filter(({ outcome }) => !outcome);
    // A member is also blocked while it has a subagent in the foreground.
    const isBlocked = (name: string): boolean =>
      waiting.has(name) || running.some(({ parent, isBackground }) => parent === name && !isBackground);
    if (![LEAD, ...running.map(({ name }) => name)].every(isBlocked)) return;
    const all = [...waiting.values()];
    (all.findLast(({ isEnding }) => !isEnding) ?? all.at(-1))?.end(DEADLOCK);
  }

  function until(name: string, wait: TeamWait, team: Readonly<TeamState>, signals: AbortSignal[]): Promise<string> {
    const finished = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    if (wait.seconds)
      timer = setTimeout(() => waiting.get(name)?.end(`Nothing happened in ${wait.seconds} s.`), wait.seconds * 1000);
    return new Promise<string>((resolve, reject) => {
      for (const signal of signals) {
        signal.throwIfAborted();
        signal.addEventListener('abort', () => reject(signal.reason), { signal: finished.signal });
      }
      function end(why: string): void {
        if (waiting.delete(name)) resolve(why);
      }
      waiting.set(name, { ...wait, end });
      recheck(team);
    }).finally(() => {
      waiting.delete(name);
      clearTimeout(timer);
      finished.abort();
    });
  }
  return { until, recheck };
}

/** Why a member's wait is over, or undefined if it goes on. */
function reasonToEnd(
  name: string,
  { for: target, mailRead }: TeamWait,
  { members, tasks, mail }: Readonly<TeamState>,
): string | undefined {
  const unread = mail.slice(mailRead).find(({ to, text }) => to === name && (text || !target));
  if (unread) return unread.text ? `There is a message from ${unread.from}.` : `${unread.from} has ended.`;
  if (!target) return undefined;
  if (target === 'work') {
    if (nextTaskFor(name, tasks)) return 'A task is ready to be claimed.';
    return tasks.length && !hasTasksLeft(name, tasks) ? 'No task is left for you.' : undefined;
  }
  const member = members.find((each) => each.name === target);
  const task = member ? undefined : tasks[Number(target.replace(/^task ?|^#/i, '')) - 1];
  if (target === name || (task?.owner === name && !task.isDone)) return 'This wait can never end: it is for yourself.';
  if (task) return task.isDone ? `Task ${task.id} is done.${task.note ? ` Note: ${task.note}` : ''}` : undefined;
  if (member) return member.outcome ? `${target} has ended: ${member.outcome}.` : undefined;
  return target === LEAD ? undefined : `There is no member or task "${target}". The tool team lists them.`;
}
