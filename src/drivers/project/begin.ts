// The start-up routine: a smoke check, and the choice of what to attempt next.
import { servicesOf } from '../../core/services.ts';
import { failuresOf, passing, SAMPLE, sampleFor } from './checks.ts';
import { type Attempt, began, rechecked } from './events.ts';
import { writeFiles } from './files.ts';
import { noteGuards } from './guards.ts';
import type { Job } from './job.ts';
import type { Item } from './list.ts';
import * as prompts from './prompts.ts';
import { isBlocked, itemOf, type ProjectState, START_UP, standingOf } from './state.ts';

/** Nothing, if nothing can be attempted now. */
export async function begin(job: Job): Promise<Attempt | undefined> {
  const { own, host, git, settings, run } = job;
  if (!nextOf(own) && !needsMending(own)) return undefined;
  servicesOf(host).budget.halting.throwIfAborted();
  const isBroken = !(await starts(job));
  const isMending = Object.values(own.open).some(({ id }) => id === START_UP);
  const item = isBroken ? undefined : nextOf(own);
  if (isBroken ? isMending || isBlocked(own, START_UP) : !item) return undefined;

  const id = item?.id ?? START_UP;
  const { attempts, isClaimed: isClaim, isInPlace } = standingOf(own, id);
  const key = `${item ? id : 'init.sh'}-${attempts + 1}`;
  // A feature is merged as a snapshot, which would lack what its builder changed inside a submodule.
  const mayBeApart = item && !isClaim && !isInPlace && (settings.concurrency ?? 1) > 1 && !git.hasSubmodules();
  const isApart = mayBeApart && (await git.allowsWorktrees());
  await noteGuards(job);
  await writeFiles(job);
  const base = isApart && (await git.snapshot());
  const worktree = base ? { base, folder: await git.addWorktree(key, base), version: own.version } : undefined;
  const task = isClaim ? '' : prompts.building(run.task, item, own, await git.recentCommits());
  await host.record(began({ key, id, task, isClaim, worktree }));
  return own.open[key];
}

const needsMending = (own: Readonly<ProjectState>): boolean =>
  Boolean(standingOf(own, START_UP).why) && !isBlocked(own, START_UP);

/** All features are checked each time that their number has doubled, which costs no more than twice the last check. */
async function starts(job: Job): Promise<boolean> {
  const { own, host } = job;
  const isFull = passing(own).length >= 2 * Math.max(own.checked, SAMPLE);
  if (job.isSound && !isFull) return true;
  const suspect = itemOf(own, own.suspect?.id ?? '');
  const some = [...(suspect?.passes ? [suspect] : []), ...sampleFor(undefined, own).slice(0, 3)];
  const failed = await failuresOf(isFull ? passing(own) : some, job);
  job.isSound = failed[0]?.id !== START_UP;
  await host.record(rechecked({ failed, isFull: isFull && job.isSound }));
  return job.isSound;
}

/** What has broken comes first, then what only needs checking, then the rest by priority and place. */
function nextOf(own: Readonly<ProjectState>): Item | undefined {
  const done = new Set(passing(own).map(({ id }) => id));
  const busy = new Set(Object.values(own.open).map(({ id }) => id));
  const urgency = ({ id }: Item): number =>
    standingOf(own, id).relapses ? 2 : Number(Boolean(standingOf(own, id).isClaimed));
  const ready = (own.list?.items ?? [])
    .filter(({ id, passes }) => !passes && !busy.has(id) && !isBlocked(own, id))
    .filter((item) => standingOf(own, item.id).isClaimed || item.dependencies.every((id) => done.has(id)));
  const LAST = Number.MAX_SAFE_INTEGER;
  return ready.sort((a, b) => urgency(b) - urgency(a) || (a.priority ?? LAST) - (b.priority ?? LAST))[0];
}
