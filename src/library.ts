// Starting and resuming a run from a program.

import { EventEmitter, once } from 'node:events';
import { createAppContext } from './app.ts';
import type { RunEvent } from './core/events.ts';
import { CANCELLED } from './core/events.ts';
import type { Feature } from './core/feature.ts';
import { type ApprovalAnswer, type ApprovalRequest, eventsAfter } from './core/journal.ts';
import type { Model } from './core/model.ts';
import type { Tool } from './core/tool.ts';
import { learnFrom } from './runs/learning.ts';
import { answerApproval, findRun, steerRun } from './runs/runs.ts';
import type { AppContext, LaunchOptions, RunHandle } from './runtime/contracts.ts';
import { resumeRun, startRun } from './runtime/launch.ts';
import { withTelemetry } from './telemetry/index.ts';
import { messageOf } from './util/errors.ts';
import { untilAborted } from './util/until-aborted.ts';
import { buildReport, type Report } from './views/report.ts';

/** The settings of `longrein.yaml`, and those of added features. `null` takes one back to its default. */
export type Settings = Record<string, unknown>;

/** `true` and `false` are short for `{ allow }`. `reason` tells the model why a call was denied. */
export type ApprovalDecision = boolean | { allow: boolean; always?: boolean; reason?: string };

type ApprovalHandler = (
  request: ApprovalRequest,
  signal: AbortSignal,
) => ApprovalDecision | undefined | Promise<ApprovalDecision | undefined>;

interface CommonRunOptions {
  /** The workspace, which is also the directory in which `last` is looked up. The current directory by default. */
  folder?: string;
  /** PROVIDER/NAME, or a model of your own. */
  model?: string | Model;
  settings?: Settings;
  /** Code is not recorded, so `resume` needs the same tools and features again. */
  tools?: Tool[];
  features?: Feature[];
  /**
   * Answers each request for an approval while the run goes on. If it returns nothing or throws, the run pauses. `signal`
   * fires when the answer is no longer needed.
   */
  onApproval?: ApprovalHandler;
  /** Where runs are stored, in place of LONGREIN_HOME. */
  home?: string;
  /** For keys, settings and commands, in place of `process.env`. */
  env?: Record<string, string | undefined>;
}

export interface StartOptions extends CommonRunOptions {
  task: string;
  /** Trust the folder's own `longrein.yaml`, as it is now, to start programs and widen rights. */
  trust?: boolean;
}

export interface ResumeOptions extends CommonRunOptions {
  /** An id, the start of one, or `last`. */
  run: string;
  /** Reopens a run that is done. */
  message?: string;
}

export interface Run {
  id: string;
  /** Settles however the run ends: look at its `outcome`. */
  report: Promise<Report>;
  /** The events after number `after`, from the first by default, until the run ends. The run does not wait for readers. */
  events(after?: number): AsyncIterable<RunEvent>;
  /** The model gets the message at its next step. */
  steer(message: string): Promise<void>;
  /** Answers the approval request that the run has paused for. Call `resume` to continue. */
  approve(options?: { always?: boolean }): Promise<void>;
  deny(reason?: string): Promise<void>;
  /** Once the run is over, saves its lessons to memory with one more model request, and returns their paths. */
  learn(): Promise<string[]>;
  /** Stop the run and its processes. It can be resumed. */
  cancel(): Promise<Report>;
}

/** Throws `UsageError` for wrong settings, and `BusyError` if another run is working in the folder. */
export function start(options: StartOptions): Promise<Run> {
  return launchRun(options, (launch) => startRun(options.task, { ...launch, trust: options.trust }));
}

export function resume(options: ResumeOptions): Promise<Run> {
  return launchRun(options, async (launch) =>
    resumeRun(await findRun(launch.app, options.run), options.message, launch),
  );
}

async function launchRun(
  options: CommonRunOptions,
  launch: (options: LaunchOptions) => Promise<RunHandle>,
): Promise<Run> {
  const { model, tools, features, onApproval, env = process.env } = options;
  const customModel = typeof model === 'string' ? undefined : model;
  const app = createAppContext({ ...options, env });
  const given = { ...options.settings, ...(typeof model === 'string' && { model }) };
  const settings = Object.entries(given).map(([name, value]) => ({ name, value, source: `settings.${name}` }));
  const progress: EventSignal = { stored: new EventEmitter().setMaxListeners(0), isOver: false };
  const run = await withTelemetry(
    launch,
    {
      app,
      settings,
      tools,
      features,
      model: customModel,
      confirm: onApproval && ((request, signal) => askProgram(onApproval, request, signal)),
      listener: () => progress.stored.emit('event'),
    },
    (text) => process.emitWarning(text),
  );

  const report = run.flushed
    .then(async () => buildReport(await run.finished, run.features))
    .finally(() => {
      progress.isOver = true;
      progress.stored.emit('event');
    });
  return {
    id: run.header.id,
    report,
    events: (after = 0) => followEvents(app, run, after, progress),
    async steer(message) {
      await steerRun(app, run.header, message);
    },
    async approve({ always } = {}) {
      await answerApproval(app, run.header, { isAllowed: true, isAlways: always, by: 'a program' });
    },
    async deny(reason) {
      await answerApproval(app, run.header, { isAllowed: false, reason, by: 'a program' });
    },
    learn: () => report.then(() => learnFrom(app, run.header, { own: customModel })),
    cancel() {
      run.stop(CANCELLED);
      return report;
    },
  };
}

async function askProgram(
  onApproval: ApprovalHandler,
  request: ApprovalRequest,
  signal: AbortSignal,
): Promise<ApprovalAnswer | undefined> {
  try {
    const decision = await untilAborted(Promise.resolve(onApproval(request, signal)), signal);
    if (decision === undefined) return undefined;
    const { allow, always, reason } = typeof decision === 'boolean' ? { allow: decision } : decision;
    if (typeof allow !== 'boolean') throw new TypeError('It must return true, false, { allow } or nothing.');
    return { isAllowed: allow, isAlways: always === true, reason, by: 'a program' };
  } catch (error) {
    signal.throwIfAborted();
    process.emitWarning(`onApproval failed, so the run pauses. ${messageOf(error)}`);
    return undefined;
  }
}

/** Wakes the readers of a run's events. */
interface EventSignal {
  /** Emits `event` when one has been stored, and when the run is over. */
  stored: EventEmitter;
  isOver: boolean;
}

/** Readers take events from the journal at their own pace, so nothing piles up in memory. */
async function* followEvents(
  app: AppContext,
  run: RunHandle,
  after: number,
  progress: EventSignal,
): AsyncGenerator<RunEvent> {
  const reader = await app.journal.open(run.header);
  try {
    for (let seq = after; ; ) {
      // Subscribe before reading, so that an event that is stored meanwhile is not missed.
      const next = progress.isOver ? undefined : once(progress.stored, 'event');
      for await (const event of eventsAfter(reader, seq)) {
        seq = event.seq;
        yield event;
      }
      if (!next) return;
      await next;
    }
  } finally {
    await reader.close();
  }
}
