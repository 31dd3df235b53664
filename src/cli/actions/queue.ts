// `queue` and `queue add`: read a list of tasks, and start a run with the queue driver or add to one.

import { suggestTestCommand } from '../../checks/definition/suggest-command.ts';
import { notice } from '../../core/events.ts';
import { agentOf } from '../../drivers/acp/contract.ts';
import { QUEUE_DRIVER } from '../../drivers/queue/contract.ts';
import { queueListed } from '../../drivers/queue/events.ts';
import { matchTasks, requireTask } from '../../drivers/queue/find-task.ts';
import {
  arrangeTasks,
  type ListOptions,
  type LocatedTask,
  MAX_LIST_BYTES,
  parseTaskList,
} from '../../drivers/queue/list/read.ts';
import { taskBranchOf } from '../../drivers/queue/names.ts';
import { readDataText, readText } from '../../formats/user-files.ts';
import { addTasks, readQueue } from '../../runs/queue.ts';
import { findRun } from '../../runs/runs.ts';
import type { AppContext, DriverInput } from '../../runtime/contracts.ts';
import { startRun } from '../../runtime/launch.ts';
import { createModelOpener } from '../../runtime/models.ts';
import { checkUserText } from '../../runtime/plan.ts';
import { findQueueBase } from '../../runtime/workspace/worktree.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { formatList, oneLine, pluralize } from '../../util/text.ts';
import type { Flags } from '../flags.ts';
import { runInForeground } from '../foreground/run-in-foreground.ts';
import { openAppForNewRun, openAppWithCluster } from '../open-app.ts';
import { print, printRows, printStderr } from '../output.ts';
import { argumentOrStdin } from '../stdin.ts';

const QUEUE_DEFAULTS = { maxTime: '24h' };

async function readList(file: string, options: ListOptions): Promise<LocatedTask[]> {
  if (file === '-') return parseTaskList(await argumentOrStdin(file), 'stdin', options);
  const read = /\.(?:ya?ml|(?:nd)?jsonl?)$/i.test(file) ? readDataText : readText;
  return parseTaskList(read(file, MAX_LIST_BYTES), file, options);
}

export async function queueCommand(file: string, flags: Flags): Promise<void> {
  const app = await openAppForNewRun(flags);
  const tasks = await readList(file, { mask: app.masker.evident });
  const { base, hasUncommitted } = await findQueueBase(app);
  if (flags.dryRun) return printTasks(tasks, flags);

  const events = [queueListed({ base, tasks })];
  if (hasUncommitted) events.push(notice('The tasks start from HEAD, without your uncommitted changes.'));
  const input: DriverInput = {
    name: QUEUE_DRIVER,
    events,
    needsRepository: true,
    defaults: QUEUE_DEFAULTS,
    limits: () => ({ worktree: undefined }),
    async prepare(settings) {
      if (settings.permission === 'read-only')
        throw new UsageError('A queue makes commits. Choose another --permission.');
      if (!flags.cluster && !agentOf(settings)) await checkModels(tasks, settings, app);
      const unchecked = settings.verify ? 0 : tasks.filter((task) => !task.settings.verify).length;
      if (unchecked) events.push(notice(uncheckedNotice(unchecked, suggestTestCommand(app.folder))));
    },
  };
  const title = `The tasks of ${file === '-' ? 'a list on stdin' : file}`;
  await runInForeground(flags, app, (options) => startRun(title, options, input));
}

const uncheckedNotice = (count: number, suggestion = 'CMD'): string =>
  `Without a check, nothing can prove the work of ${pluralize(count, 'task')}. To give one: --verify "${suggestion}"`;

function printTasks(tasks: LocatedTask[], flags: Flags): void {
  const rows = tasks.map(({ at: _, ...task }) => task);
  const toCells = ({ name, title, after, settings }: (typeof rows)[number]): string[] => [
    name,
    oneLine(title, 60),
    [
      after.length && `after ${formatList(after, 5)}`,
      settings.verify && `check: ${oneLine(String(settings.verify), 60)}`,
      settings.model,
    ]
      .filter(Boolean)
      .join(', '),
  ];
  printRows(rows, flags, toCells, '');
}

/** A model without a key, or a limit on cost without prices, must not wait for its task's turn to be found. */
async function checkModels(tasks: LocatedTask[], settings: RunSettings, app: AppContext): Promise<void> {
  const checked = new Set<string>();
  for (const { at, settings: own } of tasks) {
    const { model = settings.model ?? '', taskCost = settings.taskCost } = own as RunSettings;
    const key = `${model} ${Boolean(taskCost)}`;
    if (checked.has(key)) continue;
    checked.add(key);
    try {
      const open = await createModelOpener({ ...settings, maxCost: taskCost ?? settings.maxCost }, app, undefined);
      if (model !== settings.model) await open(model);
    } catch (error) {
      throw own.model || own.taskCost ? new UsageError(`${at()}: ${messageOf(error)}`) : error;
    }
  }
}

export async function queueAddCommand(
  run: string,
  given: string,
  { name, after = [], verify, model }: { name?: string; after?: string[]; verify?: string; model?: string },
): Promise<void> {
  const app = await openAppWithCluster();
  const header = await findRun(app, run);
  const queue = await readQueue(app, header);
  const options: ListOptions = {
    mask: app.masker.evident,
    findEarlier: (word) => (matchTasks(queue, word).length ? requireTask(queue, word).name : undefined),
  };
  const earlier = after.map((word) => requireTask(queue, word).name);
  const settings = { ...(verify && { verify }), ...(model && { model }) };

  let tasks: LocatedTask[];
  if (given === '-') {
    if (name) throw new UsageError('--name is for one task. In a list, give each task its own.');
    tasks = await readList(given, options);
  } else {
    checkUserText('task', given);
    const text = given.trim();
    tasks = arrangeTasks(
      [{ at: () => 'The task', name, title: text.split('\n', 1)[0] ?? '', text, after: [], settings }],
      options,
    );
  }
  const twin = tasks.find((task) =>
    queue.tasks.some((other) => other.name === task.name && (name || other.text === task.text)),
  );
  if (twin)
    throw new UsageError(
      `The queue has a task ${twin.name} already. To send it back: longrein resume ${header.id} "${twin.name}: MESSAGE"`,
    );

  const added = tasks.map((task) => ({
    ...task,
    after: [...earlier, ...task.after],
    settings: { ...settings, ...task.settings },
  }));
  const names = await addTasks(app, header, added);
  if (names) for (const each of names) print(taskBranchOf(header.id, each));
  printStderr(
    names
      ? `Added ${pluralize(names.length, 'task')} to the queue ${header.id}.`
      : `The queue is not at work. It takes ${pluralize(tasks.length, 'task')} more after: longrein resume ${header.id}`,
  );
}
