// A process that is killed cannot send its run's notice, so a small shell waits beside it and has another process do that.

import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { createAppContext } from '../app.ts';
import type { RunState } from '../core/state.ts';
import { findRun, readRun } from '../runs/runs.ts';
import { settingsOf } from '../settings/settings.ts';
import { notify } from '../telemetry/notify.ts';
import { reportOf } from '../views/report.ts';
import { say } from './output.ts';

/** The hidden command that sends it. */
export const NOTIFY_CRASH = 'notify-crash';

/** The shell's input ends without a line only if this process dies. Returns what calls that off. */
export function watchForCrash({ id, settings }: Readonly<RunState>): (() => void) | undefined {
  if (!settings.notifyCommand && !settings.notifyUrl) return undefined;
  const command = [process.execPath, process.argv[1] ?? '', NOTIFY_CRASH, id];
  const shell = spawn('/bin/sh', ['-c', 'read -r line || exec "$@"', 'sh', ...command], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  shell.on('error', () => {}).stdin.on('error', () => {});
  shell.unref();
  (shell.stdin as Socket).unref();
  return () => void shell.stdin.end('\n');
}

/** If the process died after the run's end was stored, it is that end that is told. */
export async function notifyCrashCommand(name: string): Promise<void> {
  const app = createAppContext();
  const news = await readRun(app, await findRun(app, name), async ({ state, features, isLive, total }) =>
    isLive ? undefined : { report: reportOf(state, features, false, await total()), settings: state.settings },
  );
  if (news && news.report.outcome !== 'interrupted') (await notify(news.report, settingsOf(news), app)).forEach(say);
}
