// Putting contestants through tasks, a few trials at a time. What has been judged is not run again.

import { join } from 'node:path';
import pLimit from 'p-limit';
import { allOf } from '../../core/children.ts';
import { servicesOf } from '../../core/services.ts';
import { messageOf, StorageError, UsageError } from '../../util/errors.ts';
import { removeFolder } from '../../workspace/files/folders.ts';
import { type Container, containerOf } from './containers.ts';
import { type AgentConfig, type EvalContext, judged, keyOf, type Setting, surveyed, type Trial } from './state.ts';
import { readSuite } from './suite.ts';
import type { Image, Task } from './task.ts';
import { type Result, runTrial } from './trial.ts';
import { arenaAt, canAlias, folderFor, hiddenFor } from './trial-dirs.ts';

const DEFAULT_CONCURRENCY = 4;

const imageOf = ({ image }: Task, setting: Setting): Image | undefined =>
  setting.hasDocker ? (image ?? (setting.image ? { name: setting.image, isNeeded: true } : undefined)) : undefined;

function whySkipped(task: Task, setting: Setting, { host: { workspace } }: EvalContext): string | undefined {
  if (task.unsupported || imageOf(task, setting)) return task.unsupported;
  if (task.image?.isNeeded) return 'it needs an image; pass --sandbox docker';
  if (workspace.sandboxProblem)
    return `no sandbox can start (${workspace.sandboxProblem}); --permission full does without`;
  return task.needsAliases && !canAlias(task, workspace)
    ? "it uses a container's paths, such as /tests, which only bubblewrap and Docker can give it"
    : undefined;
}

/** The tasks that can run here. */
export async function survey(setting: Setting, context: EvalContext): Promise<Task[]> {
  const { own, run } = context;
  if (own.survey && own.survey.model !== run.model && Object.keys(own.trials).length)
    throw new UsageError(
      `The trials so far were made with ${own.survey.model}. Resume with that model, or start anew.`,
    );
  if (run.settings.permission === 'read-only')
    throw new UsageError('Tasks and their tests write files. Choose another --permission.');
  const all = readSuite(setting).map((task) => ({ task, why: whySkipped(task, setting, context) }));
  const tasks = all.flatMap(({ task, why }) => (why ? [] : task));
  const skipped = all.flatMap(({ task, why }) => (why ? { task: task.name, why } : []));
  await context.host.record(surveyed({ model: run.model, tasks: tasks.length, skipped }));
  return tasks;
}

export const predictionFileOf = ({ host }: EvalContext, task: Task): string =>
  join(folderFor(host.workspace, 'predictions', task.name), 'prediction.json');

export interface Round {
  contestants: AgentConfig[];
  tasks: Task[];
  repeats: number;
}

/** The contestants take turns at each task, so that a bad hour of the provider's hits all alike. */
export async function measure(
  { contestants, tasks, repeats }: Round,
  setting: Setting,
  context: EvalContext,
): Promise<Trial[]> {
  const { own, run, host } = context;
  for (const { settings } of contestants)
    if (settings?.model) await servicesOf(host).catalog.model(String(settings.model));
  const groups = new Map<string, Task[]>();
  for (const task of tasks) groups.set(task.group, [...(groups.get(task.group) ?? []), task]);
  const lanes = Array.from({ length: repeats }, (_, index) => index + 1).flatMap((repeat) =>
    [...groups.values()].flatMap((group) => contestants.map((contestant) => ({ contestant, group, repeat }))),
  );
  const keys = lanes.flatMap(({ contestant, group, repeat }) =>
    group.map(({ name }) => keyOf({ contestant: contestant.name, task: name, repeat })),
  );
  let number = keys.filter((key) => own.trials[key]).length;
  const hidden = hiddenFor(setting.suite, host.workspace);
  const containers = new Map<string, Promise<Container>>();

  async function attempt(task: Task, lane: (typeof lanes)[number], key: string, folder: string): Promise<Result> {
    try {
      const image = imageOf(task, setting);
      if (image && !containers.has(task.name)) containers.set(task.name, containerOf(image, task.workdir, host));
      const container = await containers.get(task.name);
      const arena = arenaAt(folder, task, host.workspace, { hidden, container });
      const [{ contestant }, { limits }, isFollowed] = [lane, setting, task !== lane.group.at(-1)];
      const predictionFile = predictionFileOf(context, task);
      return await runTrial({ key, task, contestant, arena, container, limits, isFollowed, predictionFile }, context);
    } catch (error) {
      host.signal.throwIfAborted();
      servicesOf(host).budget.halting.throwIfAborted();
      if (error instanceof StorageError || (error instanceof Error && 'ending' in error)) throw error;
      return { status: 'error', why: messageOf(error), ms: 0 };
    }
  }

  async function follow(lane: (typeof lanes)[number]): Promise<void> {
    const { contestant, group, repeat } = lane;
    const folder = folderFor(host.workspace, contestant.name, group[0]?.group, repeat);
    let broken: string | undefined;
    for (const task of group) {
      const names = { contestant: contestant.name, task: task.name, group: task.group, repeat };
      if (own.trials[keyOf(names)]) continue;
      for (const signal of [host.signal, servicesOf(host).budget.halting]) signal.throwIfAborted();
      const result: Result = broken
        ? { status: 'error', why: `It builds on ${broken}, which had an error.`, ms: 0 }
        : await attempt(task, lane, keyOf(names), folder);
      if (result.status === 'error') broken ??= task.name;
      await host.record(judged({ trial: { ...names, ...result }, number: ++number, of: keys.length }));
    }
    // A sequence needs its memory when it is tried again.
    if (!broken || group.length === 1) removeFolder(folder);
  }

  const slots = pLimit(Number(run.settings.concurrency ?? DEFAULT_CONCURRENCY));
  await allOf(lanes.map((lane) => slots(() => follow(lane))));
  return keys.flatMap((key) => own.trials[key] ?? []);
}
