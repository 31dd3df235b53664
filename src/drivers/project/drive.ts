// Driving a project: take up the user's edits, plan, work the list off, and check it all once more.
import type { Conclusion } from '../../core/driver.ts';
import { notice } from '../../core/events.ts';
import { type Halt, pause, stop } from '../../core/feature.ts';
import { count, listed, oneLine } from '../../util/text.ts';
import type { JobContext } from '../settings.ts';
import { carryOut } from './attempt.ts';
import { begin } from './begin.ts';
import { failuresOf, passing } from './checks.ts';
import { type Attempt, entered, rechecked, tookUp } from './events.ts';
import { editsSince, LIST, writeFiles } from './files.ts';
import { commit, type Job, jobOf } from './job.ts';
import { PLAN, plan } from './plan.ts';
import { review } from './reviewer.ts';
import { isBlocked, type ProjectState, START_UP, standingOf } from './state.ts';

/** A full check that finds something broken leads to more work, and so to another. */
const MOST_FULL_CHECKS = 4;

export async function drive(context: JobContext<ProjectState>): Promise<Conclusion> {
  const job = jobOf(context);
  const { own, git } = job;
  await takeUp(job);
  const isPlanned = own.list && !own.wish && own.inRoot?.key !== PLAN;
  let halt = isPlanned ? undefined : await plan(job);
  let isClean = false;
  for (let checks = 0; !halt && !isClean && checks < MOST_FULL_CHECKS; checks++) {
    halt = await workOff(job);
    isClean = !halt && (await allStillPass(job));
  }
  if (halt && halt.cause !== 'broken') return halt;
  await commit(job, await git.mark(), 'end', 'Update the list of features and the progress notes');
  return halt ?? conclusionOf(own, isClean);
}

async function takeUp(job: Job): Promise<void> {
  const { own, host, git } = job;
  const { diedAt = 0 } = host.workspace;
  const { at = 0, isCrash } = own.stop ?? {};
  // The last event may be long before a crash. Without the moment itself, nothing can be said to be later.
  const stoppedAt = isCrash || diedAt === Infinity ? (diedAt >= at - 50 ? diedAt : Infinity) : at;
  const isPreparing = own.inRoot?.key === PLAN && (!own.list || own.wish);
  // A run that ends puts the files back, so then any difference is the user's.
  const edits = isPreparing && !own.list ? [] : await editsSince(isCrash || isPreparing ? stoppedAt : 0, job);
  const mark = own.stop && (await git.catchUp(stoppedAt, own.inRoot?.mark));
  const key = own.inRoot?.key ?? PLAN;
  const isAdopting = !own.list && edits.length > 0 && !own.inRoot;
  const moved = mark ?? (isAdopting ? await git.mark() : undefined);
  await host.record(...edits, ...(moved ? [entered({ key, mark: moved })] : []), tookUp(null));
  if (!isPreparing) await writeFiles(job);
}

async function workOff(job: Job): Promise<Halt | undefined> {
  const { own, settings } = job;
  const running = new Set<Promise<void>>();
  let halt: Halt | undefined;
  const isToReview = (): boolean => Boolean(own.isUnreviewed && settings.review);

  function start(attempt: Attempt): void {
    const work = carryOut(attempt, job).then(({ fatal, why = '' }) => {
      if (fatal) halt = stop(fatal, why);
      running.delete(work);
    });
    work.catch(() => {}); // It is thrown from the race.
    running.add(work);
  }

  try {
    // The one that had the workspace must be the first to have it again.
    const hadRoot = own.open[own.inRoot?.key ?? ''];
    if (hadRoot) start(hadRoot);
    await Promise.all(running);
    for (const attempt of Object.values(own.open)) start(attempt);
    for (;;) {
      const hasRoom = running.size < (settings.concurrency ?? 1) && !halt && !isToReview();
      const next = hasRoom ? await job.inRoot(() => begin(job)) : undefined;
      if (next) start(next);
      else if (running.size) await Promise.race(running);
      else break;
    }
  } finally {
    await Promise.allSettled(running);
  }
  if (halt) return halt;
  if (isToReview()) return pause('review', `Read ${LIST}, change what you like, and resume.`);
  const { why = '' } = standingOf(own, START_UP);
  return isBlocked(own, START_UP)
    ? stop('broken', `The project does not start, and could not be mended. ${oneLine(why, 400)}`)
    : undefined;
}

async function allStillPass(job: Job): Promise<boolean> {
  const { own, host } = job;
  await host.record(notice(`Checking ${count(passing(own).length, 'feature')} once more.`));
  const failed = await failuresOf(passing(own), job);
  const stale = passing(own).filter(({ id, check }) => !check && standingOf(own, id).passedAt !== own.version);
  for (const item of failed.length ? [] : stale) {
    const why = await review(item, `${item.id} at ${own.round}.${own.version}`, job);
    if (why) failed.push({ id: item.id, why });
  }
  job.isSound = false;
  await host.record(rechecked({ failed, isFull: true }));
  return !failed.length;
}

function conclusionOf(own: Readonly<ProjectState>, isClean: boolean): Conclusion {
  const items = own.list?.items ?? [];
  const open = items.filter(({ passes }) => !passes).map(({ id }) => id);
  if (open.length || !isClean) {
    const what = open.length ? `Not passing: ${listed(open, 10)}.` : 'The last full check failed.';
    return stop('blocked', `${what} Resuming gives each new attempts, and you may edit ${LIST} first.`);
  }
  const judged = items.filter(({ check }) => !check).length;
  const answer = `Built and checked: ${count(items.length, 'feature')}${judged ? ` (${judged} model-judged)` : ''}.`;
  return { kind: 'done', answer, reason: 'Every feature has passed the final check.' };
}
