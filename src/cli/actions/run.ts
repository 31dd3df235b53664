// `run` and `resume`: start or resume a run, and stay with it until it ends.

import { findRun } from '../../runs/runs.ts';
import { resumeRun, runnerFor, startRun } from '../../runtime/launch.ts';
import { type Flags, requireMessageForPictures } from '../flags.ts';
import { runInForeground } from '../foreground/run-in-foreground.ts';
import { openAppForNewRun, openAppWithCluster } from '../open-app.ts';
import { argumentWithStdin, optionalArgumentWithStdin } from '../stdin.ts';

export async function runCommand(taskArgument: string, flags: Flags): Promise<void> {
  const task = await argumentWithStdin(taskArgument);
  const app = await openAppForNewRun(flags);
  await runInForeground(flags, app, (options) => startRun(task, options));
}

export async function resumeCommand(name: string, messageArgument: string | undefined, flags: Flags): Promise<void> {
  const app = await openAppWithCluster();
  const header = await findRun(app, name);
  const message = await optionalArgumentWithStdin(messageArgument);
  requireMessageForPictures(message, flags);
  await runInForeground(flags, app, (options) => resumeRun(header, message, options), runnerFor(app, header));
}
