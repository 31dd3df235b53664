// The ways of being there while runs work: the interactive mode, `attach`, `ui` and `acp`.

import { once } from 'node:events';
import { createAppContext } from '../app.ts';
import { isWorthLearningFrom } from '../runs/learning.ts';
import { findRun } from '../runs/runs.ts';
import { tail } from '../runs/tail.ts';
import { UsageError } from '../util/errors.ts';
import { openAppWithCluster } from './app.ts';
import { conclude, learnInBackground, progress } from './drive.ts';
import { type Flags, settingsIn, wholeNumber } from './flags.ts';
import { leaveSoon, print, say } from './output.ts';

const isTerminal = (): boolean => process.stdin.isTTY && process.stdout.isTTY;

export async function chatCommand(name: string | undefined, flags: Flags, isAttaching = false): Promise<void> {
  if (!isTerminal())
    throw new UsageError('The interactive mode needs a terminal. Use "longrein run TASK", or see --help.');
  const app = isAttaching ? await openAppWithCluster() : createAppContext();
  const header = name === undefined ? undefined : await findRun(app, name);
  const { interact } = await import('../tui/app.ts');
  const left = await interact({
    app,
    settings: settingsIn(flags),
    trust: flags.trust,
    header,
    isAttached: isAttaching,
  });
  if (left) say(`To come back: longrein ${isAttaching ? 'attach' : 'chat'} ${left.id}`);
  if (left && !isAttaching && isWorthLearningFrom(left)) learnInBackground(left.id);
  leaveSoon();
}

export async function attachCommand(name: string, flags: Flags): Promise<void> {
  if (isTerminal() && !flags.json) return chatCommand(name, flags, true);
  const app = await openAppWithCluster();
  conclude(await tail(app, await findRun(app, name), progress(flags)), flags);
}

export async function uiCommand(flags: { port: string }): Promise<void> {
  const port = wholeNumber('--port', flags.port);
  if (port > 65_535) throw new UsageError(`--port is ${port}: expected at most 65535.`);
  const { url, close } = await (await import('../inspector/server.ts')).serveInspector(
    await openAppWithCluster(),
    port,
  );
  print(url);
  say('Whoever has this address can read and steer your runs. Ctrl-C ends it.');
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  close();
}

export async function acpCommand(flags: Flags): Promise<void> {
  await (await import('../acp/agent.ts')).serveAcp({ settings: settingsIn(flags), trust: flags.trust }, say);
  leaveSoon();
}
