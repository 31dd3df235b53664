// Who waits for what. When all of a team are waiting, nothing more can happen, and the last to begin is told so.
import { nextFor } from './board.ts';
import { LEAD, type TeamState } from './state.ts';

export type Wait = {
  /** A member's name, a task's number, or `work`. A message ends any wait. */
  for?: string;
  mailRead: number;
  seconds?: number;
  /** It has answered, and only waits for its helpers. */
  isEnding?: boolean;
};

export interface Waits {
  /** Says what ended the wait. */
  until(name: string, wait: Wait, team: Readonly<TeamState>, signals: AbortSignal[]): Promise<string>;
  /** To be called after every change to the team. */
  review(team: Readonly<TeamState>): void;
}

const NEVER = 'This wait can never end: everyone else is waiting too, or has finished. Go on by yourself, or finish.';

export function createWaits(): Waits {
  const waiting = new Map<string, Wait & { end(why: string): void }>();

  function review(team: Readonly<TeamState>): void {
    for (const [name, wait] of waiting) {
      const why = endOf(name, wait, team);
      if (why) wait.end(why);
    }
    const atWork = team.members.filter(({ outcome }) => !outcome);
    const isHeld = (name: string): boolean =>
      waiting.has(name) || atWork.some(({ parent, isBackground }) => parent === name && !isBackground);
    if (![LEAD, ...atWork.map(({ name }) => name)].every(isHeld)) return;
    const all = [...waiting.values()];
    (all.findLast(({ isEnding }) => !isEnding) ?? all.at(-1))?.end(NEVER);
  }

  function until(name: string, wait: Wait, team: Readonly<TeamState>, signals: AbortSignal[]): Promise<string> {
    const over = new AbortController();
    const timer =
      wait.seconds &&
      setTimeout(() => waiting.get(name)?.end(`Nothing happened in ${wait.seconds} s.`), wait.seconds * 1000);
    return new Promise<string>((resolve, reject) => {
      for (const signal of signals) {
        signal.throwIfAborted();
        signal.addEventListener('abort', () => reject(signal.reason), { signal: over.signal });
      }
      waiting.set(name, { ...wait, end: (why) => waiting.delete(name) && resolve(why) });
      review(team);
    }).finally(() => {
      waiting.delete(name);
      clearTimeout(timer);
      over.abort();
    });
  }
  return { until, review };
}

function endOf(
  name: string,
  { for: what, mailRead }: Wait,
  { members, tasks, mail }: Readonly<TeamState>,
): string | undefined {
  const letter = mail.slice(mailRead).find(({ to, text }) => to === name && (text || !what));
  if (letter) return letter.text ? `There is a message from ${letter.from}.` : `${letter.from} has ended.`;
  if (!what) return undefined;
  if (what === 'work') {
    const isAnyLeft = tasks.some(({ isDone, owner = name }) => !isDone && owner === name);
    return nextFor(name, tasks)
      ? 'A task is ready to be claimed.'
      : tasks.length && !isAnyLeft
        ? 'No task is left for you.'
        : undefined;
  }
  const member = members.find((each) => each.name === what);
  const task = member ? undefined : tasks[Number(what.replace(/^task ?|^#/i, '')) - 1];
  if (what === name || (task?.owner === name && !task.isDone)) return 'This wait can never end: it is for yourself.';
  if (task) return task.isDone ? `Task ${task.id} is done.${task.note ? ` Note: ${task.note}` : ''}` : undefined;
  if (member) return member.outcome && `${what} has ended: ${member.outcome}.`;
  return what === LEAD ? undefined : `There is no member or task "${what}". The tool team lists them.`;
}
