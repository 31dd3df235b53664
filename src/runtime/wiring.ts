// Setting a run going, whether a user started it or its parent did.
import { homedir } from 'node:os';
import { type Child, isFinal } from '../core/children.ts';
import { formatDuration } from '../core/duration.ts';
import { type Draft, type Ending, notice, type RunEvent } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import type { RunHeader, RunWriter } from '../core/journal.ts';
import type { Model, ModelRequest } from '../core/model.ts';
import type { RunState } from '../core/state.ts';
import { isDeferred, specOf } from '../core/tool.ts';
import { createRecorder, foldingOf, loadState } from '../loop/recorder.ts';
import { Stopped } from '../loop/session.ts';
import { tunedIn } from '../tuning/profile.ts';
import { installedApart, sharedApart, surroundingsApart } from './apart.ts';
import { childrenOf, type Launched, totalOf } from './children.ts';
import { type Extensions, enabled, featuresWith, systemPromptOf } from './features.ts';
import type { Parts } from './host.ts';
import { settingsFor } from './inheritance.ts';
import type { Installed } from './installed.ts';
import { lazyFetch, unknownPrices } from './models.ts';
import { projectAt } from './project.ts';
import { remoteOf } from './remote.ts';
import type { Site } from './runs.ts';
import { runSession } from './session.ts';
import type { RunSettings } from './settings.ts';
import { type Tenure, tenureHere } from './tenure.ts';
import { directionsIn, purseWith, type Shared, sharedBy, sharedInScope } from './tree.ts';
import { withModule, withStrategy } from './tuning.ts';
import { version } from './version.ts';
import { openWorkspace, type Surroundings } from './workspace.ts';

/** What is the same for every run of a tree. */
export interface Stage extends Extensions {
  site: Site;
  installed: Installed;
  model: Parts['model'];
  /** Told of each event once it is stored, of the children's too. */
  listener?(event: RunEvent, state: Readonly<RunState>, features: readonly Feature[]): void;
  confirm?: Parts['user']['confirm'];
  /** The words of each step of the run at the top, as they come. */
  onWords?: ModelRequest['onWords'];
}

export interface Prepared extends Pick<Parts, 'writer' | 'features'> {
  header: RunHeader;
  state: RunState;
  opening: Draft[];
}

/** What a run gets from above: from its parent, or from the worker that has taken it up. */
export interface Ties {
  shared: Shared;
  around: Surroundings;
  tenure?: Tenure;
  user?: Parts['user'];
  askParent?: Child['onRequest'];
  /** Of running time. */
  timeoutMs?: number;
}

interface Parent extends Pick<Parts, 'shared' | 'user'> {
  header: RunHeader;
  state: Readonly<RunState>;
  around: Surroundings;
}

type Start = Omit<Draft & { type: 'run.started' }, 'type' | 'system' | 'tools'>;

export function started(start: Start, features: Feature[]): Draft {
  const inUse = enabled(features, start);
  const system = [systemPromptOf(inUse.features, start.settings), start.terms?.prompt].filter(Boolean).join('\n\n');
  const tools = inUse.tools.filter((tool) => !isDeferred(tool)).map(specOf);
  return { type: 'run.started', ...start, ...(start.program ? { system: '', tools: [] } : { system, tools }) };
}

/** Here, or on a cluster if that is where the run lives. */
export const begin = (prepared: Prepared, stage: Stage, ties?: Ties): Promise<Launched> =>
  (prepared.header.isRemote ? remoteOf(stage.site).handOver : setGoing)(prepared, stage, ties);

export async function setGoing(
  { header, state, opening, writer, features }: Prepared,
  stage: Stage,
  ties?: Ties,
): Promise<Launched> {
  const { site, installed, listener, confirm } = stage;
  const folding = foldingOf(features, version);
  const directions = async (): Promise<string[]> => (state.program ? directionsIn(await writer.inbox(0)) : []);
  const shared = ties?.shared ?? sharedBy(purseWith(await totalOf(site.journal, state, folding)), directions);
  const recorder = createRecorder(
    writer,
    state,
    folding,
    { onAdded: (event) => shared.note(header.id, event), onStored: (event) => listener?.(event, state, features) },
    site.masker,
  );
  recorder.add(...opening);
  const around = ties?.around ?? { shown: installed.folders };
  const tenure = ties?.tenure ?? tenureHere(header.id, writer);
  const workspace = await openWorkspace(site, header, writer, state.settings as RunSettings, around, tenure);
  await recorder.commit().catch(async (error) => {
    await workspace.close();
    throw error;
  });

  const stopper = new AbortController();
  const user: Parts['user'] = ties?.user ?? {
    confirm: confirm && ((question, signal) => shared.inTurn(() => confirm(question, signal))),
    project: projectAt(site.home, header.origin ?? header.folder),
    mask: site.masker.all,
    secrets: site.masker,
    http: lazyFetch(site.env),
  };
  const parent = { header, state, shared, user, around: workspace.forChildren };
  const children = childrenOf(site.journal, recorder, stopper.signal, shared, (id, child) =>
    launchChild(id, child, parent, stage),
  );
  const model: Parts['model'] = async (id) =>
    ties ? shared.paced(await stage.model(id)) : overheard(await stage.model(id), stage);
  const parts = { writer, features, model, recorder, workspace, stopper, user, shared, children };
  const stop = (ending: Ending): void => stopper.abort(new Stopped(ending));
  const { timeoutMs, askParent } = ties ?? {};
  const late: Ending = {
    outcome: 'failed',
    cause: 'timeout',
    reason: `Its time, ${formatDuration(timeoutMs ?? 0)}, was up.`,
  };
  const timer = timeoutMs === undefined ? undefined : setTimeout(stop, timeoutMs - state.elapsed, late);
  const finished = runSession({ ...parts, askParent }).finally(() => clearTimeout(timer));
  return { features, stop, finished: finished.then(() => state) };
}

const overheard = (model: Model, { onWords }: Stage): Model =>
  onWords
    ? { ...model, ask: (request) => model.ask(request.purpose === 'step' ? { ...request, onWords } : request) }
    : model;

/** A child that has ended for good is only read. */
async function launchChild(id: string, child: Child, parent: Parent, given: Stage): Promise<Launched> {
  const { task, program, folder = parent.header.folder, timeoutMs } = child;
  const terms = folder === parent.header.folder ? child.terms : { ...child.terms, hasOwnFolder: true };
  const { site } = given;
  const inherited = settingsFor(child, parent.state, site.env.HOME ?? homedir());
  const { settings, notices } = withStrategy(site, inherited, task);
  const installed = terms.apart ? await withModule(site, installedApart(site, terms.apart), settings) : given.installed;
  const stage = { ...given, installed };
  const model = (await stage.model(settings.model as string)).id;
  const features = featuresWith(stage, stage.installed);
  const { origin = parent.header.folder, isRemote } = parent.header;
  const header = { id, folder, origin, isRemote, createdAt: Date.now() };
  const around = terms.apart ? surroundingsApart(terms.apart) : parent.around;
  const ties = { shared: parent.shared, around, user: parent.user, askParent: child.onRequest, timeoutMs };
  const atWork = isRemote && (await remoteOf(site).join(header, features, ties));
  if (atWork) return atWork;

  const writer = await site.journal.create(header);
  return closingOnError(writer, async () => {
    const state = await loadState(writer, foldingOf(features, version));
    if (isFinal(state.ending)) {
      await writer.close();
      return { features, finished: Promise.resolve(state), stop() {} };
    }
    const setup = { settings, features: features.map(({ name }) => name), model };
    // The strategy that was chosen then stays.
    const opening: Draft[] = state.seq
      ? [{ type: 'run.resumed', ...setup, settings: { ...settings, ...tunedIn(state.settings) } }]
      : [started({ run: id, folder, task, terms, program, ...setup }, features), ...notices.map(notice)];
    if (model !== parent.state.model && model === settings.model)
      opening.push(...(await unknownPrices([model], parent.state.settings as RunSettings, site)).map(notice));
    const ownPurse = async () => purseWith(await totalOf(site.journal, state, foldingOf(features, version)));
    // On a cluster it is the child's worker that keeps these totals.
    let { shared } = parent;
    if (terms.apart && !isRemote) shared = sharedApart(shared, await ownPurse(), terms.apart);
    if (terms.budgetScope && !isRemote) shared = sharedInScope(shared, await ownPurse(), terms.budgetScope);
    return begin({ header, writer, features, state, opening }, stage, { ...ties, shared });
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
