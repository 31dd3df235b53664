// Starting a run and resuming one. Whatever is wrong with the request is thrown before anything is recorded.
import { randomBytes } from 'node:crypto';
import { UsageError } from '../core/errors.ts';
import { type Draft, message, notice } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import { didYouMean } from '../core/fields.ts';
import type { RunHeader } from '../core/journal.ts';
import type { JsonObject } from '../core/json.ts';
import type { Model } from '../core/model.ts';
import { MASK } from '../core/secrets/masker.ts';
import { size } from '../core/text.ts';
import { type Server, secretsOf } from '../features/mcp/config.ts';
import { couldNotStart } from '../features/worktree/index.ts';
import { foldingOf, initialState, loadState } from '../loop/recorder.ts';
import { anchored } from '../models/local/files.ts';
import { modelFromKeys } from '../models/providers.ts';
import { unknownToolIn } from '../tuning/profile.ts';
import { endProcessesOf } from '../workspace/commands.ts';
import { statOf } from '../workspace/paths.ts';
import type { Launched } from './children.ts';
import { featuresWith, toolsOf } from './features.ts';
import type { Parts } from './host.ts';
import { type Installed, installedAt } from './installed.ts';
import { carriedOver, modelsFor, modelsNamedIn, notesFor, openFromSettings, unknownPrices } from './models.ts';
import { settingsInCopy } from './origins.ts';
import { remoteOf } from './remote.ts';
import { checkRuleNames } from './rule-names.ts';
import { hasUnread, refuseChild, type Site, unreadOf } from './runs.ts';
import { flagOf, type Given, type RunSettings, resolveSettings, schemaOf } from './settings.ts';
import { settingsAt } from './trust.ts';
import { tune, withModule } from './tuning.ts';
import { version } from './version.ts';
import { begin, closingOnError, type Stage, started } from './wiring.ts';
import { addWorktree, discardWorktree } from './worktree.ts';

export const LONGEST_TASK = 4e6;

const FIXED = ['worktree', 'profile', 'strategy', 'prompts', 'toolDescriptions', 'showTools', 'notes'];

export interface LaunchOptions extends Omit<Stage, 'installed' | 'model'> {
  /** They outrank the settings files, the environment and what a run has recorded. */
  settings: Given[];
  /** A model of the caller's own, in place of a provider's. */
  model?: Model;
  /** Trust the folder's own settings, as they are now. */
  trust?: boolean;
  /** Besides those that are installed. */
  servers?: Server[];
  /** For a new run: one from `newId` that has been given out already. */
  id?: string;
  isAttended?: boolean;
  /** For a new run: leave it to the cluster. */
  isRemote?: boolean;
}

export const newId = (): string => randomBytes(5).toString('hex');

async function installedFor(site: Site, { trust, servers = [] }: LaunchOptions): Promise<Installed> {
  const installed = await installedAt(site, { trust });
  const others = installed.servers.filter(({ name }) => !servers.some((server) => server.name === name));
  return { ...installed, servers: [...servers, ...others] };
}

/** What makes a run a project, a graph or an eval. */
export interface Program {
  /** Of its feature. */
  name: string;
  events?: Draft[];
  /** Its children work elsewhere, so it leaves the folder to other runs. */
  isGuest?: boolean;
  /** Paths in its events that it reads or writes, besides the workspace. */
  carries?: string[];
  /** In place of those of the settings. */
  limits?(settings: RunSettings): JsonObject;
  /** Called before the run exists, so it may still refuse. */
  prepare?(settings: RunSettings): Promise<void>;
}

export type Driven = Launched & { header: RunHeader };

/** The settings of a new run, and what it has to work with. */
async function equip(task: string, options: LaunchOptions, program: Program | undefined) {
  const { site } = options;
  const usual = await installedFor(site, options);
  const schema = schemaOf(featuresWith(options, usual));
  const { layers, warning } = await settingsAt(site, schema, options.settings, options.trust);
  const isProfileNamed = options.settings.some(({ name, value }) => name === 'profile' && value);
  const tuned = await tune(site, schema, layers, program ? {} : { task, isProfileNamed });
  const limited = { ...tuned.settings, ...program?.limits?.(tuned.settings) };
  const settings = options.isRemote ? forCluster(limited) : limited;
  const installed = await withModule(site, usual, settings);
  const features = featuresWith(options, installed);
  const tools = toolsOf(features).map(({ name }) => name);
  const unknown = unknownToolIn(settings, tools);
  if (unknown) throw new UsageError(`There is no tool "${unknown}" to show or describe. ${didYouMean(unknown, tools)}`);
  settings.notes = notesFor(settings);
  return {
    settings,
    installed,
    features,
    notices: [warning, ...tuned.notices, ...checkRuleNames(settings, features, installed)],
  };
}

export async function startRun(task: string, options: LaunchOptions, program?: Program): Promise<Driven> {
  checkWords('task', task);
  const { site, isRemote } = options;
  const { settings, installed, features, notices } = await equip(task, options, program);
  site.masker.learn(site.folder, installed.servers.flatMap(secretsOf));
  const picked = settings.model || options.model ? undefined : modelFromKeys(site.env);
  const { setup, model, unpriced } = await setUp(
    { ...settings, model: settings.model ?? picked?.id },
    features,
    options,
    isRemote,
  );

  await program?.prepare?.(settings);
  const { id = newId() } = options;

  async function launch(worktree?: { folder: string; note: string }): Promise<Driven> {
    const placed = isRemote ? await remoteOf(site).place(id, program) : undefined;
    const { folder } = placed ?? worktree ?? site;
    const origin = folder === site.folder ? undefined : site.folder;
    const header = { id, folder, origin, isGuest: program?.isGuest, isRemote, createdAt: Date.now() };
    const start = { run: id, folder, task, program: program?.name, ...setup };
    const opening = [
      started({ ...start, settings: settingsInCopy(site, header, setup.settings as RunSettings) }, features),
    ];
    if (picked) opening.push(notice(`No model was named, and ${picked.variable} is set: using ${picked.id}.`));

    const notes = [...notices, ...unpriced, worktree?.note, ...(placed?.notices ?? []), ...installed.warnings].flatMap(
      (text) => (text ? [notice(text)] : []),
    );
    opening.push(...notes, ...(placed?.events ?? program?.events ?? []));

    const writer = await site.journal.create(header);
    return closingOnError(writer, async () => {
      const prepared = { header, writer, features, state: initialState(features), opening };
      return { header, ...(await begin(prepared, { ...options, installed, model })) };
    });
  }

  return settings.worktree ? launchInWorktree(site, id, settings, launch) : launch();
}

/** A run that cannot start leaves no worktree and no branch, and neither does a Ctrl-C before it is on record. */
async function launchInWorktree(
  site: Site,
  id: string,
  settings: RunSettings,
  launch: (worktree: { folder: string; note: string }) => Promise<Driven>,
): Promise<Driven> {
  const discard = (): void => discardWorktree(site, id);
  process.once('exit', discard);
  try {
    const run = await launch(await addWorktree(site, id, settings));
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
  const usual = await installedFor({ ...options.site, folder: header.origin ?? header.folder }, options);
  const installed = await withModule(options.site, usual, await firstSettingsOf(options.site, header));
  const features = featuresWith(options, installed);
  const writer = await options.site.journal.lease(header);
  return closingOnError(writer, async () => {
    const state = await loadState(writer, foldingOf(features, version));
    const schema = schemaOf(features);
    const { model: next } = resolveSettings(schema, options.settings, state.settings);
    const given = resolveSettings(schema, options.settings, carriedOver(state.settings as RunSettings, next));
    const settings = settingsInCopy(options.site, header, given);
    const ruleNotices = checkRuleNames(settings, features, installed, state.settings as RunSettings);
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
    options.site.masker.learn(
      header.isRemote ? options.site.folder : state.folder,
      installed.servers.flatMap(secretsOf),
      header.createdAt,
    );
    const late = FIXED.find((name) => JSON.stringify(settings[name]) !== JSON.stringify(state.settings[name]));
    if (late) throw new UsageError(`${flagOf(late)} can only be chosen when a run starts.`);
    const { setup, model, unpriced } = await setUp(settings, features, options, header.isRemote);
    const absent = state.features.filter((name) => !setup.features.includes(name));
    const opening: Draft[] = [{ type: 'run.resumed', ...setup }];
    if (absent.length)
      opening.push(notice(`The run goes on without what a program had added to it: ${absent.join(', ')}.`));
    if (words !== undefined) opening.push(...(await unreadOf(writer, state)), message('user', words));
    // A program has no model to tell. Its children read the inbox.
    if (words !== undefined && state.program)
      await writer.post({ kind: 'steer', text: options.site.masker.evident(words) });
    opening.push(...[...notices, ...ruleNotices, ...unpriced, ...installed.warnings].map(notice));
    const prepared = { header: { ...header, folder: state.folder }, writer, features, state, opening };
    return { header, ...(await begin(prepared, { ...options, installed, model })) };
  });
}

/** The user's memory stays at home, and the result comes back as a branch anyway. */
function forCluster(settings: RunSettings): RunSettings {
  if (settings.review)
    throw new UsageError('--review needs the list of features on this machine, so it does not go with --cluster.');
  return { ...settings, worktree: undefined, disable: [...new Set([...(settings.disable ?? []), 'memory' as const])] };
}

export async function firstSettingsOf({ journal }: Site, header: RunHeader): Promise<JsonObject> {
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

type Setup = Omit<Draft & { type: 'run.resumed' }, 'type'>;

async function setUp(
  given: RunSettings,
  features: Feature[],
  options: LaunchOptions,
  isRemote = false,
): Promise<{ setup: Setup; model: Parts['model']; unpriced: string[] }> {
  const id = options.model?.id ?? anchored(given.model ?? modelFromKeys(options.site.env).id, options.site.folder);
  const settings = { ...given, model: id };
  const [secret] =
    Object.entries(settings).find(([, value]) => MASK.test(options.site.masker.evident(JSON.stringify(value ?? '')))) ??
    [];
  if (secret)
    throw new UsageError(
      `${flagOf(secret)} holds a secret, which would be recorded. Put it in a variable, and name that with --pass-env.`,
    );
  // It is the workers that have the keys.
  const model: Parts['model'] = isRemote
    ? (other) => openFromSettings(other, settings, options.site)
    : await modelsFor(settings, options.site, options.model);
  if (!isRemote) await model(id);
  return {
    setup: { settings, features: features.map(({ name }) => name), model: id, isAttended: options.isAttended },
    model,
    unpriced: isRemote ? [] : await unknownPrices(modelsNamedIn(settings, options.model), settings, options.site),
  };
}
