// What every command that drives a run shares: it launches the run, prints its progress, stops it on a signal, and
// prints its result.

import type { RunOutcome } from '../../core/events.ts';
import { isWorthLearningFrom } from '../../runs/learning.ts';
import type { AppContext, RunListener } from '../../runtime/contracts.ts';
import { localRunner } from '../../runtime/local-runner.ts';
import { type Launch, withTelemetry } from '../../telemetry/index.ts';
import { withModelDownloads } from '../actions/download.ts';
import { type Flags, launchOptionsFromFlags } from '../flags.ts';
import { isAtTerminal } from '../input.ts';
import { exitSoon, printStderr } from '../output.ts';
import { askApproval } from './ask-approval.ts';
import { watchForCrash } from './crash-notice.ts';
import { learnInBackground } from './learn-in-background.ts';
import { createProgressPrinter, printResult } from './print-run.ts';
import { createStartupReporter } from './report-startup.ts';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** A terminal and a wrapper such as npm may both pass one Ctrl-C on. Signals this close together count as one. */
const SAME_KEYPRESS_MS = 500;

/** `launch` calls `startRun`, `resumeRun` or `forkRun`. A new run goes to the cluster if `app` is connected to one. */
export async function runInForeground(
  flags: Flags,
  app: AppContext,
  launch: Launch,
  runner = app.cluster ?? localRunner,
): Promise<void> {
  let run: Awaited<ReturnType<typeof withTelemetry>> | undefined;
  let hasBegun = false;
  let interruption: { ending: RunOutcome; at: number } | undefined;
  let stopCrashWatch: (() => void) | undefined;
  const writesToTerminal = process.stdout.isTTY || process.stderr.isTTY;
  for (const signal of STOP_SIGNALS) {
    process.on(signal, () => {
      // A run that writes to no terminal outlives the one that it was started from, as under nohup.
      if (signal === 'SIGHUP' && !writesToTerminal) return;
      stopCrashWatch?.();
      const isSecondSignal = interruption !== undefined && performance.now() - interruption.at > SAME_KEYPRESS_MS;
      // Exiting at once is safe: the run can be resumed, as after a crash.
      if (!hasBegun || isSecondSignal) process.exit(130);
      interruption ??= {
        at: performance.now(),
        ending: { outcome: 'interrupted', cause: 'signal', reason: `Stopped by ${signal}.` },
      };
      run?.stop(interruption.ending);
    });
  }

  const printProgress = createProgressPrinter(flags);
  const startup = flags.detached ? createStartupReporter() : undefined;
  const listener: RunListener = (event, state, features) => {
    if (!hasBegun && runner.isLocal) stopCrashWatch = watchForCrash(state);
    hasBegun = true;
    printProgress(event, state, features);
    startup?.onEvent(event, state);
  };
  const options = {
    app,
    ...launchOptionsFromFlags(flags),
    listener,
    runner,
    confirm: isAtTerminal() ? askApproval : undefined,
  };
  run = await withModelDownloads(() => withTelemetry(launch, options, printStderr));
  startup?.onLaunched(run.header, runner.isLocal);
  if (interruption) run.stop(interruption.ending);

  const state = await run.finished;
  startup?.onFinished(state);
  printResult({ state, features: run.features }, flags);
  if (hasBegun && isWorthLearningFrom(state)) learnInBackground(state.id);
  await run.flushed;
  stopCrashWatch?.();
  exitSoon();
}
