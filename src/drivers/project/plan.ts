// The run that only prepares: it writes the list, which is sent back until it is sound.
import { join } from 'node:path';
import { type Halt, stop } from '../../core/feature.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { oneLine } from '../../util/text.ts';
import { failuresOf } from './checks.ts';
import { left, listed } from './events.ts';
import { INIT, isFile, LIST, notesIn, pathOf } from './files.ts';
import { existingCheckFiles, noteGuards, protectedGlobs } from './guards.ts';
import { commit, enter, type Job } from './job.ts';
import { type Item, type List, readList } from './list.ts';
import * as prompts from './prompts.ts';
import { START_UP } from './state.ts';

export const PLAN = 'plan';

export async function plan(job: Job): Promise<Halt | undefined> {
  const { own, run, host } = job;
  if (!own.inRoot) await noteGuards(job);
  const mark = await enter(job, PLAN);
  if (!own.list) await job.git.keep(mark.files, 'start');
  if (!own.list || own.wish) {
    const child = await host.tree.run({
      key: `${PLAN} ${own.round}.${own.list?.items.length ?? 0}`,
      task: prompts.preparing(run.task, own.wish),
      terms: { label: 'prepare', isJudged: true, budgetScope: { name: 'planning the features', spent: 0 } },
      settings: { protect: own.list && [...protectedGlobs(own), ...existingCheckFiles(run.folder, own)] },
      onRequest: async () => (await objectionTo(job)) ?? null,
    });
    await job.git.rescue(mark);
    if (child.outcome !== 'done') return stop('not-prepared', `The project could not be prepared. ${child.reason}`);
    const notes = own.list ? [] : notesIn(job);
    await host.record(...notes, listed({ list: await listIn(job), by: 'model' }));
  }
  await commit(job, mark, PLAN, `Plan the features\n\n${oneLine(run.task, 500)}`);
  await host.record(left({ key: PLAN }));
  return undefined;
}

/** Of a list that is being added to, only the new entries count. */
async function listIn({ own, run }: Job): Promise<List> {
  const path = pathOf(run.folder, LIST);
  if (!isFile(path)) throw new UsageError(`There is no ${LIST}.`);
  const list = await readList(path);
  return own.list ? { ...own.list, items: [...own.list.items, ...newIn(list, own.list)] } : list;
}

export function newIn({ items }: List, old: List | undefined): Item[] {
  const known = new Set(old?.items.map(({ id }) => id));
  return items.filter(({ id }) => !known.has(id)).map((item) => ({ ...item, passes: false }));
}

async function objectionTo(job: Job): Promise<string | undefined> {
  const list = await listIn(job).catch((error) =>
    error instanceof UsageError ? messageOf(error) : Promise.reject(error),
  );
  if (typeof list === 'string') return prompts.sentBack(list);
  const added = newIn(list, job.own.list);
  if (!added.length) return prompts.sentBack('The list has no new feature.');
  if (!job.own.list && !isFile(join(job.run.folder, INIT))) return prompts.sentBack(`There is no ${INIT}.`);
  const scripts = added.flatMap(({ check }) => check?.match(/(?<![\w/-])checks\/[\w./-]+\.\w+/g) ?? []);
  const unwritten = scripts.find((path) => !isFile(join(job.run.folder, path)));
  if (unwritten) return prompts.sentBack(`A check runs ${unwritten}, which you have not written.`);

  const failures = await failuresOf(added, job);
  const broken = failures.find(
    ({ id, why }) => id === START_UP || /^bash: .*line \d+: (?:syntax error|unexpected EOF)/m.test(why),
  );
  if (broken) return prompts.sentBack(broken.why);
  const failing = new Set(failures.map(({ id }) => id));
  const idle = added.filter(({ id, check }) => check && !failing.has(id));
  return idle.length ? prompts.sentBack(prompts.passAlready(idle)) : undefined;
}
