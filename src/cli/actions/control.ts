// `steer`, `allow`, `cancel`, `approve` and `deny`: the commands that reach a run from another process.

import { rootOf } from '../../core/children.ts';
import { findQueuedTask } from '../../runs/queue.ts';
import { allowHosts, answerApproval, cancelRun, findRun, readRun, steerRun } from '../../runs/runs.ts';
import { userName } from '../../runs/user.ts';
import { openAppWithCluster } from '../open-app.ts';
import { printStderr } from '../output.ts';
import { argumentWithStdin } from '../stdin.ts';

export async function steerCommand(name: string, message: string): Promise<void> {
  const app = await openAppWithCluster();
  const header = await findRun(app, name);
  const isLive = await steerRun(app, header, await argumentWithStdin(message));
  printStderr(
    isLive
      ? `Run ${header.id} gets the message at its next step.`
      : `The run gets the message after: longrein resume ${rootOf(header.id)}`,
  );
}

export async function allowCommand(name: string, hosts: string[]): Promise<void> {
  const app = await openAppWithCluster();
  const id = rootOf((await findRun(app, name)).id);
  const isLive = await allowHosts(app, await findRun(app, id), hosts);
  const reach = `can reach ${hosts.join(', ')}`;
  printStderr(isLive ? `Run ${id} ${reach} now.` : `The run ${reach} after: longrein resume ${id}`);
}

export async function cancelCommand(name: string): Promise<void> {
  const app = await openAppWithCluster();
  const header = await findRun(app, name);
  const wasCancelled = await cancelRun(app, header);
  if (!wasCancelled) return printStderr(`Run ${header.id} had already stopped.`);
  // A queue's task that was cancelled goes on only when it is sent back.
  const task = await findQueuedTask(app, header.id);
  printStderr(`Cancelled. To go on: longrein resume ${rootOf(header.id)}${task ? ` "${task.name}: MESSAGE"` : ''}`);
}

export async function answerCommand(
  name: string,
  answer: { isAllowed: boolean; isAlways?: boolean; reason?: string },
): Promise<void> {
  const app = await openAppWithCluster();
  const header = await findRun(app, name);
  const what = await answerApproval(app, header, { ...answer, by: userName() });
  const isLive = await readRun(app, await findRun(app, rootOf(header.id)), (run) => run.isLive);
  const next = isLive ? 'The run goes on.' : `To go on: longrein resume ${rootOf(header.id)}`;
  printStderr(`${answer.isAllowed ? 'Approved' : 'Denied'}: ${what}\n${next}`);
}
