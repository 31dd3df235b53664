// `chat`, `attach`, `ui` and `acp`: the front ends through which a user follows and steers runs.

import { once } from 'node:events';
import { createAppContext } from '../../app.ts';
import { isWorthLearningFrom } from '../../runs/learning.ts';
import { findRun } from '../../runs/runs.ts';
import { tailRun } from '../../runs/tail.ts';
import { UsageError } from '../../util/errors.ts';
import { type Flags, launchOptionsFromFlags, parseWholeNumber, settingsFromFlags } from '../flags.ts';
import { learnInBackground } from '../foreground/learn-in-background.ts';
import { createProgressPrinter, printResult } from '../foreground/print-run.ts';
import { openAppWithCluster } from '../open-app.ts';
import { exitSoon, print, printStderr } from '../output.ts';

const isInteractive = (): boolean => process.stdin.isTTY && process.stdout.isTTY;

export async function chatCommand(name: string | undefined, flags: Flags, isAttaching = false): Promise<void> {
  if (!isInteractive())
    throw new UsageError('The interactive mode needs a terminal. Use "longrein run TASK", or see --help.');
  const app = isAttaching ? await openAppWithCluster() : createAppContext();
  const header = name === undefined ? undefined : await findRun(app, name);
  const { runInteractive } = await import('../../tui/app.ts');
  const lastRun = await runInteractive({
    app,
    ...launchOptionsFromFlags(flags),
    header,
    isAttached: isAttaching,
  });
  if (lastRun) printStderr(`To come back: longrein ${isAttaching ? 'attach' : 'chat'} ${lastRun.id}`);
  if (lastRun && !isAttaching && isWorthLearningFrom(lastRun)) learnInBackground(lastRun.id);
  exitSoon();
}

export async function attachCommand(name: string, flags: Flags): Promise<void> {
  if (isInteractive() && !flags.json) return chatCommand(name, flags, true);
  const app = await openAppWithCluster();
  const header = await findRun(app, name);
  const result = await tailRun(app, header, createProgressPrinter(flags));
  printResult(result, flags);
}

export async function uiCommand(flags: { port: string }): Promise<void> {
  const port = parseWholeNumber('--port', flags.port);
  if (port > 65_535) throw new UsageError(`--port is ${port}: expected at most 65535.`);
  const { serveInspector } = await import('../../inspector/server.ts');
  const { url, close } = await serveInspector(await openAppWithCluster(), port);
  print(url);
  printStderr('Whoever has this address can read and steer your runs. Ctrl-C ends it.');
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  close();
}

export async function acpCommand(flags: Flags): Promise<void> {
  const { serveAcp } = await import('../../acp/agent.ts');
  await serveAcp({ settings: settingsFromFlags(flags), trust: flags.trust }, printStderr);
  exitSoon();
}
