// `run` and `resume`: start or resume a run, and stay with it until it ends.

import { findQueuedTask, sendBackToLiveQueue } from '../../runs/queue.ts';
import { findRun } from '../../runs/runs.ts';
import { resumeRun, runnerFor, startRun } from '../../runtime/launch.ts';
import { type Flags, requireMessageForPictures } from '../flags.ts';
import { runInForeground } from '../foreground/run-in-foreground.ts';
import { openAppForNewRun, openAppWithCluster } from '../open-app.ts';
import { printStderr } from '../output.ts';
import { argumentWithStdin, optionalArgumentWithStdin } from '../stdin.ts';

export async function runCommand(taskArgument: string, flags: Flags): Promise<void> {
  const task = await argumentWithStdin(taskArgument);
  const app = await openAppForNewRun(flags);
  await runInForeground(flags, app, (options) => startRun(task, options));
}

export async function resumeCommand(name: string, messageArgument: string | undefined, flags: Flags): Promise<void> {
  const app = await openAppWithCluster();
  let message = await optionalArgumentWithStdin(messageArgument);
  requireMessageForPictures(message, flags);
  const task = await findQueuedTask(app, name);
  const header = task?.queue ?? (await findRun(app, name));
  if (task && message !== undefined) message = `${task.name}: ${message}`;
  const isTaken = message === undefined ? undefined : await sendBackToLiveQueue(app, header, message);
  if (isTaken) {
    printStderr(`The queue is at work, and has the message. To follow it: longrein attach ${header.id}`);
    return;
  }
  // The queue has ended meanwhile, and finds the message in its inbox.
  if (isTaken === false) message = undefined;
  await runInForeground(flags, app, (options) => resumeRun(header, message, options), runnerFor(app, header));
}
