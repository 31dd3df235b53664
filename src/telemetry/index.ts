// Whichever way a run is started, those outside who have asked to be told of it are.

import type { LaunchOptions, RunHandle } from '../runtime/contracts.ts';
import { settingsOf } from '../settings/settings.ts';
import { type Report, reportOf } from '../views/report.ts';
import { notify } from './notify.ts';
import { tracerFor } from './traces.ts';

/** A run on a cluster goes on by itself after these. */
const PASSING = ['drain', 'busy'];

export type Launch = (options: LaunchOptions) => Promise<RunHandle>;

/** `told` settles once they have been told of the end, and never fails. */
export async function withTelemetry(
  launch: Launch,
  options: LaunchOptions,
  warn: (text: string) => void,
): Promise<RunHandle & { told: Promise<unknown> }> {
  const { app, listener, confirm } = options;
  const tracer = tracerFor(app, warn);
  let tell: ((standing?: Partial<Report>) => Promise<void>) | undefined;

  const run = await launch({
    ...options,
    listener(event, state, features) {
      // Of a run on a cluster, it is its worker that tells.
      if (options.runner?.isLocal === false) return listener?.(event, state, features);
      tracer?.hear(event, state);
      tell ??= async (standing) => {
        const report = { ...reportOf(state, features), ...standing };
        const isNews = report.outcome !== 'interrupted' && !state.terms && !PASSING.includes(report.cause);
        if (isNews) (await notify(report, settingsOf(state), app)).forEach(warn);
      };
      listener?.(event, state, features);
    },
    confirm:
      confirm &&
      ((question, signal) => {
        void tell?.({ outcome: 'running', cause: 'approval', reason: `The model wants to: ${question.what}` });
        return confirm(question, signal);
      }),
  });
  return { ...run, told: run.finished.then(() => Promise.all([tell?.(), tracer?.close()])).catch(() => {}) };
}
