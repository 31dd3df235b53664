// Drives a project: reads the user's edits, plans the features, builds them, and checks them all once more.
import type { Conclusion } from '../../core/driver.ts';
import { notice } from '../../core/events.ts';
import { type Halt, pause, stop } from '../../core/feature.ts';
import { formatList, oneLine, pluralize } from '../../util/text.ts';
import type { WorkflowContext } from '../settings.ts';
import { runAttempt } from './attempt.ts';
import { passingFeatures, runFeatureChecks } from './checks.ts';
import { commitWork, createProjectContext, type ProjectContext } from './context.ts';
import { type FeatureAttempt, featuresRechecked, userEditsRead, workspaceTaken } from './events.ts';
import { LIST_FILE, readUserEdits, writeProjectFiles } from './files.ts';
import { startNextAttempt } from './next-attempt.ts';
import { PLAN_KEY, planFeatures } from './plan.ts';
import { reviewInBrowser } from './reviewer.ts';
import { featureHistoryOf, isBlocked, type ProjectState, START_UP_ID } from './state.ts';

/** A full check that finds something broken leads to more work, and so to another full check. */
const MAX_FULL_CHECKS = 4;
/**
 * How much earlier than the last event a process may seem to have died, since the two times come from different clocks.
 */
const CLOCK_TOLERANCE_MS = 50;

export async function drive(driverContext: WorkflowContext<ProjectState>): Promise<Conclusion> {
  const context = createProjectContext(driverContext);
  const { own, git } = context;
  await recordUserEdits(context);
  const isPlanned = own.list && !own.userRequest && own.workspaceHolder?.key !== PLAN_KEY;
  let halt = isPlanned ? undefined : await planFeatures(context);
  let isClean = false;
  for (let checks = 0; !halt && !isClean && checks < MAX_FULL_CHECKS; checks++) {
    halt = await buildFeatures(context);
    isClean = !halt && (await runFinalCheck(context));
  }
  if (halt && halt.cause !== 'broken') return halt;
  await commitWork(context, await git.mark(), 'end', 'Update the list of features and the progress notes');
  return halt ?? conclusionOf(own, isClean);
}

/**
 * Records what the user has changed while no process drove the project, so that no attempt is credited or blamed for
 * it.
 */
async function recordUserEdits(context: ProjectContext): Promise<void> {
  const { own, host, git } = context;
  const stoppedAt = stopTimeOf(context);
  const isPlanning = own.workspaceHolder?.key === PLAN_KEY && (!own.list || own.userRequest);
  // A run that ends normally restores the project's files, so after that any difference is the user's.
  const editedAfter = own.interruption?.isCrash || isPlanning ? stoppedAt : 0;
  const events = isPlanning && !own.list ? [] : await readUserEdits(editedAfter, context);

  let mark = own.interruption ? await git.recoverAfterStop(stoppedAt, own.workspaceHolder?.mark) : undefined;
  // If the user has brought files of their own, the planning step commits them.
  const isAdopting = !own.list && events.length > 0 && !own.workspaceHolder;
  if (!mark && isAdopting) mark = await git.mark();
  if (mark) events.push(workspaceTaken({ key: own.workspaceHolder?.key ?? PLAN_KEY, mark }));
  await host.record(...events, userEditsRead(null));
  if (!isPlanning) await writeProjectFiles(context);
}

/** When the last process stopped. Infinity means that no change to a file can be attributed to the user. */
function stopTimeOf({ own, host }: ProjectContext): number {
  const { diedAt = 0 } = host.workspace;
  const { at = 0, isCrash } = own.interruption ?? {};
  if (diedAt === Infinity) return Infinity;
  if (!isCrash) return at;
  // The last event may be long before the crash, so only the time of death will do, if it is known.
  return diedAt >= at - CLOCK_TOLERANCE_MS ? diedAt : Infinity;
}

/** Runs attempts until none can start. Returns a halt if the project must pause or stop. */
async function buildFeatures(context: ProjectContext): Promise<Halt | undefined> {
  const { own, settings } = context;
  const running = new Set<Promise<void>>();
  let halt: Halt | undefined;
  const awaitsUserReview = (): boolean => Boolean(own.isUnreviewed && settings.review);

  function start(attempt: FeatureAttempt): void {
    const work = runAttempt(attempt, context).then(({ fatal, why = '' }) => {
      if (fatal) halt = stop(fatal, why);
      running.delete(work);
    });
    work.catch(() => {}); // `Promise.race` below rethrows it.
    running.add(work);
  }

  try {
    // The workspace still has the files of the attempt that held it, so that attempt finishes before any other starts.
    const heldWorkspace = own.open[own.workspaceHolder?.key ?? ''];
    if (heldWorkspace) start(heldWorkspace);
    await Promise.all(running);
    for (const attempt of Object.values(own.open)) start(attempt);
    for (;;) {
      const hasRoom = running.size < (settings.concurrency ?? 1) && !halt && !awaitsUserReview();
      const next = hasRoom ? await context.withWorkspace(() => startNextAttempt(context)) : undefined;
      if (next) start(next);
      else if (running.size) await Promise.race(running);
      else break;
    }
  } finally {
    await Promise.allSettled(running);
  }
  if (halt) return halt;
  if (awaitsUserReview()) return pause('review', `Read ${LIST_FILE}, change what you like, and resume.`);
  const { why = '' } = featureHistoryOf(own, START_UP_ID);
  return isBlocked(own, START_UP_ID)
    ? stop('broken', `The project does not start, and could not be fixed. ${oneLine(why, 400)}`)
    : undefined;
}

/** The final check. A feature without a check command is reviewed again if anything was committed since it passed. */
async function runFinalCheck(context: ProjectContext): Promise<boolean> {
  const { own, host } = context;
  await host.record(notice(`Checking ${pluralize(passingFeatures(own).length, 'feature')} once more.`));
  const failed = await runFeatureChecks(passingFeatures(own), context);
  const stale = passingFeatures(own).filter(
    ({ id, check }) => !check && featureHistoryOf(own, id).passedAt !== own.version,
  );
  if (!failed.length) {
    for (const feature of stale) {
      const why = await reviewInBrowser(feature, `${feature.id} at ${own.round}.${own.version}`, context);
      if (why) failed.push({ id: feature.id, why });
    }
  }
  context.isKnownGood = false;
  await host.record(featuresRechecked({ failed, isFull: true }));
  return !failed.length;
}

function conclusionOf(own: Readonly<ProjectState>, isClean: boolean): Conclusion {
  const items = own.list?.items ?? [];
  const notPassing = items.filter(({ passes }) => !passes).map(({ id }) => id);
  if (notPassing.length || !isClean) {
    const what = notPassing.length ? `Not passing: ${formatList(notPassing, 10)}.` : 'The last full check failed.';
    return stop('blocked', `${what} Resuming gives each new attempts, and you may edit ${LIST_FILE} first.`);
  }
  const modelJudged = items.filter(({ check }) => !check).length;
  const answer = `Built and checked: ${pluralize(items.length, 'feature')}${modelJudged ? ` (${modelJudged} model-judged)` : ''}.`;
  return { kind: 'done', answer, reason: 'Every feature has passed the final check.' };
}
