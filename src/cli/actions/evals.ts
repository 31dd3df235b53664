// `eval`, `eval compare`, `eval add` and `evolve`: measure agent configurations on a suite of tasks, and improve a
// profile.

import { join, resolve } from 'node:path';
import * as z from 'zod';
import { createAppContext } from '../../app.ts';
import { NO_MODEL } from '../../core/model.ts';
import { isDeferred } from '../../core/tool.ts';
import { agentOf } from '../../drivers/acp/contract.ts';
import { defined } from '../../drivers/eval/index.ts';
import type { AgentConfig, TrialConfig } from '../../drivers/eval/state.ts';
import { readSuite } from '../../drivers/eval/suite.ts';
import * as evolve from '../../drivers/evolve/state.ts';
import { loadExtensions } from '../../extensions/installed.ts';
import { smallModel } from '../../features/small-model/index.ts';
import { modelFromKeys } from '../../models/endpoint.ts';
import { addRegressionTask } from '../../runs/regression.ts';
import { findRun } from '../../runs/runs.ts';
import { requireUsableAgent } from '../../runtime/agents/checks.ts';
import type { AppContext, DriverInput } from '../../runtime/contracts.ts';
import { openFeatures, settingsSchema, toolsOf } from '../../runtime/features.ts';
import { startRun } from '../../runtime/launch.ts';
import { createModelOpener, defaultModelId, isOnThisMachine } from '../../runtime/models.ts';
import { promptSections } from '../../runtime/prompt.ts';
import { flagOf, type RunSettings } from '../../settings/settings.ts';
import { loadSettings } from '../../settings/trust.ts';
import { DEFAULT_PROFILE, loadProfile, updateProfileHistory } from '../../tuning/profile-store.ts';
import { parseDuration } from '../../util/duration.ts';
import { UsageError } from '../../util/errors.ts';
import { statOf } from '../../util/paths.ts';
import { shellQuote } from '../../util/shell.ts';
import { normalizeKey } from '../../util/text.ts';
import { DEFAULT_CONTESTANT, parseContestant } from '../agent-configs.ts';
import { type Flags, settingsFromFlags } from '../flags.ts';
import { runInForeground } from '../foreground/run-in-foreground.ts';
import { openAppForNewRun } from '../open-app.ts';
import { print, printStderr } from '../output.ts';
import { findSuite, userSuitesDir } from '../suites.ts';

const positiveInt = (max: number) => z.coerce.number().int().min(1).max(max);

/** The flags of these commands that are not settings. */
const EVAL_FLAGS = {
  task: z.array(z.string()).default([]),
  repeats: positiveInt(100),
  minPass: z.preprocess((text) => Number(String(text ?? 0).replace(/%$/, '')), z.number().min(0).max(100)),
  predictions: z.string().optional(),
  repositories: z.string().default('https://github.com'),
  rounds: positiveInt(20).default(1),
  candidates: positiveInt(10).default(4),
  proposer: z.string().optional(),
};

function parseEvalFlags(flags: Flags): z.infer<z.ZodObject<typeof EVAL_FLAGS>> {
  const { data, error } = z.object(EVAL_FLAGS).safeParse(flags);
  if (data) return data;
  const [issue] = error.issues;
  const name = String(issue?.path[0]);
  const problem = (issue?.message ?? '').replace(/^Invalid input: /, '');
  throw new UsageError(`${flagOf(name)} is "${flags[name]}": ${problem}.`);
}

/** Reads what `eval` and `evolve` both need: the flags, the settings and the suite. */
async function loadEvalInputs(name: string, flags: Flags) {
  const app = await openAppForNewRun(flags);
  const own = parseEvalFlags(flags);
  const schema = settingsSchema(app.builtins, await loadExtensions(app, { trust: flags.trust }));
  const { settings, layers } = await loadSettings(app, schema, settingsFromFlags(flags), flags.trust);
  const { taskSteps, taskCost, taskTime } = settings;
  const setting: TrialConfig = {
    suite: findSuite(app, name),
    only: own.task,
    repositories: (statOf(own.repositories) ? resolve(own.repositories) : own.repositories).replace(/\/+$/, ''),
    repeats: own.repeats,
    hasDocker: settings.sandbox === 'docker',
    image: settings.image,
    limits: { steps: taskSteps, cost: taskCost, ms: taskTime ? parseDuration(taskTime) : undefined },
  };
  const isBenchmark = readSuite(setting).some(({ prediction }) => prediction);
  const contestant = (specs: string): Promise<AgentConfig> => parseContestant(specs, app, schema, layers);
  return { app, own, settings, layers, setting, isBenchmark, contestant };
}

function runTrials(
  input: DriverInput,
  goal: string,
  contestants: AgentConfig[],
  app: AppContext,
  flags: Flags,
): Promise<void> {
  // One entry for each contestant that is Longrein itself: its own model, or undefined if it uses the run's.
  const contestantModels = contestants.flatMap(({ settings }) =>
    settings ? [settings.model as string | undefined] : [],
  );
  const agents = contestants.flatMap(({ settings }) => (settings ? [agentOf(settings)] : []));
  /**
   * Looks for each agent. With --task-cost, opens each model under that limit, so that one that cannot be used fails before any trial starts.
   */
  async function prepare(settings: RunSettings): Promise<void> {
    if (flags.cluster) return;
    for (const agent of agents) if (agent) requireUsableAgent({ ...settings, agent }, app.env);
    if (!settings.taskCost) return;
    const model = settings.model ?? modelFromKeys(app.env).id;
    const open = await createModelOpener({ ...settings, model, maxCost: settings.taskCost }, app, undefined);
    for (const id of contestantModels) await open(id ?? model);
  }
  function defaultModel(model: string | undefined): string | undefined {
    if (!contestantModels.length) return NO_MODEL;
    if (!model && agents.every(Boolean)) return defaultModelId(app.env, agents[0]);
    return model ?? (contestantModels.every(Boolean) ? contestantModels[0] : undefined);
  }
  const limits = ({ model, concurrency }: RunSettings) => ({
    // Each task has its own set-up, check and workspace.
    setup: undefined,
    verify: undefined,
    worktree: undefined,
    sandbox: 'native',
    model: defaultModel(model),
    // Trials that queue for one small server would run out of time.
    concurrency: concurrency ?? (contestantModels.some((id) => isOnThisMachine(id ?? model ?? '')) ? 1 : undefined),
  });
  return runInForeground(flags, app, (options) => startRun(goal, options, { ...input, limits, prepare }));
}

export async function evalCommand(suite: string, specs: string[], flags: Flags): Promise<void> {
  const { app, own, setting, isBenchmark, contestant } = await loadEvalInputs(suite, flags);
  const contestants = await Promise.all((specs.length ? specs : [DEFAULT_CONTESTANT]).map(contestant));
  const duplicate = contestants.find(
    ({ name }, index) => contestants.findIndex((each) => each.name === name) !== index,
  );
  if (duplicate)
    throw new UsageError(`Two contestants are called ${duplicate.name}. Label one, as in again=${duplicate.name}.`);

  const predictions = isBenchmark ? resolve(own.predictions ?? 'predictions.jsonl') : undefined;
  if (isBenchmark && (contestants.length > 1 || own.repeats > 1 || own.minPass))
    throw new UsageError(`${suite} is judged elsewhere, so it takes one contestant, no --repeats and no --min-pass.`);
  if (predictions && statOf(predictions))
    throw new UsageError(`${predictions} is there already. Move it, or name another file with --predictions.`);
  const event = defined({ ...setting, contestants, minimum: own.minPass / 100, predictions });
  const goal = `Eval of ${suite}: ${contestants.map(({ name }) => name).join(' against ')}`;
  const carries = [setting.suite, ...(predictions ? [predictions] : [])];
  await runTrials({ name: 'eval', events: [event], carries }, goal, contestants, app, flags);
}

export async function evolveCommand(suite: string, flags: Flags): Promise<void> {
  const { app, own, settings, layers, setting, isBenchmark, contestant } = await loadEvalInputs(suite, flags);
  if (isBenchmark) throw new UsageError(`${suite} is judged elsewhere, so nothing can be learnt from it here.`);
  if (agentOf(settings))
    throw new UsageError("evolve improves Longrein's own loop, and not another agent. Add --agent longrein.");
  const wanted = settings.profile?.toLowerCase().replace(/@\d+$/, '');
  const name = !wanted || wanted === DEFAULT_PROFILE ? 'evolved' : wanted;
  // An empty change creates the profile if it is new.
  updateProfileHistory(app.home, name, () => {});
  const { name: version, profile } = await loadProfile(app.home, name, resolve);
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
    prompts: promptSections(features.filter((each) => each !== smallModel || incumbent.settings?.preset === 'small')),
    toolDescriptions: Object.fromEntries(shown.map((tool) => [tool.name, tool.description])),
  });
  await runTrials({ name: 'evolve', events: [event] }, `Evolution of ${name} on ${suite}`, [incumbent], app, flags);
}

export async function evalAddCommand(
  run: string,
  flags: { suite: string; name?: string; setup?: string },
): Promise<void> {
  const app = createAppContext();
  const suite = flags.suite.includes('/') ? resolve(app.folder, flags.suite) : join(userSuitesDir(app), flags.suite);
  const { folder, notes } = await addRegressionTask(app, await findRun(app, run), { ...flags, suite });
  print(folder);
  for (const note of notes) printStderr(note);
  printStderr(
    `To see that it fails untouched and passes with its solution:\n  longrein eval compare ${shellQuote(folder)} command:true solution`,
  );
}
