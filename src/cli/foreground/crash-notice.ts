// A killed process cannot send its run's notification, so a small shell waits beside it and then starts a process that
// does.

import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { createAppContext } from '../../app.ts';
import type { RunState } from '../../core/state.ts';
import { findRun, readRun } from '../../runs/runs.ts';
import { settingsOf } from '../../settings/settings.ts';
import { notify } from '../../telemetry/notify.ts';
import { buildReport } from '../../views/report.ts';
import { printStderr } from '../output.ts';

/** The hidden command that sends the notification. */
export const NOTIFY_CRASH_COMMAND = 'notify-crash';

/**
 * The shell's stdin ends without a line only if this process dies. Returns a function that sends the line, which ends
 * the watch.
 */
export function watchForCrash({ id, settings }: Readonly<RunState>): (() => void) | undefined {
  if (!settings.notifyCommand && !settings.notifyUrl) return undefined;
  const command = [process.execPath, process.argv[1] ?? '', NOTIFY_CRASH_COMMAND, id];
  const shell = spawn('/bin/sh', ['-c', 'read -r line || exec "$@"', 'sh', ...command], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  shell.on('error', () => {}).stdin.on('error', () => {});
  shell.unref();
  (shell.stdin as Socket).unref();
  return () => {
    shell.stdin.end('\n');
  };
}

/** If the process died after the run's outcome was stored, the notification reports that outcome instead of a crash. */
export async function notifyCrashCommand(name: string): Promise<void> {
  const app = createAppContext();
  const stopped = await readRun(app, await findRun(app, name), async ({ state, features, isLive, total }) =>
    isLive ? undefined : { report: buildReport(state, features, false, await total()), settings: state.settings },
  );
  if (!stopped || stopped.report.outcome === 'interrupted') return;
  const warnings = await notify(stopped.report, settingsOf(stopped), app);
  warnings.forEach(printStderr);
}
