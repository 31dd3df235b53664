// Runs agents on tasks, a few trials at a time. A trial that has a result is not run again.

import { join } from 'node:path';
import pLimit from 'p-limit';
import { awaitAll } from '../../core/children.ts';
import { servicesOf } from '../../core/services.ts';
import { messageOf, StorageError, UsageError } from '../../util/errors.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import { prepareContainer, type TaskContainer } from './containers.ts';
import {
  type AgentConfig,
  type EvalContext,
  suiteSurveyed,
  type Trial,
  type TrialConfig,
  trialFinished,
  trialKeyOf,
} from './state.ts';
import { readSuite } from './suite.ts';
import type { EvalTask, TaskImage } from './task.ts';
import { runTrial, type TrialResult } from './trial.ts';
import { canUseContainerPaths, createTrialDirs, findHiddenDirs, trialDirFor } from './trial-dirs.ts';

const DEFAULT_CONCURRENCY = 4;

function imageOf({ image }: EvalTask, config: TrialConfig): TaskImage | undefined {
  if (!config.hasDocker) return undefined;
  if (image) return image;
  return config.image ? { name: config.image, isNeeded: true } : undefined;
}

function findSkipReason(task: EvalTask, config: TrialConfig, { host: { workspace } }: EvalContext): string | undefined {
  if (task.unsupported) return task.unsupported;
  if (imageOf(task, config)) return undefined;
  if (task.image?.isNeeded) return 'it needs an image; pass --sandbox docker';
  if (workspace.sandboxProblem)
    return `no sandbox can start (${workspace.sandboxProblem}); --permission full does without`;
  if (task.needsContainerPaths && !canUseContainerPaths(task, workspace))
    return "it uses a container's paths, such as /tests, which only bubblewrap and Docker can give it";
  return undefined;
}

/** Reads the suite, records which tasks are skipped and why, and returns those that can run on this machine. */
export async function surveySuite(config: TrialConfig, context: EvalContext): Promise<EvalTask[]> {
  const { own, run } = context;
  if (own.survey && own.survey.model !== run.model && Object.keys(own.trials).length)
    throw new UsageError(
      `The trials so far were made with ${own.survey.model}. Resume with that model, or start anew.`,
    );
  if (run.settings.permission === 'read-only')
    throw new UsageError('Tasks and their tests write files. Choose another --permission.');
  const all = readSuite(config).map((task) => ({ task, why: findSkipReason(task, config, context) }));
  const tasks = all.flatMap(({ task, why }) => (why ? [] : task));
  const skipped = all.flatMap(({ task, why }) => (why ? { task: task.name, why } : []));
  await context.host.record(suiteSurveyed({ model: run.model, tasks: tasks.length, skipped }));
  return tasks;
}

export const predictionFileOf = ({ host }: EvalContext, task: EvalTask): string =>
  join(trialDirFor(host.workspace, 'predictions', task.name), 'prediction.json');

export interface TrialBatch {
  contestants: AgentConfig[];
  tasks: EvalTask[];
  repeats: number;
}

/** The trials of one agent on one group of tasks. They run in order, in one directory. */
interface Lane {
  contestant: AgentConfig;
  group: EvalTask[];
  repeat: number;
}

/** The agents take turns at each task, so that a slow or failing provider affects them all alike. */
export async function runTrials(
  { contestants, tasks, repeats }: TrialBatch,
  config: TrialConfig,
  context: EvalContext,
): Promise<Trial[]> {
  const { own, run, host } = context;
  for (const { settings } of contestants)
    if (settings?.model) await servicesOf(host).catalog.model(String(settings.model));
  const groups = new Map<string, EvalTask[]>();
  for (const task of tasks) groups.set(task.group, [...(groups.get(task.group) ?? []), task]);
  const lanes: Lane[] = [];
  for (let repeat = 1; repeat <= repeats; repeat++) {
    for (const group of groups.values()) {
      for (const contestant of contestants) lanes.push({ contestant, group, repeat });
    }
  }
  const keys = lanes.flatMap(({ contestant, group, repeat }) =>
    group.map(({ name }) => trialKeyOf({ contestant: contestant.name, task: name, repeat })),
  );
  let finishedCount = keys.filter((key) => own.trials[key]).length;
  const hidden = findHiddenDirs(config.suite, host.workspace);
  const containers = new Map<string, Promise<TaskContainer>>();

  async function runTrialInLane(task: EvalTask, lane: Lane, key: string, folder: string): Promise<TrialResult> {
    try {
      const image = imageOf(task, config);
      if (image && !containers.has(task.name)) containers.set(task.name, prepareContainer(image, task.workdir, host));
      const container = await containers.get(task.name);
      const dirs = createTrialDirs(folder, task, host.workspace, { hidden, container });
      const { contestant } = lane;
      const { limits } = config;
      const hasNextTask = task !== lane.group.at(-1);
      const predictionFile = predictionFileOf(context, task);
      return await runTrial({ key, task, contestant, dirs, container, limits, hasNextTask, predictionFile }, context);
    } catch (error) {
      // Whatever stops the whole run must not be recorded as one trial's error.
      host.signal.throwIfAborted();
      servicesOf(host).budget.halting.throwIfAborted();
      if (error instanceof StorageError || (error instanceof Error && 'ending' in error)) throw error;
      return { status: 'error', why: messageOf(error), ms: 0 };
    }
  }

  async function runLane(lane: Lane): Promise<void> {
    const { contestant, group, repeat } = lane;
    const folder = trialDirFor(host.workspace, contestant.name, group[0]?.group, repeat);
    let erroredTask: string | undefined;
    for (const task of group) {
      const names = { contestant: contestant.name, task: task.name, group: task.group, repeat };
      if (own.trials[trialKeyOf(names)]) continue;
      for (const signal of [host.signal, servicesOf(host).budget.halting]) signal.throwIfAborted();
      const result: TrialResult = erroredTask
        ? { status: 'error', why: `It builds on ${erroredTask}, which had an error.`, ms: 0 }
        : await runTrialInLane(task, lane, trialKeyOf(names), folder);
      if (result.status === 'error') erroredTask ??= task.name;
      await host.record(trialFinished({ trial: { ...names, ...result }, number: ++finishedCount, of: keys.length }));
    }
    // A sequence with an error keeps its directory, because resuming needs the memory of its earlier tasks.
    if (!erroredTask || group.length === 1) removeFolder(folder);
  }

  const limit = pLimit(Number(run.settings.concurrency ?? DEFAULT_CONCURRENCY));
  await awaitAll(lanes.map((lane) => limit(() => runLane(lane))));
  return keys.flatMap((key) => own.trials[key] ?? []);
}
