// One attempt at a feature: a fresh run builds it, the harness judges it, and it is committed or set aside.
import { basename } from 'node:path';
import { notice } from '../../core/events.ts';
import { clip, listed, oneLine } from '../../core/text.ts';
import { statOf } from '../../workspace/paths.ts';
import type { Mark } from '../../workspace/repository.ts';
import { failuresOf, START, sampleFor, startIn } from './checks.ts';
import { type Attempt, built, judged, left, type Verdict } from './events.ts';
import { INIT, isFile, LIST, PROGRESS, pathOf, writeFiles } from './files.ts';
import { guardOf, putGuardedBack } from './guards.ts';
import { commit, enter, type Job } from './job.ts';
import { type Item, readList } from './list.ts';
import { newIn } from './plan.ts';
import { review } from './reviewer.ts';
import { itemOf, START_UP, standingOf } from './state.ts';
import * as words from './words.ts';

/** From one attempt, and from all. */
const MOST_PROPOSALS = [5, 25] as const;

export async function carryOut(attempt: Attempt, job: Job): Promise<Verdict> {
  const { key, id, worktree } = attempt;
  const { git, host, own } = job;
  const failure = worktree && (await build(attempt, job));
  return job.inRoot(async () => {
    const mark = await enter(job, key);
    job.isSound = false;
    const verdict = attempt.verdict ?? failure ?? (await build(attempt, job)) ?? (await judge(attempt, mark, job));
    if (!attempt.verdict) await host.record(judged({ key, id, verdict }));

    let aside: string | undefined;
    if (verdict.why) {
      const apart = worktree && statOf(worktree.folder) ? worktree : undefined;
      await absorbRepositories(apart?.folder ?? job.run.folder, job);
      aside = await (apart ? git.at(apart.folder).setAside(apart.base, key) : git.setAside(mark.files, key, mark.head));
      await git.goBack(mark);
      await writeFiles(job);
    } else await commit(job, mark, key, words.commitMessage(itemOf(own, id), attempt));
    if (worktree) await git.removeWorktree(key);
    await host.record(left({ key, aside }));
    job.isSound = !verdict.why;
    return verdict;
  });
}

/** Returns a verdict only if the run has failed. */
async function build(attempt: Attempt, job: Job): Promise<Verdict | undefined> {
  const { key, id, task, worktree, isClaim, work, verdict } = attempt;
  const { own, host, run, settings } = job;
  const item = itemOf(own, id);
  if (!item && id !== START_UP) return { why: 'It is no longer on the list.', isExcused: true };
  if (isClaim || work || verdict) return undefined;

  const folder = worktree?.folder ?? run.folder;
  const { attempts } = standingOf(own, id);
  const label = oneLine(id, 60) + (attempts > 1 ? `, attempt ${attempts}` : '');
  const child = await host.tree.run({
    key,
    task,
    folder,
    terms: { label, setup: item && startIn(folder), isBuilding: true },
    settings: {
      verify: item ? item.check : START,
      protect: item && [...item.protect, ...guardOf(item, own).files],
      team: settings.team,
    },
  });
  if (child.outcome !== 'done') {
    const fatal = !child.steps && ['wrong-request', 'settings'].includes(child.cause) ? child.cause : undefined;
    return { why: words.runFailed(child), fatal, isExcused: fatal !== undefined };
  }
  const path = pathOf(folder, LIST);
  const list = isFile(path) ? await readList(path).catch(() => undefined) : undefined;
  const proposals = list ? newIn(list, own.list).slice(0, MOST_PROPOSALS[0]) : [];
  await host.record(built({ key, work: { summary: clip(child.answer, 1000), proposals } }));
  return undefined;
}

async function judge(attempt: Attempt, mark: Mark, job: Job): Promise<Verdict> {
  const { key, id, worktree } = attempt;
  const { own, git, run } = job;
  const isExcused = worktree && worktree.version !== own.version;
  const { folder = run.folder, base = mark.files } = worktree ?? {};
  await absorbRepositories(folder, job);
  await putGuardedBack(folder, base, job);
  const ours = [LIST, PROGRESS].map((name) => basename(pathOf(run.folder, name)));
  if (worktree) await git.at(folder).restore(base, ours);
  const conflicts = worktree ? await git.mergeIn(base, await git.at(folder).snapshot()) : [];
  if (conflicts.length)
    return { why: `Its work conflicts with later work in ${listed(conflicts, 10)}.`, isExcused: true };
  await git.rescue(mark);
  await writeFiles(job);

  const item = itemOf(own, id);
  const altered: string[] = [];
  const watch = async (): Promise<void> => void altered.push(...(await putGuardedBack(run.folder, mark.files, job)));
  const [failed] = await failuresOf(item ? [item, ...sampleFor(item, own)] : [], job, {
    stopsAtFirst: true,
    afterStart: watch,
  });
  await watch();
  if (altered.length)
    return { why: `Running ${INIT} or the checks changes what checks rest on: ${listed(altered, 8)}.` };
  if (failed && failed.id !== id && failed.id !== START_UP)
    return { why: `It broke the earlier feature ${failed.id}: ${failed.why}`, broke: failed.id, isExcused };
  const why = failed?.why ?? (item && !item.check ? await review(item, key, job) : undefined);
  return why ? { why, isExcused } : { accepted: await accepted(attempt, job) };
}

/** Scaffolding tools make one, and git would then see none of its files. */
async function absorbRepositories(folder: string, { git, host }: Job): Promise<void> {
  const names = await git.at(folder).absorb();
  if (names.length)
    await host.record(notice(`Now a part of the project, with .git renamed to .longrein-git: ${listed(names, 5)}`));
}

/** A proposal is held to the terms of the first list: its check must not pass yet. */
async function accepted({ work }: Attempt, job: Job): Promise<Item[]> {
  const { own } = job;
  const offered = (work?.proposals ?? [])
    .filter(({ id }) => !itemOf(own, id))
    .slice(0, MOST_PROPOSALS[1] - own.proposed);
  const failing = new Set((offered.length ? await failuresOf(offered, job) : []).map(({ id }) => id));
  const sound = offered.filter(({ id, check }) => !check || failing.has(id));
  const isKnown = (id: string): boolean => Boolean(itemOf(own, id)) || sound.some((item) => item.id === id);
  return sound.map(({ dependencies, written, ...item }) => ({
    ...item,
    dependencies: dependencies.filter(isKnown),
    written: { ...written, depends_on: undefined, dependencies: dependencies.filter(isKnown), proposed: true },
  }));
}
