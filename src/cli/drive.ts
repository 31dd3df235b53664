// `run` and `resume`: drive a run in this process, show its progress, and exit with its outcome.

import { spawn } from 'node:child_process';
import { summarizesChildren } from '../core/driver.ts';
import type { RunOutcome } from '../core/events.ts';
import { isWorthLearningFrom } from '../runs/learning.ts';
import { findRun } from '../runs/runs.ts';
import type { RunResult } from '../runs/tail.ts';
import type { AppContext, RunListener } from '../runtime/contracts.ts';
import { resumeRun, runnerFor, startRun } from '../runtime/launch.ts';
import { localRunner } from '../runtime/local-runner.ts';
import { MAX_TASK_CHARS } from '../runtime/plan.ts';
import { type Launch, withTelemetry } from '../telemetry/index.ts';
import { UsageError } from '../util/errors.ts';
import { reportOf, reportText } from '../views/report.ts';
import { liveTimeline } from '../views/timeline.ts';
import { openAppForNewRun, openAppWithCluster } from './app.ts';
import { confirm } from './confirm.ts';
import { watchForCrash } from './crash-notice.ts';
import { isAtTerminal, withDownloads } from './download.ts';
import { type Flags, settingsIn } from './flags.ts';
import { leaveSoon, print, printJson, say } from './output.ts';
import { reportStartup } from './startup.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** A terminal and a wrapper such as npm may both pass one Ctrl-C on. */
const SAME_KEYPRESS_MS = 500;

export async function runCommand(task: string, flags: Flags): Promise<void> {
  const text = task === '-' ? await readStdin() : task;
  await follow(flags, await openAppForNewRun(flags), (options) => startRun(text, options));
}

export async function resumeCommand(name: string, message: string | undefined, flags: Flags): Promise<void> {
  const app = await openAppWithCluster();
  const header = await findRun(app, name);
  await follow(flags, app, (options) => resumeRun(header, message, options), runnerFor(app, header));
}

/** A new run goes to the cluster if `app` is connected to one. */
export async function follow(
  flags: Flags,
  app: AppContext,
  launch: Launch,
  runner = app.cluster ?? localRunner,
): Promise<void> {
  let run: Awaited<ReturnType<typeof withTelemetry>> | undefined;
  let hasBegun = false;
  let interruption: { ending: RunOutcome; at: number } | undefined;
  let callOffCrashNotice: (() => void) | undefined;
  const writesToTerminal = process.stdout.isTTY || process.stderr.isTTY;
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      // As under nohup: the terminal that has closed is not one that the run needs.
      if (signal === 'SIGHUP' && !writesToTerminal) return;
      callOffCrashNotice?.();
      // Leaving at once is as safe as a crash, which is to say safe.
      if (!hasBegun || (interruption && performance.now() - interruption.at > SAME_KEYPRESS_MS)) process.exit(130);
      interruption ??= {
        at: performance.now(),
        ending: { outcome: 'interrupted', cause: 'signal', reason: `Stopped by ${signal}.` },
      };
      run?.stop(interruption.ending);
    });
  }

  const show = progress(flags);
  const startup = flags.detached ? reportStartup() : undefined;
  const listener: RunListener = (event, state, features) => {
    if (!hasBegun && runner.isLocal) callOffCrashNotice = watchForCrash(state);
    hasBegun = true;
    show(event, state, features);
    startup?.hear(event, state);
  };
  const options = {
    app,
    settings: settingsIn(flags),
    listener,
    trust: flags.trust,
    runner,
    confirm: isAtTerminal() ? confirm : undefined,
  };
  run = await withDownloads(() => withTelemetry(launch, options, say));
  startup?.launched(run.header, runner.isLocal);
  if (interruption) run.stop(interruption.ending);

  const state = await run.finished;
  startup?.finished(state);
  conclude({ state, features: run.features }, flags);
  if (hasBegun && isWorthLearningFrom(state)) learnInBackground(state.id);
  await run.told;
  callOffCrashNotice?.();
  leaveSoon();
}

export function conclude({ state, features }: RunResult, { json }: Flags): void {
  const tally = summarizesChildren(features, state);
  const isAnswered = state.ending?.outcome === 'done' || (tally && state.ending?.outcome === 'failed' && state.answer);
  if (!json && isAnswered) print(state.answer ?? '');
  if (json && tally) {
    const { id, outcome, findings } = reportOf(state, features);
    printJson({ type: `${state.driver}/report`, id, outcome, ...(findings[state.driver] as object) });
  }
  say(`\n${reportText(state, features)}`);
  process.exitCode = exitCodeOf(state.ending);
}

/** In a process of its own, so that neither the answer nor the exit waits for it. Its one request has a deadline. */
export function learnInBackground(run: string): void {
  say('Lessons are being drawn from the run in the background. --lessons 0 turns that off.');
  spawn(process.execPath, [process.argv[1] ?? '', 'memory', 'learn', run], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}

export function progress({ json }: Flags): RunListener {
  if (json) return (event, { terms }) => terms || printJson(event);
  const lineFor = liveTimeline();
  return (event, state, features) => {
    const line = lineFor(event, state, features);
    if (line) say(line);
  };
}

function exitCodeOf(ending: RunOutcome | undefined): number {
  if (ending?.cause === 'settings' || ending?.cause === 'busy') return 2;
  return { done: 0, failed: 1, paused: 3, interrupted: 130 }[ending?.outcome ?? 'failed'];
}

export async function readStdin(): Promise<string> {
  if (process.stdin.isTTY) say('Type the task, and end it with Ctrl-D.');
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_TASK_CHARS)
      throw new UsageError('The task is longer than 4 MB. Put the bulk in a file, and name that.');
  }
  return new TextDecoder().decode(Buffer.concat(chunks)).replaceAll('\r\n', '\n').trimEnd();
}
