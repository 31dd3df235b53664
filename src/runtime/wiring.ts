// Setting a run going, whether a user started it or its parent did.
import { homedir } from 'node:os';
import { type Child, isFinal } from '../core/children.ts';
import { type NewEvent, notice, type RunEvent, type RunOutcome } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import type { RunHeader, RunWriter } from '../core/journal.ts';
import type { Model, ModelRequest } from '../core/model.ts';
import type { RunState } from '../core/state.ts';
import { isDeferred, specOf } from '../core/tool.ts';
import type { Extensions } from '../extensions/installed.ts';
import { Stopped } from '../loop/hooks.ts';
import { createRecorder, createReducers, loadState } from '../loop/recorder.ts';
import type { AppContext } from '../runs/runs.ts';
import { settingsFor } from '../settings/inheritance.ts';
import { projectAt } from '../settings/project.ts';
import type { RunSettings } from '../settings/settings.ts';
import { withModule, withStrategy } from '../settings/tuning.ts';
import { tunedIn } from '../tuning/profile.ts';
import { formatDuration } from '../util/duration.ts';
import { version } from '../util/version.ts';
import { createChildren, loadTotalSpend, type RunHandle } from './children.ts';
import { enabled, featuresWith, type LibraryExtensions, systemPromptOf } from './features.ts';
import type { SessionDeps } from './host.ts';
import { isolatedBudget, isolatedExtensions, isolatedSandbox } from './isolation.ts';
import { lazyFetch, unknownPrices } from './models.ts';
import { remoteOf } from './remote.ts';
import { runSession } from './session.ts';
import {
  createBudget,
  createTreeCoordinator,
  directionsIn,
  type TreeCoordinator,
  withBudgetScope,
} from './tree-budget.ts';
import { type InheritedSandbox, openWorkspace } from './workspace/open.ts';
import { localProcessOwner, type ProcessOwner } from './workspace/process-owner.ts';

/** What is the same for every run of a tree. */
export interface SessionOptions extends LibraryExtensions {
  app: AppContext;
  extensions: Extensions;
  model: SessionDeps['model'];
  /** Told of each event once it is stored, of the children's too. */
  listener?(event: RunEvent, state: Readonly<RunState>, features: readonly Feature[]): void;
  confirm?: SessionDeps['user']['confirm'];
  /** The words of each step of the run at the top, as they come. */
  onTextDelta?: ModelRequest['onTextDelta'];
}

export interface PreparedRun extends Pick<SessionDeps, 'writer' | 'features'> {
  header: RunHeader;
  state: RunState;
  opening: NewEvent[];
}

/** What a run gets from above: from its parent, or from the worker that has taken it up. */
export interface ParentLink {
  shared: TreeCoordinator;
  around: InheritedSandbox;
  owner?: ProcessOwner;
  user?: SessionDeps['user'];
  askParent?: Child['onRequest'];
  /** Of running time. */
  timeoutMs?: number;
}

interface Parent extends Pick<SessionDeps, 'shared' | 'user'> {
  header: RunHeader;
  state: Readonly<RunState>;
  around: InheritedSandbox;
}

type Start = Omit<NewEvent & { type: 'run.started' }, 'type' | 'system' | 'tools'>;

export function startEvent(start: Start, features: Feature[]): NewEvent {
  const inUse = enabled(features, start);
  const system = [systemPromptOf(inUse.features, start.settings), start.terms?.prompt].filter(Boolean).join('\n\n');
  const tools = inUse.tools.filter((tool) => !isDeferred(tool)).map(specOf);
  return { type: 'run.started', ...start, ...(start.program ? { system: '', tools: [] } : { system, tools }) };
}

/** Here, or on a cluster if that is where the run lives. */
export const begin = (
  prepared: PreparedRun,
  sessionOptions: SessionOptions,
  parentLink?: ParentLink,
): Promise<RunHandle> =>
  (prepared.header.isRemote ? remoteOf(sessionOptions.app).handOver : setGoing)(prepared, sessionOptions, parentLink);

export async function setGoing(
  { header, state, opening, writer, features }: PreparedRun,
  sessionOptions: SessionOptions,
  parentLink?: ParentLink,
): Promise<RunHandle> {
  const { app, extensions, listener, confirm } = sessionOptions;
  const reducers = createReducers(features, version);
  const directions = async (): Promise<string[]> => (state.program ? directionsIn(await writer.inbox(0)) : []);
  const shared =
    parentLink?.shared ??
    createTreeCoordinator(createBudget(await loadTotalSpend(app.journal, state, reducers)), directions);
  const recorder = createRecorder(
    writer,
    state,
    reducers,
    { onAdded: (event) => shared.note(header.id, event), onStored: (event) => listener?.(event, state, features) },
    app.masker,
  );
  recorder.add(...opening);
  const around = parentLink?.around ?? { shown: extensions.folders };
  const owner = parentLink?.owner ?? localProcessOwner(header.id, writer);
  const workspace = await openWorkspace(app, header, writer, state.settings as RunSettings, around, owner);
  await recorder.commit().catch(async (error) => {
    await workspace.close();
    throw error;
  });

  const stopper = new AbortController();
  const user: SessionDeps['user'] = parentLink?.user ?? {
    confirm: confirm && ((question, signal) => shared.inTurn(() => confirm(question, signal))),
    project: projectAt(app.home, header.origin ?? header.folder),
    mask: app.masker.all,
    secrets: app.masker,
    http: lazyFetch(app.env),
  };
  const parent = { header, state, shared, user, around: workspace.forChildren };
  const children = createChildren(app.journal, recorder, stopper.signal, shared, (id, child) =>
    launchChild(id, child, parent, sessionOptions),
  );
  const model: SessionDeps['model'] = async (id) =>
    parentLink
      ? shared.paced(await sessionOptions.model(id))
      : overheard(await sessionOptions.model(id), sessionOptions);
  const parts = { writer, features, model, recorder, workspace, stopper, user, shared, children };
  const stop = (ending: RunOutcome): void => stopper.abort(new Stopped(ending));
  const { timeoutMs, askParent } = parentLink ?? {};
  const late: RunOutcome = {
    outcome: 'failed',
    cause: 'timeout',
    reason: `Its time, ${formatDuration(timeoutMs ?? 0)}, was up.`,
  };
  const timer = timeoutMs === undefined ? undefined : setTimeout(stop, timeoutMs - state.elapsed, late);
  const finished = runSession({ ...parts, askParent }).finally(() => clearTimeout(timer));
  return { features, stop, finished: finished.then(() => state) };
}

const overheard = (model: Model, { onTextDelta }: SessionOptions): Model =>
  onTextDelta
    ? { ...model, ask: (request) => model.ask(request.purpose === 'step' ? { ...request, onTextDelta } : request) }
    : model;

/** A child that has ended for good is only read. */
async function launchChild(id: string, child: Child, parent: Parent, given: SessionOptions): Promise<RunHandle> {
  const { task, program, folder = parent.header.folder, timeoutMs } = child;
  const terms = folder === parent.header.folder ? child.terms : { ...child.terms, hasOwnFolder: true };
  const { app } = given;
  const inherited = settingsFor(child, parent.state, app.env.HOME ?? homedir());
  const { settings, notices } = withStrategy(app, inherited, task);
  const extensions = terms.apart
    ? await withModule(app, isolatedExtensions(app, terms.apart), settings)
    : given.extensions;
  const sessionOptions = { ...given, extensions };
  const model = (await sessionOptions.model(settings.model as string)).id;
  const features = featuresWith(sessionOptions, sessionOptions.extensions);
  const { origin = parent.header.folder, isRemote } = parent.header;
  const header = { id, folder, origin, isRemote, createdAt: Date.now() };
  const around = terms.apart ? isolatedSandbox(terms.apart) : parent.around;
  const parentLink = { shared: parent.shared, around, user: parent.user, askParent: child.onRequest, timeoutMs };
  const atWork = isRemote && (await remoteOf(app).join(header, features, parentLink));
  if (atWork) return atWork;

  const writer = await app.journal.create(header);
  return closingOnError(writer, async () => {
    const state = await loadState(writer, createReducers(features, version));
    if (isFinal(state.ending)) {
      await writer.close();
      return { features, finished: Promise.resolve(state), stop() {} };
    }
    const setup = { settings, features: features.map(({ name }) => name), model };
    // The strategy that was chosen then stays.
    const opening: NewEvent[] = state.seq
      ? [{ type: 'run.resumed', ...setup, settings: { ...settings, ...tunedIn(state.settings) } }]
      : [startEvent({ run: id, folder, task, terms, program, ...setup }, features), ...notices.map(notice)];
    if (model !== parent.state.model && model === settings.model)
      opening.push(...(await unknownPrices([model], parent.state.settings as RunSettings, app)).map(notice));
    const ownPurse = async () =>
      createBudget(await loadTotalSpend(app.journal, state, createReducers(features, version)));
    // On a cluster it is the child's worker that keeps these totals.
    let { shared } = parent;
    if (terms.apart && !isRemote) shared = isolatedBudget(shared, await ownPurse(), terms.apart);
    if (terms.budgetScope && !isRemote) shared = withBudgetScope(shared, await ownPurse(), terms.budgetScope);
    return begin({ header, writer, features, state, opening }, sessionOptions, { ...parentLink, shared });
  });
}

export async function closingOnError<T>(writer: RunWriter, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    await writer.close();
    throw error;
  }
}
