// Starts the next attempt: runs the smoke check, chooses the feature, and gives it a worktree if it needs one.
import { servicesOf } from '../../core/services.ts';
import { recordCheckFiles } from './check-files.ts';
import { passingFeatures, runFeatureChecks, SAMPLE_SIZE, sampleEarlierFeatures } from './checks.ts';
import type { ProjectContext } from './context.ts';
import { attemptStarted, type FeatureAttempt, featuresRechecked } from './events.ts';
import { writeProjectFiles } from './files.ts';
import type { ProjectFeature } from './list.ts';
import * as prompts from './prompts.ts';
import { featureHistoryOf, findFeature, isBlocked, type ProjectState, START_UP_ID } from './state.ts';

const SMOKE_SAMPLE_SIZE = 3;

/** Returns undefined if nothing can be attempted now. While `init.sh` fails, the only attempt is one to fix it. */
export async function startNextAttempt(context: ProjectContext): Promise<FeatureAttempt | undefined> {
  const { own, host, git, settings, run } = context;
  if (!chooseNextFeature(own) && !needsStartUpFix(own)) return undefined;
  servicesOf(host).budget.halting.throwIfAborted();
  let feature: ProjectFeature | undefined;
  if (await runSmokeCheck(context)) {
    feature = chooseNextFeature(own);
    if (!feature) return undefined;
  } else {
    const isBeingFixed = Object.values(own.open).some(({ id }) => id === START_UP_ID);
    if (isBeingFixed || isBlocked(own, START_UP_ID)) return undefined;
  }

  const id = feature?.id ?? START_UP_ID;
  const { attempts, isClaimed: isClaim, isInPlace } = featureHistoryOf(own, id);
  const key = `${feature ? id : 'init.sh'}-${attempts + 1}`;
  // A feature is merged as a snapshot, which would lack what its builder changed inside a submodule.
  const suitsWorktree = feature && !isClaim && !isInPlace && (settings.concurrency ?? 1) > 1 && !git.hasSubmodules();
  const usesWorktree = suitsWorktree && (await git.allowsWorktrees());
  await recordCheckFiles(context);
  await writeProjectFiles(context);
  const base = usesWorktree ? await git.snapshot() : undefined;
  const worktree = base ? { base, folder: await git.addWorktree(key, base), version: own.version } : undefined;
  const task = isClaim ? '' : prompts.builderTask(run.task, feature, own, await git.recentCommits());
  await host.record(attemptStarted({ key, id, task, isClaim, worktree }));
  return own.open[key];
}

const needsStartUpFix = (own: Readonly<ProjectState>): boolean =>
  Boolean(featureHistoryOf(own, START_UP_ID).why) && !isBlocked(own, START_UP_ID);

/**
 * Checks a few passing features, and returns whether `init.sh` succeeded. It checks all of them each time their number
 * has doubled, which in total costs at most twice the last such check.
 */
async function runSmokeCheck(context: ProjectContext): Promise<boolean> {
  const { own, host } = context;
  const isFull = passingFeatures(own).length >= 2 * Math.max(own.passedLastFullCheck, SAMPLE_SIZE);
  if (context.isKnownGood && !isFull) return true;
  const suspect = findFeature(own, own.suspect?.id ?? '');
  const sample = [
    ...(suspect?.passes ? [suspect] : []),
    ...sampleEarlierFeatures(undefined, own).slice(0, SMOKE_SAMPLE_SIZE),
  ];
  const failed = await runFeatureChecks(isFull ? passingFeatures(own) : sample, context);
  context.isKnownGood = failed[0]?.id !== START_UP_ID;
  await host.record(featuresRechecked({ failed, isFull: isFull && context.isKnownGood }));
  return context.isKnownGood;
}

/**
 * Features that have regressed come first, then those that only need checking, then the rest by priority and position.
 */
function chooseNextFeature(own: Readonly<ProjectState>): ProjectFeature | undefined {
  const passingIds = new Set(passingFeatures(own).map(({ id }) => id));
  const inProgress = new Set(Object.values(own.open).map(({ id }) => id));
  function urgencyOf({ id }: ProjectFeature): number {
    const history = featureHistoryOf(own, id);
    if (history.regressions) return 2;
    return history.isClaimed ? 1 : 0;
  }
  const priorityOf = ({ priority }: ProjectFeature): number => priority ?? Number.MAX_SAFE_INTEGER;
  const ready = (own.list?.items ?? [])
    .filter(({ id, passes }) => !passes && !inProgress.has(id) && !isBlocked(own, id))
    .filter(
      (feature) =>
        featureHistoryOf(own, feature.id).isClaimed || feature.dependencies.every((id) => passingIds.has(id)),
    );
  return ready.sort((a, b) => urgencyOf(b) - urgencyOf(a) || priorityOf(a) - priorityOf(b))[0];
}
