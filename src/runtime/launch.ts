// Starting a run and resuming one. Whatever is wrong with the request is thrown before anything is recorded.
import { randomBytes } from 'node:crypto';
import { UsageError } from '../core/errors.ts';
import { type Draft, type Ending, message, notice } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import type { RunHeader, RunWriter } from '../core/journal.ts';
import type { Model } from '../core/model.ts';
import type { RunState } from '../core/state.ts';
import { size } from '../core/text.ts';
import { isDeferred, specOf } from '../core/tool.ts';
import { createRecorder, foldingOf, initialState, type Listener, loadState } from '../loop/recorder.ts';
import { Stopped } from '../loop/session.ts';
import { modelFromKeys } from '../models/providers.ts';
import { statOf } from '../workspace/paths.ts';
import { type Extensions, enabled, featuresWith } from './features.ts';
import { carriedOver, modelsFor } from './models.ts';
import { type Site, workspaceOf } from './runs.ts';
import { type Parts, runSession } from './session.ts';
import { type Given, type RunSettings, resolveSettings, schemaOf, standingSettings } from './settings.ts';
import { version } from './version.ts';

export const LONGEST_TASK = 4e6;

export interface LaunchOptions extends Extensions {
  site: Site;
  /** They outrank the settings files, the environment and what a run has recorded. */
  settings: Given[];
  /** A model of the caller's own, in place of a provider's. */
  model?: Model;
  /** Told of each event once it is stored. */
  listener?: Listener;
}

export interface Launched {
  header: RunHeader;
  features: Feature[];
  /** Settles when the run has ended and its lease is free. */
  finished: Promise<Readonly<RunState>>;
  stop(ending: Ending): void;
}

export async function startRun(task: string, options: LaunchOptions): Promise<Launched> {
  checkWords('task', task);
  const { site } = options;
  const features = featuresWith(options);
  const schema = schemaOf(features);
  const settings = resolveSettings(schema, [
    ...(await standingSettings(schema, site.folder, site.env)),
    ...options.settings,
  ]);
  const picked = settings.model || options.model ? undefined : modelFromKeys(site.env);
  const { setup, model } = await setUp({ ...settings, model: settings.model ?? picked?.id }, features, options);

  const header = { id: randomBytes(5).toString('hex'), folder: site.folder, createdAt: Date.now() };
  const inUse = enabled(features, settings);
  const system = inUse.features.flatMap(({ prompt }) => prompt ?? []).join('\n\n');
  const tools = inUse.tools.filter((tool) => !isDeferred(tool)).map(specOf);
  const opening: Draft[] = [
    { type: 'run.started', run: header.id, folder: site.folder, task, system, tools, ...setup },
  ];
  if (picked) opening.push(notice(`No model was named, and ${picked.variable} is set: using ${picked.id}.`));

  const writer = await site.journal.create(header);
  return closingOnError(writer, () =>
    launch({ header, writer, features, model, state: initialState(features), opening }, options),
  );
}

export async function resumeRun(
  header: RunHeader,
  words: string | undefined,
  options: LaunchOptions,
): Promise<Launched> {
  if (words !== undefined) checkWords('message', words);
  const features = featuresWith(options);
  const writer = await options.site.journal.lease(header);
  return closingOnError(writer, async () => {
    const state = await loadState(writer, foldingOf(features, version));
    const schema = schemaOf(features);
    const { model: next } = resolveSettings(schema, options.settings, state.settings);
    const settings = resolveSettings(schema, options.settings, carriedOver(state.settings as RunSettings, next));
    if (state.ending?.outcome === 'done' && words === undefined && settings.verify === state.settings.verify) {
      await writer.close();
      return { header, features, finished: Promise.resolve(state), stop() {} };
    }
    if (!statOf(state.folder)?.isDirectory()) {
      throw new UsageError(`The run's folder, ${state.folder}, is gone. Put it back to resume the run.`);
    }

    await workspaceOf(header, writer, options.site.env).endProcesses();
    const { setup, model } = await setUp(settings, features, options);
    const absent = state.features.filter((name) => !setup.features.includes(name));
    const opening: Draft[] = [{ type: 'run.resumed', ...setup }];
    if (absent.length)
      opening.push(notice(`The run goes on without what a program had added to it: ${absent.join(', ')}.`));
    if (words !== undefined) opening.push(message('user', words));
    return launch({ header: { ...header, folder: state.folder }, writer, features, model, state, opening }, options);
  });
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
): Promise<{ setup: Setup; model: Parts['model'] }> {
  const id = options.model?.id ?? given.model ?? modelFromKeys(options.site.env).id;
  const settings = { ...given, model: id };
  const model = await modelsFor(settings, options.site.env, options.model);
  await model(id);
  return { setup: { settings, features: features.map(({ name }) => name), model: id }, model };
}

type Prepared = Pick<Parts, 'writer' | 'features' | 'model'> & { header: RunHeader; state: RunState; opening: Draft[] };

async function launch(
  { header, state, opening, ...parts }: Prepared,
  { site, listener = () => {} }: LaunchOptions,
): Promise<Launched> {
  const { writer, features } = parts;
  const recorder = createRecorder(writer, state, foldingOf(features, version), listener);
  recorder.add(...opening);
  await recorder.commit();

  const stopper = new AbortController();
  const workspace = workspaceOf(header, writer, site.env);
  const finished = runSession({ ...parts, recorder, workspace, stopper }).then(() => state);
  return { header, features, finished, stop: (ending) => stopper.abort(new Stopped(ending)) };
}

async function closingOnError<T>(writer: RunWriter, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    await writer.close();
    throw error;
  }
}
