// One attempt at a feature: a fresh run builds it, the harness judges it, and it is committed or set aside.

import { basename } from 'node:path';
import { matcher } from '../../checks/globs.ts';
import type { ChildResult } from '../../core/children.ts';
import { notice } from '../../core/events.ts';
import { servicesOf } from '../../core/services.ts';
import { isObject } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { clip, listed, oneLine } from '../../util/text.ts';
import type { Mark } from '../../workspace/git/repository.ts';
import { budgetScopeFor } from './budget.ts';
import { failuresOf, START, sampleFor, startIn } from './checks.ts';
import { type Attempt, built, judged, left, type Verdict } from './events.ts';
import { INIT, isFile, LIST, PROGRESS, pathOf, writeFiles } from './files.ts';
import { checkFilesOf, existingCheckFiles, protectedGlobs } from './guards.ts';
import { commit, enter, type Job } from './job.ts';
import { type Item, type List, readList } from './list.ts';
import { newIn } from './plan.ts';
import * as prompts from './prompts.ts';
import { review } from './reviewer.ts';
import { itemOf, START_UP, standingOf } from './state.ts';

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
    } else await commit(job, mark, key, prompts.commitMessage(itemOf(own, id), attempt));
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
    terms: {
      label,
      setup: item && startIn(folder),
      isBuilding: true,
      budgetScope: budgetScopeFor(key, job),
      brief: prompts.briefFor(run.task, item),
      otherChecks: checkFilesOf(own),
    },
    settings: {
      verify: item ? item.check : START,
      // Without a check there is no reviewer to accept a change to the others' checks.
      protect: [...protectedGlobs(own), ...(item && !item.check ? existingCheckFiles(folder, own) : [])],
      team: settings.team,
    },
    // The builder asks which check to run, since it may have corrected its own in the list.
    onRequest: async () => (await listAt(folder))?.items.find((each) => each.id === id)?.check ?? null,
  });
  if (child.outcome !== 'done') {
    const fatal = !child.steps && ['wrong-request', 'settings'].includes(child.cause) ? child.cause : undefined;
    return { why: prompts.runFailed(child, await lastObjectionTo(child, job)), fatal, isExcused: fatal !== undefined };
  }
  const list = await listAt(folder);
  const proposals = list ? newIn(list, own.list).slice(0, MOST_PROPOSALS[0]) : [];
  const { verify } = child.findings;
  const check = item?.check && isObject(verify) && verify.command !== item.check ? String(verify.command) : undefined;
  await host.record(built({ key, work: { summary: clip(child.answer, 1000), proposals, check } }));
  return undefined;
}

/** Nothing, if the builder has removed or spoilt it. */
async function listAt(folder: string): Promise<List | undefined> {
  const path = pathOf(folder, LIST);
  return isFile(path) ? readList(path).catch(() => undefined) : undefined;
}

/** What the check said when it last sent that run back. */
async function lastObjectionTo({ id, findings: { verify } }: ChildResult, { host }: Job): Promise<string | undefined> {
  if (!isObject(verify) || verify.passed) return undefined;
  let objection: string | undefined;
  for await (const event of servicesOf(host).storage.childHistory(id))
    if (event.type === 'message' && event.from === 'verify' && event.text.startsWith('Not done'))
      objection = event.text;
  return objection;
}

async function judge(attempt: Attempt, mark: Mark, job: Job): Promise<Verdict> {
  const { key, id, worktree } = attempt;
  const { own, git, run } = job;
  const isExcused = worktree && worktree.version !== own.version;
  const { folder = run.folder, base = mark.files } = worktree ?? {};
  await absorbRepositories(folder, job);
  const ours = [LIST, PROGRESS].map((name) => basename(pathOf(run.folder, name)));
  if (worktree) await git.at(folder).restore(base, ours);
  const conflicts = worktree ? await git.mergeIn(base, await git.at(folder).snapshot()) : [];
  if (conflicts.length)
    return { why: `Its work conflicts with later work in ${listed(conflicts, 10)}.`, isExcused: true };
  await git.rescue(mark);
  await writeFiles(job);

  const listedItem = itemOf(own, id);
  const item = listedItem && { ...listedItem, check: attempt.work?.check ?? listedItem.check };
  const beforeChecks = await git.snapshot();
  const [failed] = await failuresOf(item ? [item, ...sampleFor(item, own)] : [], job, { stopsAtFirst: true });
  const isGuarded = matcher([...checkFilesOf(own).files, ...protectedGlobs(own)]);
  const altered = (await git.changesSince(beforeChecks)).flatMap(({ path, isNew }) =>
    !isNew && isGuarded(path) ? path : [],
  );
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
