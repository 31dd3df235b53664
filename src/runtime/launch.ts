// Starting a run and resuming one. Whatever is wrong with the request is thrown before anything is recorded.
import { randomBytes } from 'node:crypto';
import { message, type NewEvent, notice } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import type { RunHeader } from '../core/journal.ts';
import type { Model } from '../core/model.ts';
import { MASK } from '../core/secrets/masker.ts';
import { type Extensions, loadExtensions } from '../extensions/installed.ts';
import { type McpServerConfig, secretsOf } from '../features/mcp/config.ts';
import { couldNotStart } from '../features/worktree/index.ts';
import { createReducers, initialState, loadState } from '../loop/recorder.ts';
import { anchored } from '../models/local/files.ts';
import { modelFromKeys } from '../models/providers.ts';
import { type AppContext, hasUnread, refuseChild, unreadOf } from '../runs/runs.ts';
import { settingsInCopy } from '../settings/origins.ts';
import { flagOf, type RunSettings, resolveSettings, type SettingValue, schemaOf } from '../settings/settings.ts';
import { settingsAt } from '../settings/trust.ts';
import { tune, withModule } from '../settings/tuning.ts';
import { unknownToolIn } from '../tuning/profile.ts';
import { UsageError } from '../util/errors.ts';
import { didYouMean } from '../util/fields.ts';
import type { JsonObject } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { size } from '../util/text.ts';
import { version } from '../util/version.ts';
import { endProcessesOf } from '../workspace/process/commands.ts';
import type { RunHandle } from './children.ts';
import { featuresWith, toolsOf } from './features.ts';
import type { SessionDeps } from './host.ts';
import { carriedOver, modelsFor, modelsNamedIn, notesFor, openFromSettings, unknownPrices } from './models.ts';
import { remoteOf } from './remote.ts';
import { checkRuleNames } from './rule-names.ts';
import { begin, closingOnError, type SessionOptions, startEvent } from './wiring.ts';
import { addWorktree, discardWorktree } from './workspace/worktree.ts';

export const LONGEST_TASK = 4e6;

const FIXED = ['worktree', 'profile', 'strategy', 'prompts', 'toolDescriptions', 'showTools', 'notes'];

export interface LaunchOptions extends Omit<SessionOptions, 'extensions' | 'model'> {
  /** They outrank the settings files, the environment and what a run has recorded. */
  settings: SettingValue[];
  /** A model of the caller's own, in place of a provider's. */
  model?: Model;
  /** Trust the folder's own settings, as they are now. */
  trust?: boolean;
  /** Besides those that are installed. */
  servers?: McpServerConfig[];
  /** For a new run: one from `newId` that has been given out already. */
  id?: string;
  isAttended?: boolean;
  /** For a new run: leave it to the cluster. */
  isRemote?: boolean;
}

export const newId = (): string => randomBytes(5).toString('hex');

async function installedFor(app: AppContext, { trust, servers = [] }: LaunchOptions): Promise<Extensions> {
  const extensions = await loadExtensions(app, { trust });
  const others = extensions.servers.filter(({ name }) => !servers.some((server) => server.name === name));
  return { ...extensions, servers: [...servers, ...others] };
}

/** What makes a run a project, a graph or an eval. */
export interface Program {
  /** Of its feature. */
  name: string;
  events?: NewEvent[];
  /** Its children work elsewhere, so it leaves the folder to other runs. */
  isGuest?: boolean;
  /** Paths in its events that it reads or writes, besides the workspace. */
  carries?: string[];
  /** In place of those of the settings. */
  limits?(settings: RunSettings): JsonObject;
  /** Called before the run exists, so it may still refuse. */
  prepare?(settings: RunSettings): Promise<void>;
}

export type Driven = RunHandle & { header: RunHeader };

/** The settings of a new run, and what it has to work with. */
async function equip(task: string, options: LaunchOptions, program: Program | undefined) {
  const { app } = options;
  const usual = await installedFor(app, options);
  const schema = schemaOf(featuresWith(options, usual));
  const { layers, warning } = await settingsAt(app, schema, options.settings, options.trust);
  const isProfileNamed = options.settings.some(({ name, value }) => name === 'profile' && value);
  const tuned = await tune(app, schema, layers, program ? {} : { task, isProfileNamed });
  const limited = { ...tuned.settings, ...program?.limits?.(tuned.settings) };
  const settings = options.isRemote ? forCluster(limited) : limited;
  const extensions = await withModule(app, usual, settings);
  const features = featuresWith(options, extensions);
  const tools = toolsOf(features).map(({ name }) => name);
  const unknown = unknownToolIn(settings, tools);
  if (unknown) throw new UsageError(`There is no tool "${unknown}" to show or describe. ${didYouMean(unknown, tools)}`);
  settings.notes = notesFor(settings);
  return {
    settings,
    extensions,
    features,
    notices: [warning, ...tuned.notices, ...checkRuleNames(settings, features, extensions)],
  };
}

export async function startRun(task: string, options: LaunchOptions, program?: Program): Promise<Driven> {
  checkWords('task', task);
  const { app, isRemote } = options;
  const { settings, extensions, features, notices } = await equip(task, options, program);
  app.masker.learn(app.folder, extensions.servers.flatMap(secretsOf));
  const picked = settings.model || options.model ? undefined : modelFromKeys(app.env);
  const { setup, model, unpriced } = await setUp(
    { ...settings, model: settings.model ?? picked?.id },
    features,
    options,
    isRemote,
  );

  await program?.prepare?.(settings);
  const { id = newId() } = options;

  async function launch(worktree?: { folder: string; note: string }): Promise<Driven> {
    const placed = isRemote ? await remoteOf(app).place(id, program) : undefined;
    const { folder } = placed ?? worktree ?? app;
    const origin = folder === app.folder ? undefined : app.folder;
    const header = { id, folder, origin, isGuest: program?.isGuest, isRemote, createdAt: Date.now() };
    const start = { run: id, folder, task, program: program?.name, ...setup };
    const opening = [
      startEvent({ ...start, settings: settingsInCopy(app, header, setup.settings as RunSettings) }, features),
    ];
    if (picked) opening.push(notice(`No model was named, and ${picked.variable} is set: using ${picked.id}.`));

    const notes = [...notices, ...unpriced, worktree?.note, ...(placed?.notices ?? []), ...extensions.warnings].flatMap(
      (text) => (text ? [notice(text)] : []),
    );
    opening.push(...notes, ...(placed?.events ?? program?.events ?? []));

    const writer = await app.journal.create(header);
    return closingOnError(writer, async () => {
      const prepared = { header, writer, features, state: initialState(features), opening };
      return { header, ...(await begin(prepared, { ...options, extensions, model })) };
    });
  }

  return settings.worktree ? launchInWorktree(app, id, settings, launch) : launch();
}

/** A run that cannot start leaves no worktree and no branch, and neither does a Ctrl-C before it is on record. */
async function launchInWorktree(
  app: AppContext,
  id: string,
  settings: RunSettings,
  launch: (worktree: { folder: string; note: string }) => Promise<Driven>,
): Promise<Driven> {
  const discard = (): void => discardWorktree(app, id);
  process.once('exit', discard);
  try {
    const run = await launch(await addWorktree(app, id, settings));
    const finished = run.finished.then((state) => {
      if (couldNotStart(state)) discard();
      return state;
    });
    return { ...run, finished };
  } catch (error) {
    discard();
    throw error;
  } finally {
    process.off('exit', discard);
  }
}

export async function resumeRun(
  header: RunHeader,
  words: string | undefined,
  options: LaunchOptions,
  notices: string[] = [],
): Promise<Driven> {
  refuseChild(header, 'resumed');
  if (words !== undefined) checkWords('message', words);
  const usual = await installedFor({ ...options.app, folder: header.origin ?? header.folder }, options);
  const extensions = await withModule(options.app, usual, await firstSettingsOf(options.app, header));
  const features = featuresWith(options, extensions);
  const writer = await options.app.journal.lease(header);
  return closingOnError(writer, async () => {
    const state = await loadState(writer, createReducers(features, version));
    const schema = schemaOf(features);
    const { model: next } = resolveSettings(schema, options.settings, state.settings);
    const given = resolveSettings(schema, options.settings, carriedOver(state.settings as RunSettings, next));
    const settings = settingsInCopy(options.app, header, given);
    const ruleNotices = checkRuleNames(settings, features, extensions, state.settings as RunSettings);
    const hasNews =
      words !== undefined || settings.verify !== state.settings.verify || (await hasUnread(writer, state));
    // A program looks for itself whether anything is left to do.
    if (state.ending?.outcome === 'done' && !hasNews && !state.program) {
      await writer.close();
      return { header, features, finished: Promise.resolve(state), stop() {} };
    }
    if (!header.isRemote && !statOf(state.folder)?.isDirectory()) {
      if (couldNotStart(state))
        throw new UsageError(
          'The run could not start, so its worktree was removed and there is nothing to resume. Start it anew.',
        );
      throw new UsageError(`The run's folder, ${state.folder}, is gone. Put it back to resume the run.`);
    }

    await endProcessesOf({ run: header.id, scratch: writer.scratch });
    options.app.masker.learn(
      header.isRemote ? options.app.folder : state.folder,
      extensions.servers.flatMap(secretsOf),
      header.createdAt,
    );
    const late = FIXED.find((name) => JSON.stringify(settings[name]) !== JSON.stringify(state.settings[name]));
    if (late) throw new UsageError(`${flagOf(late)} can only be chosen when a run starts.`);
    const { setup, model, unpriced } = await setUp(settings, features, options, header.isRemote);
    const absent = state.features.filter((name) => !setup.features.includes(name));
    const opening: NewEvent[] = [{ type: 'run.resumed', ...setup }];
    if (absent.length)
      opening.push(notice(`The run goes on without what a program had added to it: ${absent.join(', ')}.`));
    if (words !== undefined) opening.push(...(await unreadOf(writer, state)), message('user', words));
    // A program has no model to tell. Its children read the inbox.
    if (words !== undefined && state.program)
      await writer.post({ kind: 'steer', text: options.app.masker.evident(words) });
    opening.push(...[...notices, ...ruleNotices, ...unpriced, ...extensions.warnings].map(notice));
    const prepared = { header: { ...header, folder: state.folder }, writer, features, state, opening };
    return { header, ...(await begin(prepared, { ...options, extensions, model })) };
  });
}

/** The user's memory stays at home, and the result comes back as a branch anyway. */
function forCluster(settings: RunSettings): RunSettings {
  if (settings.review)
    throw new UsageError('--review needs the list of features on this machine, so it does not go with --cluster.');
  return { ...settings, worktree: undefined, disable: [...new Set([...(settings.disable ?? []), 'memory' as const])] };
}

export async function firstSettingsOf({ journal }: AppContext, header: RunHeader): Promise<JsonObject> {
  const reader = await journal.open(header);
  const [first] = await reader.events(0).finally(reader.close);
  return first?.type === 'run.started' ? first.settings : {};
}

function checkWords(what: string, text: string): void {
  if (typeof text !== 'string' || !text.trim()) throw new UsageError(`The ${what} is empty. Say what is to be done.`);
  if (text.length > LONGEST_TASK) {
    throw new UsageError(`The ${what} is longer than ${size(LONGEST_TASK)}. Put the bulk in a file, and name that.`);
  }
}

type Setup = Omit<NewEvent & { type: 'run.resumed' }, 'type'>;

async function setUp(
  given: RunSettings,
  features: Feature[],
  options: LaunchOptions,
  isRemote = false,
): Promise<{ setup: Setup; model: SessionDeps['model']; unpriced: string[] }> {
  const id = options.model?.id ?? anchored(given.model ?? modelFromKeys(options.app.env).id, options.app.folder);
  const settings = { ...given, model: id };
  const [secret] =
    Object.entries(settings).find(([, value]) => MASK.test(options.app.masker.evident(JSON.stringify(value ?? '')))) ??
    [];
  if (secret)
    throw new UsageError(
      `${flagOf(secret)} holds a secret, which would be recorded. Put it in a variable, and name that with --pass-env.`,
    );
  // It is the workers that have the keys.
  const model: SessionDeps['model'] = isRemote
    ? (other) => openFromSettings(other, settings, options.app)
    : await modelsFor(settings, options.app, options.model);
  if (!isRemote) await model(id);
  return {
    setup: { settings, features: features.map(({ name }) => name), model: id, isAttended: options.isAttended },
    model,
    unpriced: isRemote ? [] : await unknownPrices(modelsNamedIn(settings, options.model), settings, options.app),
  };
}
