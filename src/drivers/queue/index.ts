// The driver of `longrein queue`: gives each task of a list a worktree, a run and a branch, and leaves the checkout alone.
import { defineDriver } from '../../core/driver.ts';
import { settings } from '../settings.ts';
import { QUEUE_DRIVER, queueState } from './contract.ts';
import { EVENTS, taskSentBack } from './events.ts';
import { parseTaskMessage } from './find-task.ts';
import { buildTaskReports, formatTaskReports } from './report.ts';
import { initial, type QueueState, reduce } from './state.ts';

export const queue = defineDriver<QueueState, typeof settings>({
  name: QUEUE_DRIVER,
  settings,
  features: ['limits', 'permissions', 'git-guard'],
  messages: 'children',
  locksFolder: false,
  summarizesChildren: true,
  events: EVENTS,
  initial,
  reduce,
  work: async (context) => (await import('./drive.ts')).drive(context),
  route: (run, message) => ({ kind: 'event', event: taskSentBack(parseTaskMessage(queueState(run), message)) }),

  report(own) {
    if (!own.tasks.length) return undefined;
    const tasks = buildTaskReports(own);
    return { label: 'Tasks', text: formatTaskReports(own.id, tasks), value: { base: own.base, tasks } };
  },
});
