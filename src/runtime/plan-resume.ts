// Deciding how a stored run goes on: its state from the journal, its settings as the user now changes them, and the events that resume it.

import { attachmentEvents, saveAttachments } from '../core/attachments.ts';
import { refuseChild } from '../core/children.ts';
import { message as messageEvent, type NewEvent, notice } from '../core/events.ts';
import type { InboxMessage, RunHeader } from '../core/journal.ts';
import { leavesFilesAlone, type RunState } from '../core/state.ts';
import { agentEnvSecrets, agentOf } from '../drivers/acp/contract.ts';
import { addProfileModule } from '../extensions/installed.ts';
import { mcpServerSecrets } from '../features/mcp/config.ts';
import { hasUnreadMessage, undeliveredEvents } from '../features/steering/contract.ts';
import { couldNotStart } from '../features/worktree/contract.ts';
import { createReducers, loadState } from '../loop/recorder.ts';
import { adaptSettingsToCopy } from '../settings/origins.ts';
import { createSettingsSchema, flagOf, type RunSettings, resolveSettings, settingsOf } from '../settings/settings.ts';
import { UsageError } from '../util/errors.ts';
import type { JsonObject } from '../util/json.ts';
import { realPathOf, statOf } from '../util/paths.ts';
import { checkAttachments, storeAttachments } from './attachments.ts';
import type { AppContext, LaunchOptions, ResumePlan, Runner } from './contracts.ts';
import { openFeatures, requireDriver } from './features.ts';
import { settingsForNextModel } from './models.ts';
import { closingOnError } from './opening.ts';
import { checkUserText, loadExtensionsFor, settingsToRecord } from './plan.ts';
import { checkRuleNames } from './rule-names.ts';

/** These shape the workspace or the prompt, neither of which can change later. */
const FIXED_AT_START = ['worktree', 'profile', 'strategy', 'prompts', 'toolDescriptions', 'showTools', 'notes'];

type LeasedRun = Pick<ResumePlan, 'header' | 'writer' | 'features' | 'state' | 'extensions'>;

/** Takes the run's lease and loads its state. The caller must close the writer. */
export async function leaseForResume(
  header: RunHeader,
  message: string | undefined,
  options: LaunchOptions,
): Promise<LeasedRun> {
  const { app } = options;
  refuseChild(header, 'resumed');
  if (message !== undefined) checkUserText('message', message);
  const installed = await loadExtensionsFor(realPathOf(header.origin ?? header.folder), options);
  const firstSettings = await readFirstSettings(app, header);
  const extensions = await addProfileModule(app, installed, firstSettings);
  const features = openFeatures(app.builtins, extensions, options);
  // `planResume` takes the folder's lease if the run has more rights by now.
  const sharesFolder = leavesFilesAlone(firstSettings);
  const writer = await app.journal.lease(header, options.session?.id, { sharesFolder });
  const state = await closingOnError(writer, () => loadState(writer, createReducers(features)));
  return { header, writer, features, state, extensions };
}

/** Returns nothing if the run is done, and nothing has been said or changed that would reopen it. */
export async function planResume(
  leased: LeasedRun,
  { message, notices, runner }: { message?: string; notices: string[]; runner: Runner },
  options: LaunchOptions,
): Promise<ResumePlan | undefined> {
  const { header, writer, features, state, extensions } = leased;
  const { app, isAttended } = options;
  const recorded = settingsOf(state);
  const given = changedSettings(leased, options);
  const ruleNotices = checkRuleNames(given, features, extensions, recorded);
  const hasNews = message !== undefined || given.verify !== recorded.verify || (await hasUnreadMessage(writer, state));
  // A driver whose children do the work looks for itself whether anything is left to do.
  if (state.ending?.outcome === 'done' && !hasNews && state.readsMessages) return undefined;

  const { folder } = runner.isLocal ? header : state;
  if (runner.isLocal) requireFolder(leased);
  app.masker.learn(
    runner.isLocal ? folder : app.folder,
    [...extensions.servers.flatMap(mcpServerSecrets), ...agentEnvSecrets(given, app.env)],
    header.createdAt,
  );
  const tooLate = FIXED_AT_START.find((name) => JSON.stringify(given[name]) !== JSON.stringify(recorded[name]));
  if (tooLate) throw new UsageError(`${flagOf(tooLate)} can only be chosen when a run starts.`);
  if ((given.preset === 'small') !== (recorded.preset === 'small'))
    throw new UsageError('The preset small can only be chosen or left when a run starts. Start a new run.');
  if (Boolean(agentOf(given)) !== Boolean(agentOf(recorded)))
    throw new UsageError('--agent can be changed to another agent, but only given or left out when a run starts.');
  const settings = settingsToRecord(given, options);
  if (!state.usesModelLoop || !leavesFilesAlone(settings)) writer.lockFolder?.();

  const names = features.map(({ name }) => name);
  const replacesRefusal = options.dropsRefusedTurn && message !== undefined && state.ending?.cause === 'refused';
  const dropsLastTurn = (replacesRefusal && state.usesModelLoop) || undefined;
  const hasMoved = folder !== state.folder;
  const opening: NewEvent[] = [
    {
      type: 'run.resumed',
      settings,
      features: names,
      model: settings.model,
      isAttended,
      dropsLastTurn,
      ...(hasMoved && { folder }),
    },
  ];
  const moveNote = `The workspace has been moved to ${folder}.`;
  if (hasMoved) opening.push(notice(moveNote));
  // A message would reopen a run that has given its answer.
  if (hasMoved && state.usesModelLoop && (state.answer === undefined || message !== undefined))
    opening.push(messageEvent('workspace', moveNote));
  const absent = state.features.filter((name) => !names.includes(name));
  if (absent.length)
    opening.push(notice(`The run goes on without what a program had added to it: ${absent.join(', ')}.`));
  if (message !== undefined) {
    checkAttachments(options.images, { usesModelLoop: state.usesModelLoop, isLocal: runner.isLocal });
    const { images, notices: attached } = await storeAttachments(options.images, writer.outputs, state.seq);
    opening.push(...(await undeliveredEvents(writer, state)));
    opening.push({ type: 'message', from: 'user', text: message, ...(images && { images }) }, ...attached);
    const saved = await saveAttachments(options.attachments ?? [], writer.outputs, `m${state.seq + 1}`);
    opening.push(...attachmentEvents(saved));
  }
  opening.push(...[...notices, ...ruleNotices, ...extensions.warnings].map(notice));
  const direction = state.readsMessages || message === undefined ? undefined : routeMessage(app, state, message);
  return { ...leased, header: { ...header, folder }, settings, opening, direction };
}

/** What the user's message to a run whose children do the work is posted as. */
export const routeMessage = ({ builtins }: AppContext, run: Readonly<RunState>, text: string): InboxMessage =>
  requireDriver(builtins, run).route?.(run, text) ?? { kind: 'steer', text };

/** The recorded settings, with the caller's on top. */
function changedSettings({ header, features, state }: LeasedRun, options: LaunchOptions): RunSettings {
  const schema = createSettingsSchema(features);
  const { model, agent } = resolveSettings(schema, options.settings, state.settings);
  const recorded = settingsForNextModel(settingsOf(state), model);
  // The name of a model, and a key, are meant for the agent that they were given with.
  const forAgent = agent === recorded.agent ? {} : { agentModel: undefined, agentEnv: undefined };
  const settings = resolveSettings(schema, options.settings, { ...recorded, ...forAgent });
  return adaptSettingsToCopy(options.app, header, settings);
}

function requireFolder({ header, state }: LeasedRun): void {
  if (statOf(header.folder)?.isDirectory()) return;
  throw new UsageError(
    couldNotStart(state)
      ? 'The run could not start, so its worktree was removed and there is nothing to resume. Start it anew.'
      : `The run's folder, ${header.folder}, is gone. Move it back to resume the run, or put a link to it there.`,
  );
}

/** The settings that the run started with. They name its profile's module, which is needed before its state can be loaded. */
export async function readFirstSettings({ journal }: AppContext, header: RunHeader): Promise<JsonObject> {
  const reader = await journal.open(header);
  const [first] = await reader.events(0).finally(reader.close);
  return first?.type === 'run.started' ? first.settings : {};
}
