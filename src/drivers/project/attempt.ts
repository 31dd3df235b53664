// Runs one attempt at a feature: a child run builds it, the harness judges it, and the work is committed or saved on a
// ref and undone.

import { basename } from 'node:path';
import { createPathMatcher } from '../../checks/path-matcher.ts';
import type { ChildResult } from '../../core/children.ts';
import { notice } from '../../core/events.ts';
import { servicesOf } from '../../core/services.ts';
import { isObject } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { clip, formatList, oneLine } from '../../util/text.ts';
import type { RepositoryMark } from '../../workspace/git/repository.ts';
import { agentOf } from '../acp/contract.ts';
import { budgetScopeFor } from './budget.ts';
import { checkFilesOf, listExistingCheckFiles, protectedGlobs } from './check-files.ts';
import { runFeatureChecks, START_COMMAND, sampleEarlierFeatures, startCommandIn } from './checks.ts';
import { commitWork, holdWorkspace, type ProjectContext } from './context.ts';
import { type AttemptVerdict, attemptJudged, type FeatureAttempt, featureBuilt, workspaceReleased } from './events.ts';
import { findProjectFile, INIT_FILE, isRegularFile, LIST_FILE, PROGRESS_FILE, writeProjectFiles } from './files.ts';
import { type FeatureList, type ProjectFeature, readFeatureList } from './list.ts';
import { newFeaturesIn } from './plan.ts';
import * as prompts from './prompts.ts';
import { reviewInBrowser } from './reviewer.ts';
import { featureHistoryOf, findFeature, START_UP_ID } from './state.ts';

const MAX_PROPOSALS_PER_ATTEMPT = 5;
const MAX_PROPOSALS_PER_PROJECT = 25;

/** After an interruption this continues the attempt, and skips the steps that the journal has already. */
export async function runAttempt(attempt: FeatureAttempt, context: ProjectContext): Promise<AttemptVerdict> {
  const { key, id, worktree } = attempt;
  const { git, host, own } = context;
  // Building in a worktree does not need the workspace, so several attempts can do it at once.
  const worktreeFailure = worktree ? await runBuilder(attempt, context) : undefined;
  return context.withWorkspace(async () => {
    const mark = await holdWorkspace(context, key);
    context.isKnownGood = false;
    let { verdict } = attempt;
    if (!verdict) {
      const buildFailure = worktreeFailure ?? (await runBuilder(attempt, context));
      verdict = buildFailure ?? (await judgeAttempt(attempt, mark, context));
      await host.record(attemptJudged({ key, id, verdict }));
    }

    let savedRef: string | undefined;
    if (verdict.why) savedRef = await undoAttempt(attempt, mark, context);
    else await commitWork(context, mark, key, prompts.commitMessage(findFeature(own, id), attempt));
    if (worktree) await git.removeWorktree(key);
    await host.record(workspaceReleased({ key, aside: savedRef }));
    context.isKnownGood = !verdict.why;
    return verdict;
  });
}

/** Saves a failed attempt's work on a ref and restores the workspace. Returns the ref, if there was any work. */
async function undoAttempt(
  { key, worktree }: FeatureAttempt,
  mark: RepositoryMark,
  context: ProjectContext,
): Promise<string | undefined> {
  const { git, run } = context;
  let savedRef: string | undefined;
  if (worktree && statOf(worktree.folder)) {
    await absorbRepositories(worktree.folder, context);
    savedRef = await git.at(worktree.folder).saveOnRef(worktree.base, key);
  } else {
    await absorbRepositories(run.folder, context);
    savedRef = await git.saveOnRef(mark.files, key, mark.head);
  }
  await git.resetTo(mark);
  await writeProjectFiles(context);
  return savedRef;
}

/** Runs the builder, unless there is nothing left to build. Returns a verdict only if the attempt has failed. */
async function runBuilder(attempt: FeatureAttempt, context: ProjectContext): Promise<AttemptVerdict | undefined> {
  const { key, id, task, worktree, isClaim, work, verdict } = attempt;
  const { own, host, run, settings } = context;
  const feature = findFeature(own, id);
  if (!feature && id !== START_UP_ID) return { why: 'It is no longer on the list.', isExcused: true };
  if (isClaim || work || verdict) return undefined;

  const folder = worktree?.folder ?? run.folder;
  const { attempts } = featureHistoryOf(own, id);
  const label = oneLine(id, 60) + (attempts > 1 ? `, attempt ${attempts}` : '');
  const child = await host.tree.run({
    key,
    task,
    folder,
    terms: {
      label,
      setup: feature && startCommandIn(folder),
      isBuilding: true,
      budgetScope: budgetScopeFor(key, context),
      brief: prompts.reviewBrief(run.task, feature),
      otherChecks: checkFilesOf(own),
    },
    settings: {
      verify: feature ? feature.check : START_COMMAND,
      // A feature without a check gets no reviewer who could accept a change to the other features' checks.
      protect: [...protectedGlobs(own), ...(feature && !feature.check ? listExistingCheckFiles(folder, own) : [])],
      team: settings.team,
      reviews: run.settings.reviews,
    },
    // The builder asks which check to run, since it may have corrected its own in the list.
    onRequest: async () => (await tryReadList(folder))?.items.find((each) => each.id === id)?.check ?? null,
  });
  if (child.outcome !== 'done') {
    // A run that fails like this before its first step would do so for every feature.
    // Another agent shows only in its first step that it is not signed in.
    const isAtStart = child.steps <= (agentOf(run.settings) ? 1 : 0);
    const fatal = isAtStart && ['wrong-request', 'settings'].includes(child.cause) ? child.cause : undefined;
    return {
      why: prompts.runFailed(child, await findLastCheckFeedback(child, context)),
      fatal,
      isExcused: fatal !== undefined,
    };
  }
  const list = await tryReadList(folder);
  const proposals = list ? newFeaturesIn(list, own.list).slice(0, MAX_PROPOSALS_PER_ATTEMPT) : [];
  const { verify } = child.findings;
  const check =
    feature?.check && isObject(verify) && verify.command !== feature.check ? String(verify.command) : undefined;
  await host.record(featureBuilt({ key, work: { summary: clip(child.answer, 1000), proposals, check } }));
  return undefined;
}

/** Returns undefined if the builder has removed the list or made it invalid. */
async function tryReadList(folder: string): Promise<FeatureList | undefined> {
  const path = findProjectFile(folder, LIST_FILE);
  return isRegularFile(path) ? readFeatureList(path).catch(() => undefined) : undefined;
}

/** What the check said the last time that it sent the child run back. */
async function findLastCheckFeedback(
  { id, findings: { verify } }: ChildResult,
  { host }: ProjectContext,
): Promise<string | undefined> {
  if (!isObject(verify) || verify.passed) return undefined;
  let feedback: string | undefined;
  for await (const event of servicesOf(host).storage.childHistory(id))
    if (event.type === 'message' && event.from === 'verify' && event.text.startsWith('Not done')) feedback = event.text;
  return feedback;
}

/** Merges the attempt's work into the workspace, and runs its check and a sample of the earlier ones. */
async function judgeAttempt(
  attempt: FeatureAttempt,
  mark: RepositoryMark,
  context: ProjectContext,
): Promise<AttemptVerdict> {
  const { key, id, worktree } = attempt;
  const { own, git, run } = context;
  // If other work was committed since the worktree was made, a failure may come from the combination.
  const isExcused = worktree && worktree.version !== own.version;
  const { folder = run.folder, base = mark.files } = worktree ?? {};
  await absorbRepositories(folder, context);
  const projectFiles = [LIST_FILE, PROGRESS_FILE].map((name) => basename(findProjectFile(run.folder, name)));
  if (worktree) {
    await git.at(folder).restore(base, projectFiles);
    const conflicts = await git.mergeIn(base, await git.at(folder).snapshot());
    if (conflicts.length)
      return { why: `Its work conflicts with later work in ${formatList(conflicts, 10)}.`, isExcused: true };
  }
  await git.restoreUncommitted(mark);
  await writeProjectFiles(context);

  const listedFeature = findFeature(own, id);
  const feature = listedFeature && { ...listedFeature, check: attempt.work?.check ?? listedFeature.check };
  const beforeChecks = await git.snapshot();
  const [failed] = await runFeatureChecks(feature ? [feature, ...sampleEarlierFeatures(feature, own)] : [], context, {
    stopsAtFirst: true,
  });
  const isProtected = createPathMatcher([...checkFilesOf(own).files, ...protectedGlobs(own)]);
  const changes = await git.changesSince(beforeChecks);
  const altered = changes.filter(({ path, isNew }) => !isNew && isProtected(path)).map(({ path }) => path);
  if (altered.length)
    return { why: `Running ${INIT_FILE} or the checks changes what checks rest on: ${formatList(altered, 8)}.` };
  if (failed && failed.id !== id && failed.id !== START_UP_ID)
    return { why: `It broke the earlier feature ${failed.id}: ${failed.why}`, broke: failed.id, isExcused };
  let why = failed?.why;
  if (!failed && feature && !feature.check) why = await reviewInBrowser(feature, key, context);
  return why ? { why, isExcused } : { accepted: await acceptProposals(attempt, context) };
}

/**
 * Turns nested git repositories into plain directories. Scaffolding tools create them, and git would see none of their
 * files.
 */
async function absorbRepositories(folder: string, { git, host }: ProjectContext): Promise<void> {
  const names = await git.at(folder).absorbNestedRepositories();
  if (names.length)
    await host.record(notice(`Now a part of the project, with .git renamed to .longrein-git: ${formatList(names, 5)}`));
}

/** The builder's proposals that join the list. As in the first list, a feature's check must not pass yet. */
async function acceptProposals({ work }: FeatureAttempt, context: ProjectContext): Promise<ProjectFeature[]> {
  const { own } = context;
  const offered = (work?.proposals ?? [])
    .filter(({ id }) => !findFeature(own, id))
    .slice(0, MAX_PROPOSALS_PER_PROJECT - own.acceptedProposals);
  const failures = offered.length ? await runFeatureChecks(offered, context) : [];
  const failing = new Set(failures.map(({ id }) => id));
  const valid = offered.filter(({ id, check }) => !check || failing.has(id));
  const isKnown = (id: string): boolean => Boolean(findFeature(own, id)) || valid.some((feature) => feature.id === id);
  return valid.map(({ dependencies, written, ...rest }) => ({
    ...rest,
    dependencies: dependencies.filter(isKnown),
    written: { ...written, depends_on: undefined, dependencies: dependencies.filter(isKnown), proposed: true },
  }));
}
