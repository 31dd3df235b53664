// Adds tracing and notifications to a run, however it is started.

import type { LaunchOptions, RunHandle } from '../runtime/contracts.ts';
import { settingsOf } from '../settings/settings.ts';
import { buildReport, type Report } from '../views/report.ts';
import { notify } from './notify.ts';
import { createTracer } from './traces.ts';

/** A run on a cluster continues by itself after it stops for one of these causes, so nobody is notified. */
const TRANSIENT_CAUSES = ['drain', 'busy'];

export type Launch = (options: LaunchOptions) => Promise<RunHandle>;

/** `flushed` settles once the last notification and spans have been sent, and never rejects. */
export async function withTelemetry(
  launch: Launch,
  options: LaunchOptions,
  warn: (text: string) => void,
): Promise<RunHandle & { flushed: Promise<unknown> }> {
  const { app, listener, confirm } = options;
  const tracer = createTracer(app, warn);
  let sendNotification: ((overrides?: Partial<Report>) => Promise<void>) | undefined;

  const run = await launch({
    ...options,
    listener(event, state, features) {
      // For a run on a cluster, the worker sends the telemetry.
      if (options.runner?.isLocal === false) return listener?.(event, state, features);
      tracer?.onEvent(event, state);
      sendNotification ??= async (overrides) => {
        const report = { ...buildReport(state, features), ...overrides };
        const shouldNotify =
          report.outcome !== 'interrupted' && !state.terms && !TRANSIENT_CAUSES.includes(report.cause);
        if (!shouldNotify) return;
        for (const problem of await notify(report, settingsOf(state), app)) warn(problem);
      };
      listener?.(event, state, features);
    },
    confirm:
      confirm &&
      ((question, signal) => {
        void sendNotification?.({
          outcome: 'running',
          cause: 'approval',
          reason: `The model wants to: ${question.what}`,
        });
        return confirm(question, signal);
      }),
  });
  return {
    ...run,
    flushed: run.finished.then(() => Promise.all([sendNotification?.(), tracer?.close()])).catch(() => {}),
  };
}
