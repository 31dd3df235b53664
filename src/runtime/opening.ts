// From a plan to a prepared run: its journal, its lease and its first events. Every runner goes through these.
import { attachmentEvents, saveAttachments } from '../core/attachments.ts';
import type { OpenFeature } from '../core/builtin-feature.ts';
import { isFinal } from '../core/children.ts';
import type { Driver } from '../core/driver.ts';
import { type NewEvent, notice } from '../core/events.ts';
import type { RunHeader, RunWriter } from '../core/journal.ts';
import { maskStrings } from '../core/secrets/masker.ts';
import { AGENT_DRIVER, leavesFilesAlone } from '../core/state.ts';
import { isDeferred, specOf } from '../core/tool.ts';
import {
  createRecorder,
  createReducers,
  initialState,
  loadState,
  type Recorder,
  type RecorderListeners,
} from '../loop/recorder.ts';
import { adaptSettingsToCopy } from '../settings/origins.ts';
import { settingsOf } from '../settings/settings.ts';
import { storeAttachments } from './attachments.ts';
import type { AppContext, Builtins, ChildPlan, PreparedRun, RunHandle, RunPlan } from './contracts.ts';
import { enabledFeatures } from './features.ts';
import { buildSystemPrompt } from './prompt.ts';

/** Where a runner has put a new run's files. */
export interface Placement extends Pick<RunHeader, 'folder' | 'isRemote'> {
  notices: string[];
  /** The driver's first events, if the paths in them have changed with the move. */
  events?: NewEvent[];
}

type StartFields = Pick<
  NewEvent & { type: 'run.started' },
  'run' | 'folder' | 'task' | 'images' | 'settings' | 'model' | 'terms' | 'isAttended'
>;

/** The event `run.started`. It fixes the system prompt and the tool list, which only the model loop has. */
export function startEvent(builtins: Builtins, driver: Driver, features: OpenFeature[], fields: StartFields): NewEvent {
  const start = { type: 'run.started' as const, ...fields, features: features.map(({ name }) => name) };
  if (driver.name !== AGENT_DRIVER) {
    const readsMessages = driver.messages === 'self' || undefined;
    return { ...start, program: driver.name, readsMessages, system: '', tools: [] };
  }
  const inUse = enabledFeatures(builtins, features, { ...fields, driver: driver.name });
  const prompting = inUse.features.map((feature) =>
    fields.isAttended && feature.attendedPrompt ? { ...feature, prompt: feature.attendedPrompt } : feature,
  );
  const sections = [buildSystemPrompt(prompting, settingsOf(fields)), fields.terms?.prompt];
  const tools = inUse.tools.filter((tool) => !isDeferred(tool)).map(specOf);
  return { ...start, system: sections.filter(Boolean).join('\n\n'), tools };
}

/** Creates the run's journal, and hands the prepared run to `begin`. The run exists once its opening is committed. */
export async function createRun(
  app: AppContext,
  plan: RunPlan,
  { folder, notices, events = plan.input?.events ?? [], ...where }: Placement,
  begin: (run: PreparedRun) => Promise<RunHandle>,
): Promise<RunHandle> {
  const { id, task, driver, features, isAttended } = plan;
  const origin = folder === app.folder ? undefined : app.folder;
  const isGuest = driver.locksFolder === false || undefined;
  const header: RunHeader = {
    id,
    folder,
    origin,
    isGuest,
    isAuxiliary: driver.isAuxiliary,
    ...where,
    createdAt: Date.now(),
  };
  const settings = adaptSettingsToCopy(app, header, plan.settings);
  const fields = { run: id, folder, task, settings, model: plan.settings.model, isAttended };
  const sharesFolder = driver.name === AGENT_DRIVER && leavesFilesAlone(settings);
  const writer = await app.journal.create(header, { sharesFolder });
  return closingOnError(writer, async () => {
    const attached = await storeAttachments(plan.images, writer.outputs, 0);
    const opening = [
      startEvent(app.builtins, driver, features, { ...fields, ...(attached.images && { images: attached.images }) }),
      ...attached.notices,
      ...attachmentEvents(await saveAttachments(plan.attachments ?? [], writer.outputs, 'm1')),
      ...[...plan.notices, ...notices, ...plan.extensions.warnings].map(notice),
      ...events,
    ];
    return begin({ header, writer, features, state: initialState(features), opening });
  });
}

/** Like `createRun`, for a child, which may exist already. One that has ended for good is only read. */
export async function createOrResumeChild(
  plan: ChildPlan,
  begin: (run: PreparedRun) => Promise<RunHandle>,
): Promise<RunHandle> {
  const { header, features } = plan;
  const writer = await plan.options.app.journal.create(header);
  return closingOnError(writer, async () => {
    const state = await loadState(writer, createReducers(features));
    if (!isFinal(state.ending)) return begin({ header, writer, features, state, opening: await plan.opening(state) });
    await writer.close();
    return { header, features, finished: Promise.resolve(state), stop() {} };
  });
}

/** A recorder to which the opening has been added. Nothing is stored until it commits. */
export async function openRecorder(
  { masker }: AppContext,
  { writer, state, features, opening, direction }: PreparedRun,
  listeners: RecorderListeners,
): Promise<Recorder> {
  if (direction) await writer.post(maskStrings(direction, masker.evident));
  const recorder = createRecorder(writer, state, createReducers(features), listeners, masker);
  recorder.add(...opening);
  return recorder;
}

export async function closingOnError<T>(writer: RunWriter, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    await writer.close();
    throw error;
  }
}
