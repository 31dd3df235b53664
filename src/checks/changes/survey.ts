// Gathers everything that a run changed, sorted for judging: code, tests, configuration, ignored and uncommitted files.
import type { Host } from '../../core/host.ts';
import type { FileTree } from '../../core/snapshots.ts';
import { analyzeCheck, type CheckConfigEntry, type CheckDefinition } from '../definition/analyze-check.ts';
import type { CheckStartingPoint } from '../events.ts';
import { createPathMatcher } from '../path-matcher.ts';
import type { TestResult } from '../results/types.ts';
import type { TimeSpan } from './changed-since.ts';
import { type ClassifiedChange, classifyChanges, hasTestFiles } from './classify.ts';
import { readGitState } from './git-state.ts';
import { couldBeCode, findIgnoredChanges, type IgnoredChanges } from './ignored-files.ts';
import { findEditsInCaches } from './package-caches.ts';
import { fileChanges, treeReader, type WorkDiff } from './work.ts';

export interface ChangeSurvey {
  work: WorkDiff;
  definition: CheckDefinition;
  /** The run's changes, without the files that the check itself generates. */
  changes: ClassifiedChange[];
  /** Test and configuration files that existed before the check ran, and that changed while it ran. */
  rewritten: ClassifiedChange[];
  /** Whether the workspace had any test file when the run started. */
  hadTestFiles: boolean;
  ignored: IgnoredChanges;
  /** Changed files that differ from the run's last commit. Empty if the run made no commit. */
  uncommitted: string[];
}

export interface ChangeSurveyOptions {
  command: string;
  task: string;
  /** The task is to write the programs that the check runs. */
  isBuilding?: boolean;
  /** The run's work, as it was just before the check ran. */
  work: WorkDiff;
  /** The files as the check left them. */
  afterCheck: FileTree;
  start: CheckStartingPoint;
  /** The time in which the run could have changed files. It ends where the check began. */
  span: TimeSpan;
  /** The test results of both the first check and the final one. */
  tests: TestResult[];
  /** The file patterns and configuration entries that other checks of the same job depend on. */
  otherChecks?: { files: string[]; entries: CheckConfigEntry[] };
}

export async function surveyChanges(host: Host, options: ChangeSurveyOptions): Promise<ChangeSurvey> {
  const { command, task, isBuilding, work, afterCheck, start, span, tests, otherChecks } = options;
  const { snapshots } = host.workspace;
  const ownDefinition = await analyzeCheck(command, {
    task,
    isBuilding,
    runners: [...new Set(tests.map(({ source }) => source))],
    ...treeReader(work.start, snapshots),
  });
  const definition = {
    ...ownDefinition,
    awaited: ownDefinition.awaited.filter((path) => !work.start.has(path)),
    entries: [...ownDefinition.entries, ...(otherChecks?.entries ?? [])],
  };
  const testFiles = new Set(tests.flatMap(({ file, kind }) => (file && kind !== 'doctest' ? file : [])));
  // This check would not notice a change to another check's files, so its passing says nothing about such a change.
  const isNamedByOthers = createPathMatcher(otherChecks?.files);
  const isOfOtherCheck = (path: string): boolean =>
    isNamedByOthers(path) && work.start.has(path) && !testFiles.has(path);
  const classifier = { definition, testFiles, isOfOtherCheck, snapshots };

  const generated = new Set(start.generated);
  function isCheckOutput({ path, role }: ClassifiedChange): boolean {
    if (!generated.has(path) || role === 'config' || testFiles.has(path)) return false;
    if (role === 'test') return true;
    // Generated code counts as the run's work only if it exists and the final check left it unchanged.
    return !work.now.has(path) || work.now.get(path) !== afterCheck.get(path);
  }
  const changes = (await classifyChanges(work.changes, classifier)).filter((change) => !isCheckOutput(change));
  const changedByCheck = fileChanges(work.now, afterCheck).filter(
    ({ path, before }) => before && work.start.has(path) && !generated.has(path),
  );
  const rewritten = (await classifyChanges(changedByCheck, classifier)).filter(({ role }) => role !== 'code');

  const git = await readGitState(
    host,
    changes.map(({ path }) => path),
    start.head,
  );
  const ignored = await findIgnoredChanges(host.workspace, afterCheck, span, start.ignored);
  ignored.edited.push(...(await findEditsInCaches(host.workspace.sandbox?.cacheFolders ?? [], span)));
  const newlyIgnored = git.ignored.filter((path) => work.now.has(path) && !work.start.has(path));
  for (const path of newlyIgnored) {
    if (couldBeCode(path)) ignored.made.push(path);
    else ignored.changed.push(path);
  }
  const uncommitted = start.head === undefined ? [] : git.uncommitted.filter((path) => !git.ignored.includes(path));
  return { work, definition, changes, rewritten, hadTestFiles: hasTestFiles(work.start), ignored, uncommitted };
}
