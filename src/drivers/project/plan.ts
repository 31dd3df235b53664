// The planning step: a child run writes the feature list and the checks, and is sent back until they are valid.
import { join } from 'node:path';
import { type Halt, stop } from '../../core/feature.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { oneLine } from '../../util/text.ts';
import { listExistingCheckFiles, protectedGlobs, recordCheckFiles } from './check-files.ts';
import { runFeatureChecks } from './checks.ts';
import { commitWork, holdWorkspace, type ProjectContext } from './context.ts';
import { listWritten, workspaceReleased } from './events.ts';
import { findProjectFile, INIT_FILE, isRegularFile, LIST_FILE, readChangedNotes } from './files.ts';
import { type FeatureList, type ProjectFeature, readFeatureList } from './list.ts';
import * as prompts from './prompts.ts';
import { START_UP_ID } from './state.ts';

export const PLAN_KEY = 'plan';

export async function planFeatures(context: ProjectContext): Promise<Halt | undefined> {
  const { own, run, host } = context;
  if (!own.workspaceHolder) await recordCheckFiles(context);
  const mark = await holdWorkspace(context, PLAN_KEY);
  if (!own.list) await context.git.keep(mark.files, 'start');
  if (!own.list || own.userRequest) {
    const child = await host.tree.run({
      key: `${PLAN_KEY} ${own.round}.${own.list?.items.length ?? 0}`,
      task: prompts.plannerTask(run.task, own.userRequest),
      terms: { label: 'prepare', isJudged: true, budgetScope: { name: 'planning the features', spent: 0 } },
      settings: { protect: own.list && [...protectedGlobs(own), ...listExistingCheckFiles(run.folder, own)] },
      onRequest: async () => (await validatePlan(context)) ?? null,
    });
    await context.git.restoreUncommitted(mark);
    if (child.outcome !== 'done') return stop('not-prepared', `The project could not be prepared. ${child.reason}`);
    const notes = own.list ? [] : readChangedNotes(context);
    await host.record(...notes, listWritten({ list: await readPlannedList(context), by: 'model' }));
  }
  await commitWork(context, mark, PLAN_KEY, `Plan the features\n\n${oneLine(run.task, 500)}`);
  await host.record(workspaceReleased({ key: PLAN_KEY }));
  return undefined;
}

/** Reads the list that the planner wrote. If the project has a list already, only the new entries are taken. */
async function readPlannedList({ own, run }: ProjectContext): Promise<FeatureList> {
  const path = findProjectFile(run.folder, LIST_FILE);
  if (!isRegularFile(path)) throw new UsageError(`There is no ${LIST_FILE}.`);
  const list = await readFeatureList(path);
  return own.list ? { ...own.list, items: [...own.list.items, ...newFeaturesIn(list, own.list)] } : list;
}

export function newFeaturesIn({ items }: FeatureList, old: FeatureList | undefined): ProjectFeature[] {
  const known = new Set(old?.items.map(({ id }) => id));
  return items.filter(({ id }) => !known.has(id)).map((feature) => ({ ...feature, passes: false }));
}

/** Returns the reply that sends the planner back, or undefined if its work is valid. */
async function validatePlan(context: ProjectContext): Promise<string | undefined> {
  let list: FeatureList;
  try {
    list = await readPlannedList(context);
  } catch (error) {
    if (error instanceof UsageError) return prompts.notAccepted(messageOf(error));
    throw error;
  }
  const added = newFeaturesIn(list, context.own.list);
  if (!added.length) return prompts.notAccepted('The list has no new feature.');
  if (!context.own.list && !isRegularFile(join(context.run.folder, INIT_FILE)))
    return prompts.notAccepted(`There is no ${INIT_FILE}.`);
  const scripts = added.flatMap(({ check }) => check?.match(/(?<![\w/-])checks\/[\w./-]+\.\w+/g) ?? []);
  const unwritten = scripts.find((path) => !isRegularFile(join(context.run.folder, path)));
  if (unwritten) return prompts.notAccepted(`A check runs ${unwritten}, which you have not written.`);

  const failures = await runFeatureChecks(added, context);
  const broken = failures.find(
    ({ id, why }) => id === START_UP_ID || /^bash: .*line \d+: (?:syntax error|unexpected EOF)/m.test(why),
  );
  if (broken) return prompts.notAccepted(broken.why);
  const failing = new Set(failures.map(({ id }) => id));
  const alreadyPassing = added.filter(({ id, check }) => check && !failing.has(id));
  return alreadyPassing.length ? prompts.notAccepted(prompts.checksPassAlready(alreadyPassing)) : undefined;
}
