// `eval`, `eval compare`, `eval add` and `evolve`.

import { join, resolve } from 'node:path';
import * as z from 'zod';
import { createAppContext } from '../app.ts';
import { isDeferred } from '../core/tool.ts';
import { defined } from '../drivers/eval/index.ts';
import type { AgentConfig, Setting } from '../drivers/eval/state.ts';
import { readSuite } from '../drivers/eval/suite.ts';
import * as evolve from '../drivers/evolve/state.ts';
import { loadExtensions } from '../extensions/installed.ts';
import { modelFromKeys } from '../models/providers.ts';
import { addTask } from '../runs/regression.ts';
import { findRun } from '../runs/runs.ts';
import type { AppContext, DriverInput } from '../runtime/contracts.ts';
import { openFeatures, settingsSchema, toolsOf } from '../runtime/features.ts';
import { startRun } from '../runtime/launch.ts';
import { isOnThisMachine, modelsFor, NO_MODEL } from '../runtime/models.ts';
import { promptSections } from '../runtime/prompt.ts';
import { flagOf, type RunSettings } from '../settings/settings.ts';
import { settingsAt } from '../settings/trust.ts';
import { amend, DEFAULT, findProfile } from '../tuning/profiles.ts';
import { duration, milliseconds } from '../util/duration.ts';
import { UsageError } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { quoted } from '../util/shell.ts';
import { normalizeKey } from '../util/text.ts';
import { contestantFrom, YOURS } from './agent-configs.ts';
import { openAppForNewRun } from './app.ts';
import { follow } from './drive.ts';
import { type Flags, settingsIn } from './flags.ts';
import { print, say } from './output.ts';
import { findSuite, usersSuites } from './suites.ts';

const whole = (most: number) => z.coerce.number().int().min(1).max(most);
const OWN_FLAGS = {
  task: z.array(z.string()).default([]),
  repeats: whole(100),
  taskSteps: whole(1e6).optional(),
  taskCost: z.coerce.number().positive().optional(),
  taskTime: duration.optional(),
  minPass: z.preprocess((text) => Number(String(text ?? 0).replace(/%$/, '')), z.number().min(0).max(100)),
  predictions: z.string().optional(),
  repositories: z.string().default('https://github.com'),
  rounds: whole(20).default(1),
  candidates: whole(10).default(4),
  proposer: z.string().optional(),
};

function ownFlags(flags: Flags): z.infer<z.ZodObject<typeof OWN_FLAGS>> {
  const { data, error } = z.object(OWN_FLAGS).safeParse(flags);
  if (data) return data;
  const [{ path = [], message = '' } = {}] = error.issues;
  throw new UsageError(
    `${flagOf(String(path[0]))} is "${flags[String(path[0])]}": ${message.replace(/^Invalid input: /, '')}.`,
  );
}

async function arrange(name: string, flags: Flags) {
  const app = await openAppForNewRun(flags);
  const own = ownFlags(flags);
  const schema = settingsSchema(app.builtins, await loadExtensions(app, { trust: flags.trust }));
  const { settings, layers } = await settingsAt(app, schema, settingsIn(flags), flags.trust);
  const setting: Setting = {
    suite: findSuite(app, name),
    only: own.task,
    repositories: (statOf(own.repositories) ? resolve(own.repositories) : own.repositories).replace(/\/+$/, ''),
    repeats: own.repeats,
    hasDocker: settings.sandbox === 'docker',
    image: settings.image,
    limits: { steps: own.taskSteps, cost: own.taskCost, ms: own.taskTime ? milliseconds(own.taskTime) : undefined },
  };
  const isBenchmark = readSuite(setting).some(({ prediction }) => prediction);
  const contestant = (written: string): Promise<AgentConfig> => contestantFrom(written, app, schema, layers);
  return { app, own, settings, layers, setting, isBenchmark, contestant };
}

function start(input: DriverInput, goal: string, all: AgentConfig[], app: AppContext, flags: Flags): Promise<void> {
  const ours = all.flatMap(({ settings }) => (settings ? [settings.model as string | undefined] : []));
  async function prepare(settings: RunSettings): Promise<void> {
    if (!flags.taskCost || flags.cluster) return;
    const model = settings.model ?? modelFromKeys(app.env).id;
    const open = await modelsFor({ ...settings, model, maxCost: Number(flags.taskCost) }, app, undefined);
    for (const id of ours) await open(id ?? model);
  }
  const limits = ({ model, concurrency }: RunSettings) => ({
    // These are for each task to say.
    setup: undefined,
    verify: undefined,
    worktree: undefined,
    sandbox: 'native',
    model: ours.length ? (model ?? (ours.every(Boolean) ? ours[0] : undefined)) : NO_MODEL,
    // Trials that queue for one small server would run out of time.
    concurrency: concurrency ?? (ours.some((id) => isOnThisMachine(id ?? model ?? '')) ? 1 : undefined),
  });
  return follow(flags, app, (options) => startRun(goal, options, { ...input, limits, prepare }));
}

export async function evalCommand(suite: string, written: string[], flags: Flags): Promise<void> {
  const { app, own, setting, isBenchmark, contestant } = await arrange(suite, flags);
  const contestants = await Promise.all((written.length ? written : [YOURS]).map(contestant));
  const twice = contestants.find(({ name }, index) => contestants.findIndex((each) => each.name === name) !== index);
  if (twice) throw new UsageError(`Two contestants are called ${twice.name}. Label one, as in again=${twice.name}.`);

  const predictions = isBenchmark ? resolve(own.predictions ?? 'predictions.jsonl') : undefined;
  if (isBenchmark && (contestants.length > 1 || own.repeats > 1 || own.minPass))
    throw new UsageError(`${suite} is judged elsewhere, so it takes one contestant, no --repeats and no --min-pass.`);
  if (predictions && statOf(predictions))
    throw new UsageError(`${predictions} is there already. Move it, or name another file with --predictions.`);
  const event = defined({ ...setting, contestants, minimum: own.minPass / 100, predictions });
  const goal = `Eval of ${suite}: ${contestants.map(({ name }) => name).join(' against ')}`;
  const carries = [setting.suite, ...(predictions ? [predictions] : [])];
  await start({ name: 'eval', events: [event], carries }, goal, contestants, app, flags);
}

export async function evolveCommand(suite: string, flags: Flags): Promise<void> {
  const { app, own, settings, layers, setting, isBenchmark, contestant } = await arrange(suite, flags);
  if (isBenchmark) throw new UsageError(`${suite} is judged elsewhere, so nothing can be learnt from it here.`);
  const wanted = settings.profile?.toLowerCase().replace(/@\d+$/, '');
  const name = !wanted || wanted === DEFAULT ? 'evolved' : wanted;
  amend(app.home, name, () => {});
  const { name: version, profile } = await findProfile(app.home, name, resolve);
  const incumbent = await contestant(version);
  const features = openFeatures(app.builtins);
  const shown = toolsOf(features).filter((tool) => !isDeferred(tool));
  const event = evolve.defined({
    ...setting,
    ...own,
    repositories: setting.repositories,
    name,
    profile,
    incumbent,
    fixed: Object.keys(settings).filter((each) =>
      layers.some(({ name, value }) => value !== undefined && normalizeKey(name) === normalizeKey(each)),
    ),
    tools: toolsOf(features).map((tool) => tool.name),
    prompts: promptSections(features),
    toolDescriptions: Object.fromEntries(shown.map((tool) => [tool.name, tool.description])),
  });
  await start({ name: 'evolve', events: [event] }, `Evolution of ${name} on ${suite}`, [incumbent], app, flags);
}

export async function addCommand(run: string, flags: { suite: string; name?: string; setup?: string }): Promise<void> {
  const app = createAppContext();
  const suite = flags.suite.includes('/') ? resolve(app.folder, flags.suite) : join(usersSuites(app), flags.suite);
  const { folder, notes } = await addTask(app, await findRun(app, run), { ...flags, suite });
  print(folder);
  for (const note of notes) say(note);
  say(
    `To see that it fails untouched and passes with its solution:\n  longrein eval compare ${quoted(folder)} command:true solution`,
  );
}
