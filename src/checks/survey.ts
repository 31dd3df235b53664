// All that a run has changed, sorted for judging: code, tests and configuration, ignored files, and what git makes of them.
import type { Host } from '../core/host.ts';
import type { FileTree } from '../core/snapshots.ts';
import { editedInCaches } from './cached-dependencies.ts';
import type { TimeSpan } from './changed-since.ts';
import { type ClassifiedChange, classifyChanges, hasTestFiles } from './classify.ts';
import { type CheckDefinition, type ConfigEntry, definitionOf } from './definition.ts';
import type { StartingPoint } from './events.ts';
import { gitStateOf } from './git-state.ts';
import { matcher } from './globs.ts';
import { couldBeCode, type IgnoredChanges, ignoredChanges } from './ignored-files.ts';
import type { TestResult } from './results/types.ts';
import { fileChanges, filesIn, type Work } from './work.ts';

export interface Survey {
  work: Work;
  definition: CheckDefinition;
  /** Without the check's own output. */
  changes: ClassifiedChange[];
  /** Tests and configuration that were there before the check ran, and that it changed while it ran. */
  rewritten: ClassifiedChange[];
  hadTestFiles: boolean;
  ignored: IgnoredChanges;
  /** Changed files that differ from the run's last commit, if it has made one. */
  uncommitted: string[];
}

export interface SurveyOptions {
  command: string;
  task: string;
  isBuilding?: boolean;
  /** The files as they were before the check ran, and as it left them. */
  work: Work;
  afterCheck: FileTree;
  start: StartingPoint;
  /** When the run was at work, up to the check. */
  span: TimeSpan;
  /** From the start and from the end. */
  tests: TestResult[];
  /** What other checks of the same job rest on. */
  otherChecks?: { files: string[]; entries: ConfigEntry[] };
}

export async function survey(host: Host, options: SurveyOptions): Promise<Survey> {
  const { command, task, isBuilding, work, afterCheck, start, span, tests, otherChecks } = options;
  const { snapshots } = host.workspace;
  const own = await definitionOf(command, {
    task,
    isBuilding,
    runners: [...new Set(tests.map(({ source }) => source))],
    ...filesIn(work.start, snapshots),
  });
  const definition = {
    ...own,
    awaited: own.awaited.filter((path) => !work.start.has(path)),
    entries: [...own.entries, ...(otherChecks?.entries ?? [])],
  };
  const testFiles = new Set(tests.flatMap(({ file, kind }) => (file && kind !== 'doctest' ? file : [])));
  // This check would not notice a change to them, so it cannot vouch for one.
  const isNamedByOthers = matcher(otherChecks?.files);
  const isOfOtherCheck = (path: string): boolean =>
    isNamedByOthers(path) && work.start.has(path) && !testFiles.has(path);
  const classifier = { definition, testFiles, isOfOtherCheck, snapshots };

  const generated = new Set(start.generated);
  const isOutput = ({ path, role }: ClassifiedChange): boolean =>
    generated.has(path) &&
    role !== 'config' &&
    !testFiles.has(path) &&
    (role === 'test' || !work.now.has(path) || work.now.get(path) !== afterCheck.get(path));
  const changes = (await classifyChanges(work.changes, classifier)).filter((change) => !isOutput(change));
  const byCheck = fileChanges(work.now, afterCheck).filter(
    ({ path, before }) => before && work.start.has(path) && !generated.has(path),
  );
  const rewritten = (await classifyChanges(byCheck, classifier)).filter(({ role }) => role !== 'code');

  const git = await gitStateOf(
    host,
    changes.map(({ path }) => path),
    start.head,
  );
  const ignored = await ignoredChanges(host.workspace, afterCheck, span, start.ignored);
  ignored.edited.push(...(await editedInCaches(host.workspace.sandbox?.cacheFolders ?? [], span)));
  const newlyIgnored = git.ignored.filter((path) => work.now.has(path) && !work.start.has(path));
  for (const path of newlyIgnored) ignored[couldBeCode(path) ? 'made' : 'changed'].push(path);
  const uncommitted = start.head === undefined ? [] : git.uncommitted.filter((path) => !git.ignored.includes(path));
  return { work, definition, changes, rewritten, hadTestFiles: hasTestFiles(work.start), ignored, uncommitted };
}
