// One turn of a run: wires the recorder, the workspace and the children together, runs the loop, and puts the outcome on record.

import { setMaxListeners } from 'node:events';
import { depthOf } from '../core/children.ts';
import type { RunOutcome } from '../core/events.ts';
import { CANCELLED } from '../core/events.ts';
import { findingsOf } from '../core/findings.ts';
import type { StoredInboxMessage } from '../core/journal.ts';
import { mayKeepCommands } from '../core/kept-commands.ts';
import type { Model } from '../core/model.ts';
import { AGENT_AS_MODEL } from '../drivers/acp/contract.ts';
import { outcomeAfterCommit } from '../features/worktree/contract.ts';
import { runHooks } from '../loop/hooks.ts';
import { runLoop } from '../loop/loop.ts';
import { createReducers } from '../loop/recorder.ts';
import { Stopped, stoppedBy, type Turn } from '../loop/turn.ts';
import { openProjectStore } from '../settings/project.ts';
import { settingsOf } from '../settings/settings.ts';
import { formatDuration } from '../util/duration.ts';
import { BusyError, messageOf, StorageError, UsageError } from '../util/errors.ts';
import { createChildren, loadTotalSpend } from './children.ts';
import type { ParentLink, PreparedRun, RunHandle, SessionOptions } from './contracts.ts';
import { featureDefinitions, requireDriver } from './features.ts';
import { createTurn, type TurnDeps } from './host.ts';
import { isolatedOutcome } from './isolation.ts';
import { lazyFetch } from './models.ts';
import { openRecorder } from './opening.ts';
import { planChild } from './plan-child.ts';
import { createBudget, createTreeCoordinator, directionsIn, type TreeCoordinator } from './tree-budget.ts';
import type { OpenSandbox } from './workspace/open-sandbox.ts';
import { openTurnSnapshots } from './workspace/open-snapshots.ts';
import type { ProcessOwner } from './workspace/process-owner.ts';
import { removeTemporaryFiles } from './workspace/temporary-files.ts';

const INBOX_POLL_MS = 200;

/** What a turn borrows from its session. */
export interface SessionLink {
  parentLink?: ParentLink;
  owner: ProcessOwner;
  sandbox: OpenSandbox;
  /** Whether the session has another turn to wait for, and something alive to keep for it. */
  isWorthKeeping(): boolean;
  /** Called once, before the lease is given up, however the turn has ended. */
  end(isKept: boolean): Promise<void>;
}

/** Returns once the opening is on record. */
export async function startTurn(run: PreparedRun, options: SessionOptions, session: SessionLink): Promise<RunHandle> {
  const deps = await wire(run, options, session).catch(async (error) => {
    await session.end(false);
    throw error;
  });
  const stop = (outcome: RunOutcome): void => deps.stopper.abort(new Stopped(outcome));
  const { timeoutMs } = session.parentLink ?? {};
  if (timeoutMs !== undefined) {
    const reason = `Its time, ${formatDuration(timeoutMs)}, was up.`;
    deps.timers.push(setTimeout(stop, timeoutMs - run.state.elapsed, { outcome: 'failed', cause: 'timeout', reason }));
  }
  const finished = runTurn(deps, session).then(() => run.state);
  return { header: run.header, features: run.features, stop, finished };
}

async function wire(run: PreparedRun, options: SessionOptions, session: SessionLink): Promise<TurnDeps> {
  const { header, writer, state, features } = run;
  const { app, listener } = options;
  const { parentLink, sandbox, owner } = session;
  const tree = parentLink?.tree ?? (await createTopCoordinator(run, options));
  const recorder = await openRecorder(app, run, {
    onAdded: (event) => tree.note(header.id, event),
    onStored: (event) => listener?.(event, state, features),
  });
  const snapshots = openTurnSnapshots(app, header, writer, settingsOf(state), owner);
  await recorder.commit();
  sandbox.network.openHosts(hostsAllowedIn(await writer.inbox(0)));

  const stopper = new AbortController();
  setMaxListeners(0, stopper.signal);
  const user = parentLink?.user ?? {
    confirm: (request, signal) => tree.oneAtATime(async () => options.confirm?.(request, signal)),
    project: openProjectStore(app.home, header.origin ?? header.folder),
    http: lazyFetch(app.env),
  };
  const parent = { header, state, options, tree, user, sandbox: sandbox.forChildren };
  const children = createChildren(app.journal, recorder, stopper.signal, tree, async (id, child) =>
    options.startChild(await planChild(id, child, parent)),
  );
  async function model(id: string): Promise<Model> {
    if (id === AGENT_AS_MODEL)
      return (await import('../drivers/acp/reviewer.ts')).agentAsModel(sandbox, state, stoppedBy);
    const opened = await options.model(id);
    const shared = parentLink ? tree.paced(opened) : withTextStream(opened, options);
    return state.settings.preset === 'small' ? withForcedCalls(shared) : shared;
  }
  const workspace = { ...sandbox, snapshots, diedAt: owner.diedAt };
  const askParent = parentLink?.askParent;
  return { app, writer, recorder, features, workspace, model, tree, children, user, askParent, stopper, timers: [] };
}

async function createTopCoordinator(run: PreparedRun, { app }: SessionOptions): Promise<TreeCoordinator> {
  const { state, writer, features } = run;
  const budget = createBudget(await loadTotalSpend(app.journal, state, createReducers(features)));
  return createTreeCoordinator(budget, async () => (state.readsMessages ? [] : directionsIn(await writer.inbox(0))));
}

const withForcedCalls = (model: Model): Model => ({
  ...model,
  ask: (request) => model.ask({ ...request, prefersForcedCalls: request.purpose === 'step' }),
});

function withTextStream(model: Model, { onTextDelta }: SessionOptions): Model {
  if (!onTextDelta) return model;
  return { ...model, ask: (request) => model.ask(request.purpose === 'step' ? { ...request, onTextDelta } : request) };
}

/** Settles when the lease has been given up. Whatever goes wrong becomes the run's outcome. */
async function runTurn(deps: TurnDeps, session: SessionLink): Promise<void> {
  const { writer, recorder, workspace, stopper, children, tree, timers } = deps;
  const { state } = recorder;
  timers.push(watchInbox(deps));
  let turn: Turn | undefined;
  let isKept = false;
  try {
    let outcome: RunOutcome;
    try {
      turn = createTurn(deps);
      outcome = await runLoop(turn, requireDriver(deps.app.builtins, state));
    } catch (error) {
      // A wait that is cut short throws an error of its own, so the reason for the abort decides the outcome. The exception
      // is a `Stopped` from the model loop, such as a pause for an approval, which says more than the abort does.
      const isLoopsVerdict = state.usesModelLoop && error instanceof Stopped;
      outcome = outcomeOfError(isLoopsVerdict ? error : (stopper.signal.reason ?? error));
    }
    if (state.terms?.apart) outcome = isolatedOutcome(outcome);
    // A pause is no reason to cut a command short: the other runs of the tree stop at their next step.
    if (outcome.outcome === 'paused' && !stopper.signal.aborted) {
      tree.halt(depthOf(state.id) ? { from: state.id, ...outcome } : outcome);
      await children.idle();
    }
    for (const timer of timers) clearTimeout(timer);
    stopper.abort(new Stopped(outcome));
    await children.idle();

    isKept = awaitsUser(outcome) && session.isWorthKeeping();
    if (!isKept) await workspace.endProcesses();
    else if (!mayKeepCommands(state, workspace)) await workspace.endCommands();
    if (turn) await closeFeatures(turn, outcome);
    saveUsersFindings(deps);
    recorder.add({ type: 'run.ended', ...outcomeAfterCommit(state, outcome) });
    // What is not on record has not happened: a resumed run will decide it again.
    await recorder.commit({ durable: true }).catch((error) => {
      isKept = false;
      recorder.add({ type: 'run.ended', ...outcomeOfError(error) });
    });
  } finally {
    await session.end(isKept);
    await workspace.snapshots.close();
    if (!isKept) removeTemporaryFiles(state, writer.folders.run);
    await writer.close();
  }
}

/** Whether a conversation simply goes on from here. A failure, a limit and `longrein cancel` end the run's processes. */
const awaitsUser = (ending: RunOutcome): boolean =>
  ending.outcome === 'done' ||
  ending.cause === 'approval' ||
  (ending.outcome === 'interrupted' && ending !== CANCELLED);

/** One at a time, so that a feature that fails or is late keeps no other from saving its work. */
async function closeFeatures(turn: Turn, outcome: RunOutcome): Promise<void> {
  for (const feature of turn.features.filter(({ onClose }) => onClose)) {
    await runHooks({ ...turn, features: [feature] }, 'onClose', outcome).catch((error) => {
      const why = error instanceof Stopped ? '' : ` ${messageOf(error)}`;
      turn.recorder.add({ type: 'notice', text: `The feature "${feature.name}" did not finish closing.${why}` });
    });
  }
}

/** `longrein show` does not have the code of a plugin's or a program's feature, so it cannot compute that feature's finding. */
function saveUsersFindings({ app, recorder, features }: TurnDeps): void {
  const builtin = new Set(featureDefinitions(app.builtins).map(({ name }) => name));
  const users = features.filter(({ name, report }) => report && !builtin.has(name));
  if (!users.length) return;
  try {
    recorder.add({ type: 'findings.saved', findings: findingsOf(recorder.state, users) });
  } catch (error) {
    recorder.add({ type: 'notice', text: `A feature's report could not be saved: ${messageOf(error)}` });
  }
}

function outcomeOfError(error: unknown): RunOutcome {
  if (error instanceof Stopped) return error.ending;
  const reason = messageOf(error);
  if (error instanceof StorageError) return { outcome: 'paused', cause: 'storage', reason };
  if (error instanceof BusyError) return { outcome: 'failed', cause: 'busy', reason };
  return { outcome: 'failed', cause: error instanceof UsageError ? 'settings' : 'error', reason };
}

/** These messages act at once, in the middle of a step. */
function watchInbox({ writer, stopper, workspace }: TurnDeps): NodeJS.Timeout {
  let lastRead = 0;
  return setInterval(async () => {
    const messages = await writer.inbox(lastRead).catch(() => []); // The next commit reports a broken journal.
    lastRead = messages.at(-1)?.number ?? lastRead;
    workspace.network.openHosts(hostsAllowedIn(messages));
    if (messages.some(({ kind }) => kind === 'cancel')) stopper.abort(new Stopped(CANCELLED));
  }, INBOX_POLL_MS);
}

const hostsAllowedIn = (messages: StoredInboxMessage[]): string[] =>
  messages.flatMap((message) => (message.kind === 'allow-host' ? message.hosts : []));
