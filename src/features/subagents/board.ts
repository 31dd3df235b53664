// The team's task board. A task can depend only on tasks that were added before it, so there are no cycles.
import type { BoardTask, TeamChange } from './state.ts';

const MAX_TASKS = 200;

export type BoardRequest = {
  action: 'add' | 'claim' | 'done' | 'hand_over';
  task?: number;
  title?: string;
  after?: number[];
  to?: string;
  note?: string;
};

/** The unfinished tasks that a task depends on. Task ids count from 1. */
const blockersOf = ({ after }: BoardTask, tasks: readonly BoardTask[]): number[] =>
  after.filter((id) => !tasks[id - 1]?.isDone);

/** The task that a member should take next: a ready one that is assigned to it, or else a ready one with no owner. */
export function nextTaskFor(name: string, tasks: readonly BoardTask[]): BoardTask | undefined {
  const ready = tasks.filter((task) => !task.isDone && !blockersOf(task, tasks).length);
  return ready.find(({ owner }) => owner === name) ?? ready.find(({ owner }) => !owner);
}

/** Whether an unfinished task is assigned to the member or has no owner. It may still be blocked. */
export const hasTasksLeft = (name: string, tasks: readonly BoardTask[]): boolean =>
  tasks.some(({ isDone, owner }) => !isDone && (owner === undefined || owner === name));

function formatTask(task: BoardTask, tasks: readonly BoardTask[]): string {
  const { id, title, owner, isDone, note } = task;
  const blockers = blockersOf(task, tasks);
  const labels: string[] = [];
  if (isDone) labels.push('done');
  else if (!owner) labels.push('open');
  if (owner) labels.push(owner);
  if (blockers.length) labels.push(`waits for ${blockers.join(', ')}`);
  return `Task ${id} (${labels.join(', ')}): ${title}${note ? ` Note: ${note}` : ''}`;
}

export const formatBoard = (tasks: readonly BoardTask[]): string =>
  tasks.map((task) => formatTask(task, tasks)).join('\n') || 'The board is empty.';

/** Work out the change that a request makes, without applying it. `from` is the member that asks. */
export function decideBoardRequest(
  request: BoardRequest,
  from: string,
  tasks: readonly BoardTask[],
  running: string[],
): TeamChange {
  const { action, task: id, title, after = [], to, note } = request;
  const refuse = (why: string): TeamChange => ({ reply: `Refused: ${why}` });
  const assign = (task: BoardTask, reply: string): TeamChange => ({
    reply,
    tasks: [task],
    mail: to && to !== from ? [{ from, to, text: `This is yours now. ${formatTask(task, tasks)}` }] : [],
  });
  if (to && !running.includes(to))
    return refuse(`${to} is not at work. Start it first, or leave "to" out. At work: ${running.join(', ')}.`);
  const unknownId = [...after, ...(id ? [id] : [])].find((each) => !tasks[each - 1]);
  if (unknownId) return refuse(`there is no task ${unknownId}.`);

  if (action === 'add') {
    if (!title) return refuse('a task needs a title.');
    if (tasks.length >= MAX_TASKS) return refuse('the board is full.');
    return assign({ id: tasks.length + 1, title, after, owner: to }, `Added as task ${tasks.length + 1}.`);
  }

  const task = id ? tasks[id - 1] : nextTaskFor(from, tasks);
  if (!task) {
    return refuse(
      hasTasksLeft(from, tasks)
        ? 'no task is ready yet. team_wait {"for": "work"} waits for one.'
        : 'no task is left for you.',
    );
  }
  const { owner, isDone } = task;
  if (isDone) return refuse(`task ${task.id} is done already.`);
  if (owner && owner !== from) return refuse(`${owner} has task ${task.id}.`);
  if (action !== 'claim' && !id && !owner) return refuse('say which task.');
  if (action === 'hand_over')
    return assign({ ...task, owner: to, note }, `Task ${task.id} is ${to ? `with ${to}` : 'open'} now.`);

  const blockers = blockersOf(task, tasks);
  if (blockers.length) return refuse(`task ${task.id} waits for task ${blockers.join(', ')}.`);
  const claimed = { ...task, owner: from };
  if (action === 'done') return { reply: `Task ${task.id} is done.`, tasks: [{ ...claimed, isDone: true, note }] };
  const prerequisites = task.after.flatMap((each) => tasks[each - 1] ?? []).map((each) => formatTask(each, tasks));
  return { reply: [`Yours: ${formatTask(claimed, tasks)}`, ...prerequisites].join('\n'), tasks: [claimed] };
}
