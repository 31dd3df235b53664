// One attempt at a feature: a fresh run builds it, the harness judges it, and it is committed or set aside.
import { basename } from 'node:path';
import { notice } from '../../core/events.ts';
import { clip, listed, oneLine } from '../../core/text.ts';
import { partsOf } from '../../core/words.ts';
import { matcher } from '../../features/protect/scope.ts';
import { statOf } from '../../workspace/paths.ts';
import type { Mark } from '../../workspace/repository.ts';
import { failuresOf, START, sampleFor, startIn } from './checks.ts';
import { isFile, LIST, PROGRESS, pathOf, writeFiles } from './files.ts';
import { commit, enter, type Job } from './job.ts';
import { type Item, readList } from './list.ts';
import { newIn } from './plan.ts';
import { review } from './reviewer.ts';
import { type Attempt, built, itemOf, judged, left, START_UP, standingOf, type Verdict } from './state.ts';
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
      const [place, base] =
        worktree && statOf(worktree.folder) ? [git.at(worktree.folder), worktree.base] : [git, mark.files];
      aside = await place.setAside(base, key);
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
    settings: { verify: item ? item.check : START, protect: item?.protect, team: settings.team },
  });
  if (child.outcome !== 'done') {
    const isFatal = child.cause === 'wrong-request' && !child.steps;
    return { why: words.runFailed(child), isFatal, isExcused: isFatal };
  }
  const path = pathOf(folder, LIST);
  const list = isFile(path) ? await readList(path).catch(() => undefined) : undefined;
  const proposals = list ? newIn(list, own.list).slice(0, MOST_PROPOSALS[0]) : [];
  await host.record(built({ key, work: { summary: clip(child.answer, 1000), proposals } }));
  return undefined;
}

async function judge(attempt: Attempt, mark: Mark, job: Job): Promise<Verdict> {
  const { key, id, worktree } = attempt;
  const { own, git } = job;
  const isExcused = worktree && worktree.version !== own.version;
  await putGuardedBack(attempt, mark, job);
  const conflicts = worktree ? await git.mergeIn(worktree.base, await git.at(worktree.folder).snapshot()) : [];
  if (conflicts.length)
    return { why: `Its work conflicts with later work in ${listed(conflicts, 10)}.`, isExcused: true };
  await git.rescue(mark);
  await writeFiles(job);

  const item = itemOf(own, id);
  const [failed] = await failuresOf(item ? [item, ...sampleFor(item, own)] : [], job, { stopsAtFirst: true });
  if (failed && failed.id !== id && failed.id !== START_UP)
    return { why: `It broke the earlier feature ${failed.id}: ${failed.why}`, broke: failed.id, isExcused };
  const why = failed?.why ?? (item && !item.check ? await review(item, key, job) : undefined);
  return why ? { why, isExcused } : { accepted: await accepted(attempt, job) };
}

/** The run has protected its own check. This is for those of all the other features. */
async function putGuardedBack({ worktree }: Attempt, mark: Mark, { own, git, host, run }: Job): Promise<void> {
  const items = own.list?.items ?? [];
  const named = new Set(
    items.flatMap(({ check }) => check?.match(/[\w./-]+/g) ?? []).map((path) => path.replace(/^\.\//, '')),
  );
  const isProtected = matcher(['checks/**', ...new Set(items.flatMap(({ protect }) => protect))]);
  const isGuarded = (path: string): boolean =>
    isProtected(path) || (named.has(path) && /\b(?:tests?|specs?|checks?|verify|expected)\b/i.test(partsOf(path)));

  const [place, base] = worktree ? [git.at(worktree.folder), worktree.base] : [git, mark.files];
  const changes = await place.changes(base, await place.snapshot());
  const guarded = changes.flatMap(({ path, isNew }) => (!isNew && isGuarded(path) ? [path] : []));
  const ours = worktree ? [LIST, PROGRESS].map((name) => basename(pathOf(run.folder, name))) : [];
  await place.restore(base, [...guarded, ...ours]);
  if (guarded.length) await host.record(notice(`Put back, since checks rest on them: ${listed(guarded, 8)}`));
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
