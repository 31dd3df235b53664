// The team's board of tasks. A task can only come after earlier ones, so there are no cycles.
import type { Change, Task } from './state.ts';

const MOST_TASKS = 200;

export type BoardRequest = {
  action: 'add' | 'claim' | 'done' | 'hand_over';
  task?: number;
  title?: string;
  after?: number[];
  to?: string;
  note?: string;
};

const blockersOf = ({ after }: Task, tasks: readonly Task[]): number[] => after.filter((id) => !tasks[id - 1]?.isDone);

/** First one that has been given to them, and then any that is free. */
export function nextFor(name: string, tasks: readonly Task[]): Task | undefined {
  const ready = tasks.filter((task) => !task.isDone && !blockersOf(task, tasks).length);
  return ready.find(({ owner }) => owner === name) ?? ready.find(({ owner }) => !owner);
}

function lineOf(task: Task, tasks: readonly Task[]): string {
  const { id, title, owner, isDone, note } = task;
  const blockers = blockersOf(task, tasks);
  const standing = [isDone ? 'done' : !owner && 'open', owner, blockers.length && `waits for ${blockers.join(', ')}`];
  return `Task ${id} (${standing.filter(Boolean).join(', ')}): ${title}${note ? ` Note: ${note}` : ''}`;
}

export const boardOf = (tasks: readonly Task[]): string =>
  tasks.map((task) => lineOf(task, tasks)).join('\n') || 'The board is empty.';

export function decideOnBoard(request: BoardRequest, from: string, tasks: readonly Task[], atWork: string[]): Change {
  const { action, task: id, title, after = [], to, note } = request;
  const refuse = (why: string): Change => ({ reply: `Refused: ${why}` });
  const give = (task: Task, reply: string): Change => ({
    reply,
    tasks: [task],
    mail: to && to !== from ? [{ from, to, text: `This is yours now. ${lineOf(task, tasks)}` }] : [],
  });
  if (to && !atWork.includes(to))
    return refuse(`${to} is not at work. Start it first, or leave "to" out. At work: ${atWork.join(', ')}.`);
  const unknown = [...after, ...(id ? [id] : [])].find((each) => !tasks[each - 1]);
  if (unknown) return refuse(`there is no task ${unknown}.`);

  if (action === 'add') {
    if (!title) return refuse('a task needs a title.');
    if (tasks.length >= MOST_TASKS) return refuse('the board is full.');
    return give({ id: tasks.length + 1, title, after, owner: to }, `Added as task ${tasks.length + 1}.`);
  }

  const task = id ? tasks[id - 1] : nextFor(from, tasks);
  if (!task) {
    const isAnyLeft = tasks.some(({ isDone, owner = from }) => !isDone && owner === from);
    return refuse(
      isAnyLeft ? 'no task is ready yet. team_wait {"for": "work"} waits for one.' : 'no task is left for you.',
    );
  }
  const { owner, isDone } = task;
  if (isDone) return refuse(`task ${task.id} is done already.`);
  if (owner && owner !== from) return refuse(`${owner} has task ${task.id}.`);
  if (action !== 'claim' && !id && !owner) return refuse('say which task.');
  if (action === 'hand_over')
    return give({ ...task, owner: to, note }, `Task ${task.id} is ${to ? `with ${to}` : 'open'} now.`);

  const blockers = blockersOf(task, tasks);
  if (blockers.length) return refuse(`task ${task.id} waits for task ${blockers.join(', ')}.`);
  const mine = { ...task, owner: from };
  if (action === 'done') return { reply: `Task ${task.id} is done.`, tasks: [{ ...mine, isDone: true, note }] };
  const before = task.after.flatMap((each) => tasks[each - 1] ?? []).map((each) => lineOf(each, tasks));
  return { reply: [`Yours: ${lineOf(mine, tasks)}`, ...before].join('\n'), tasks: [mine] };
}
