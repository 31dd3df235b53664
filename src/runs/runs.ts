// Finding and reading stored runs, and steering, answering or cancelling one that another process drives.

import { setTimeout as sleep } from 'node:timers/promises';
import { refuseChild, rootOf, type Spend } from '../core/children.ts';
import { CANCELLED } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import type {
  ApprovalAnswer,
  ApprovalRequest,
  LeaseOptions,
  RunHeader,
  RunReader,
  RunWriter,
} from '../core/journal.ts';
import { maskStrings } from '../core/secrets/masker.ts';
import type { RunState } from '../core/state.ts';
import { runsAwaitingApproval } from '../drivers/queue/contract.ts';
import { permissionsState } from '../features/permissions/contract.ts';
import { undoState } from '../features/undo/contract.ts';
import { createRecorder, createReducers, loadState, type Recorder } from '../loop/recorder.ts';
import { loadTotalSpend } from '../runtime/children.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { featureDefinitions } from '../runtime/features.ts';
import { runnerFor } from '../runtime/launch.ts';
import { createSettingsSchema, resolveSettings, settingsOf } from '../settings/settings.ts';
import { BusyError, UsageError } from '../util/errors.ts';
import { realPathOf } from '../util/paths.ts';
import { clip, formatList } from '../util/text.ts';
import { killRunProcesses } from '../workspace/process/commands.ts';
import { postAnswer } from './answers.ts';

const CANCEL_TIMEOUT_MS = 15_000;
/** A state is cached only if the run has more events than this. */
const MIN_EVENTS_TO_CACHE = 2000;

/**
 * Takes the lease of a run that no process is driving, so that `use` can change it. Processes left by a crash are ended
 * first.
 */
export async function withLease<T>(
  app: AppContext,
  header: RunHeader,
  use: (writer: RunWriter, recorder: Recorder) => Promise<T>,
  options?: Pick<LeaseOptions, 'sparesSession'>,
): Promise<T> {
  const writer = await app.journal.lease(header, undefined, options);
  try {
    if (!writer.hasKeptScratch) await killRunProcesses({ run: header.id, scratch: writer.scratch });
    const reducers = createReducers(featureDefinitions(app.builtins));
    const recorder = createRecorder(writer, await loadState(writer, reducers), reducers, {}, app.masker);
    const result = await use(writer, recorder);
    await recorder.commit({ durable: true });
    return result;
  } finally {
    await writer.close();
  }
}

/** The call whose approval the run, or one of its child runs, has paused for. */
export async function findPendingApproval(
  app: AppContext,
  state: Readonly<RunState>,
): Promise<ApprovalRequest | undefined> {
  const { id, ending } = state;
  const pausedId = ending?.from ?? runsAwaitingApproval(state)[0];
  const pausedChild = pausedId ? await app.journal.find(pausedId) : undefined;
  if (pausedChild) return readRun(app, pausedChild, ({ state }) => findPendingApproval(app, state));
  const { waiting } = permissionsState(state);
  if (!waiting) return undefined;
  const { ref, what, always, diff } = waiting;
  return { run: id, ref, what, always, diff };
}

/**
 * Posts the user's answer to the pending approval, and returns the call's description. Throws if `shown` names another
 * call, or if the call has another answer already.
 */
export async function answerApproval(
  app: AppContext,
  header: RunHeader,
  answer: ApprovalAnswer,
  shown?: Omit<ApprovalRequest, 'what'>,
): Promise<string> {
  const pending = await readRun(app, header, ({ state }) => {
    const tasks = runsAwaitingApproval(state);
    if (tasks.length < 2 || shown) return findPendingApproval(app, state);
    throw new UsageError(`${tasks.length} tasks wait for an approval. Name the run of one: ${formatList(tasks, 10)}.`);
  });
  if (!pending) throw new UsageError(`Run ${header.id} is not waiting for an approval.`);
  const { run, ref, what } = pending;
  if (shown && (shown.run !== run || shown.ref !== ref))
    throw new UsageError(`The run now waits for another call: ${what}`);
  await readRun(app, await findRun(app, run), ({ reader }) =>
    postAnswer(reader, pending, maskStrings(answer, app.masker.evident)),
  );
  // A queue goes on without a task that has paused, so it must be told.
  if (run !== rootOf(run))
    await readRun(app, await findRun(app, rootOf(run)), ({ reader }) => reader.post({ kind: 'answered', run }));
  return what;
}

/** The runs that were started in the app's directory, newest first, including those that work in a worktree. */
export const listRunsInFolder = async ({ journal, folder }: AppContext): Promise<RunHeader[]> =>
  (await journal.list()).filter((run) => (run.origin ? realPathOf(run.origin) : run.folder) === folder);

/** `name` is an id, the start of one, or `last`. */
export async function findRun(app: AppContext, name: string): Promise<RunHeader> {
  const { journal, folder } = app;
  const wanted = name.toLowerCase();
  const exact = await journal.find(wanted);
  if (exact) return exact;
  const found =
    wanted === 'last'
      ? (await listRunsInFolder(app)).filter(({ isAuxiliary }) => !isAuxiliary).slice(0, 1)
      : (await journal.list()).filter(({ id }) => wanted && id.startsWith(wanted));
  if (found.length > 1) {
    const ids = found.map(({ id }) => id);
    throw new UsageError(`"${name}" is the start of ${formatList(ids, 5)}. Give more of it.`);
  }
  if (found[0]) return found[0];
  const what = wanted === 'last' ? `No run has been started in ${folder}.` : `There is no run "${clip(name, 60)}".`;
  throw new UsageError(`${what} "longrein runs --all" lists the runs of every folder.`);
}

export interface StoredRun {
  reader: RunReader;
  state: RunState;
  features: Feature[];
  isLive: boolean;
  /** What the run and its child runs have spent. */
  total(): Promise<Spend>;
}

export async function readRun<T>(
  { journal, states, builtins }: AppContext,
  header: RunHeader,
  use: (run: StoredRun) => T | Promise<T>,
): Promise<T> {
  const reader = await journal.open(header);
  try {
    // Liveness is read before the state, so that a run that ends in between has its outcome and is not taken for
    // crashed.
    const isLive = await reader.isLive();
    const features = featureDefinitions(builtins);
    const reducers = createReducers(features);
    const state = await loadState(reader, reducers, states?.get(header.id));
    if (state.seq > MIN_EVENTS_TO_CACHE) states?.set(header.id, state);
    return await use({ reader, features, isLive, state, total: () => loadTotalSpend(journal, state, reducers) });
  } finally {
    await reader.close();
  }
}

/** Returns whether the run is being driven. If not, the message waits for its resume. */
export function steerRun(app: AppContext, header: RunHeader, text: string): Promise<boolean> {
  return readRun(app, header, async ({ reader, state, isLive }) => {
    if (!text.trim()) throw new UsageError('The message is empty.');
    if (state.ending?.outcome === 'done' && !isLive) {
      refuseChild(header, 'reopened');
      throw new UsageError(`Run ${header.id} is done. To reopen it: longrein resume ${header.id} MESSAGE`);
    }
    await reader.post({ kind: 'steer', text: app.masker.evident(text) });
    return reader.isLive();
  });
}

/** Lets the run and its children reach these `--allow-host` values: at once if it is at work, and else when it is resumed. */
export function allowHosts(app: AppContext, header: RunHeader, hosts: string[]): Promise<boolean> {
  resolveSettings(createSettingsSchema([]), [{ name: 'allowHost', value: hosts, source: 'The host' }]); // It throws for a wrong one.
  return readRun(app, header, async ({ reader, state }) => {
    if (settingsOf(state).sandbox === 'docker')
      throw new UsageError("A container has only Docker's --network, which cannot change.");
    await reader.post({ kind: 'allow-host', hosts });
    return reader.isLive();
  });
}

/** Waits until the run has stopped. A paused or crashed run is marked as cancelled. Returns whether there was anything to cancel. */
export async function cancelRun(app: AppContext, header: RunHeader): Promise<boolean> {
  const wasLive = await readRun(app, header, async (run) => {
    const deadline = performance.now() + CANCEL_TIMEOUT_MS;
    if (run.isLive) await run.reader.post({ kind: 'cancel' });
    while (await run.reader.isLive()) {
      if (performance.now() >= deadline) {
        const hint = runnerFor(app, header).isLocal ? 'Is its process suspended?' : 'Is any worker left?';
        throw new BusyError(`Run ${header.id} has been told to stop, and has not yet. ${hint}`);
      }
      await sleep(50);
    }
    return run.isLive;
  });
  // It may have paused just before it would have read the message.
  const state = await readRun(app, header, (run) => run.state);
  // A new ending would say that the last snapshot was taken, which a pause for a full disk may have prevented.
  const isWaiting = state.ending?.outcome === 'paused' && !undoState(state).mayHaveUnsavedChanges;
  const isChild = header.id !== rootOf(header.id);
  if (state.ending ? !isWaiting || isChild : wasLive) return wasLive;
  refuseChild(header, 'cancelled while it is not running');

  await withLease(app, header, async (_, recorder) => recorder.add({ type: 'run.ended', ...CANCELLED }));
  return true;
}
