// Finds the task that the user means: by its name, a part of that, its branch or its run.
import { UsageError } from '../../util/errors.ts';
import { clip, formatList } from '../../util/text.ts';
import { slugOf } from './names.ts';
import type { QueueState, TaskRecord } from './state.ts';

/** The tasks that `given` names exactly, or else those whose names have its words. */
export function matchTasks({ tasks }: Readonly<QueueState>, given: string): TaskRecord[] {
  const slug = slugOf(given);
  const exact = tasks.find(
    ({ name, saved, attempt }) => [saved?.branch, attempt?.run].includes(given) || name === slug,
  );
  if (exact) return [exact];
  return slug ? tasks.filter(({ name, title }) => `-${name}-`.includes(`-${slug}-`) || slugOf(title) === slug) : [];
}

const namesOf = (tasks: TaskRecord[]): string =>
  formatList(
    tasks.map(({ name }) => name),
    8,
  );

export function requireTask(own: Readonly<QueueState>, given: string): TaskRecord {
  const [task, ...others] = matchTasks(own, given);
  if (task && !others.length) return task;
  if (task) throw new UsageError(`"${clip(given, 60)}" fits ${namesOf([task, ...others])}. Give the whole name.`);
  throw new UsageError(`The queue has no task "${clip(given, 60)}". It has ${namesOf(own.tasks)}.`);
}

/** Reads "TASK: MESSAGE". The name may be left out of a queue of one task. */
export function parseTaskMessage(own: Readonly<QueueState>, message: string): { name: string; text: string } {
  const [, given, text] = /^\s*([^:\n]{1,200}):\s*(\S.*)$/s.exec(message) ?? [];
  const [only, ...others] = own.tasks;
  const isNamed = given && text && matchTasks(own, given.trim()).length > 0;
  if (isNamed) return { name: requireTask(own, given.trim()).name, text };
  if (only && !others.length) return { name: only.name, text: message };
  const likely = own.tasks.find(({ status }) => status !== 'done') ?? only;
  throw new UsageError(
    `Begin the message with the task that it is for, as in "${likely?.name}: MESSAGE". The queue has ${namesOf(own.tasks)}. ` +
      `For all the tasks that are still to work: longrein steer ${own.id} MESSAGE`,
  );
}
