// Classifies each changed file as code, test or configuration of the check.
import { basename, dirname, join } from 'node:path';
import picomatch from 'picomatch';
import { type FileChange, type FileTree, isFolder, type Snapshots } from '../../core/snapshots.ts';
import { analyzeCheck, type CheckConfigEntry, type CheckDefinition } from '../definition/analyze-check.ts';
import { changesOnlyOtherTargets } from '../definition/makefile.ts';
import { TEST_GLOBS } from '../definition/test-globs.ts';
import type { FileReplacement } from '../replace-files.ts';
import { copyConfigEntry } from './config-entries.ts';
import { nestedRustTests, splitRustTests } from './inline-tests.ts';
import { onlyAddsLines, readEntryText, treeReader } from './work.ts';

export interface ClassifiedChange extends FileChange {
  /** `test` covers tests, their helpers and their data. `config` covers a runner, a script and their settings. */
  role: 'code' | 'test' | 'config';
  /** Set if only a part of the file has this role and the rest is code. It names that part, such as `scripts.test`. */
  part?: string;
  /** The file with the new code, and the old tests and configuration. */
  withOldTests: FileReplacement;
  /** The file with the old code, and the new tests and configuration. */
  withOldCode: FileReplacement;
}

export interface ClassifierContext {
  definition: CheckDefinition;
  /** The files in which a runner has found tests. */
  testFiles: ReadonlySet<string>;
  /** Whether another check of the same project depends on the file. */
  isOfOtherCheck(path: string): boolean;
  snapshots: Snapshots;
}

/** Files that mostly serve another purpose, each with a pattern for the parts that control the test runner. */
const RUNNER_SETTINGS: [name: RegExp, part: RegExp][] = [
  [/^conftest\.py$/, /^(?:async )?def pytest_.*\n(?:[ \t)].*\n?|\r?\n)*|^(?:collect_ignore|pytest_).*/gm],
  [/^pom\.xml$/, /(?:surefire|failsafe)-plugin[\s\S]*?<\/plugin>|<(?:skip\w*|maven\.test[\w.]*|test[SF]\w+)>.*/g],
  [
    /^build\.gradle(?:\.kts)?$/,
    /^[\w.<>("']*[tT]est\b.*\{\r?\n(?:[ \t].*\n|\r?\n)*|ignoreFailures.*|\b[tT]est\.enabled.*/gm,
  ],
];

/** This directory is first on the check's PATH, so a program in it replaces any other of the same name. */
const VENV_BIN = /^\.venv\/bin\//;

/** Compiled on first use, since most runs never ask. */
let testPathMatcher: picomatch.Matcher | undefined;

export function isTestPath(path: string): boolean {
  testPathMatcher ??= picomatch(TEST_GLOBS, { dot: true });
  return testPathMatcher(path);
}
const isScript = (path: string): boolean => /\.(?:(?:ba|z)?sh|mk)$|(?:^|\/)[^./]+$/.test(path);

export const hasTestFiles = (tree: FileTree): boolean =>
  [...tree].some(([path, entry]) => !isFolder(entry) && isTestPath(path));

/** Returns a predicate: whether a whole file is a test, or a script or configuration file of the check. */
export async function createCheckFileMatcher(
  command: string,
  task: string,
  start: FileTree,
  snapshots: Snapshots,
): Promise<(path: string) => boolean> {
  const { named, configuration } = await analyzeCheck(command, { task, ...treeReader(start, snapshots) });
  const isConfiguration = picomatch(configuration, { dot: true });
  return (path) => named.includes(path) || isTestPath(path) || isConfiguration(path);
}

export async function classifyChanges(
  changes: readonly FileChange[],
  classifier: ClassifierContext,
): Promise<ClassifiedChange[]> {
  const isConfiguration = picomatch(classifier.definition.configuration, { dot: true });
  const classified: ClassifiedChange[] = [];
  for (const change of changes) classified.push(await classify(change, classifier, isConfiguration));
  return classified;
}

async function classify(
  change: FileChange,
  { definition, testFiles, isOfOtherCheck, snapshots }: ClassifierContext,
  isConfiguration: (path: string) => boolean,
): Promise<ClassifiedChange> {
  const { path, before, after } = change;
  const texts = (): [string, string] => [readEntryText(before, snapshots), readEntryText(after, snapshots)];
  const classifyWhole = (role: ClassifiedChange['role']): ClassifiedChange =>
    role === 'code'
      ? { ...change, role, withOldTests: after, withOldCode: before }
      : { ...change, role, withOldTests: before, withOldCode: after };

  const isNamed = definition.named.includes(path);
  if (isNamed && isTestPath(path) && isScript(path) && onlyAddsCases(...texts())) return classifyWhole('test');
  const isCheckScript = isNamed && !testFiles.has(path) && (isScript(path) || !isTestPath(path));
  const isConfig = isConfiguration(path) || isCheckScript || VENV_BIN.test(path) || (isOfOtherCheck(path) && !isNamed);
  if (isConfig) {
    const isEditedMakefile = /makefile$|\.mk$/i.test(path) && before;
    if (isEditedMakefile && changesOnlyOtherTargets(...texts(), definition.makeTargets)) return classifyWhole('code');
    return classifyWhole('config');
  }

  const settingsPattern = RUNNER_SETTINGS.find(([name]) => name.test(basename(path)))?.[1];
  if (settingsPattern) {
    const settingsIn = (text: string): string =>
      (text.match(settingsPattern) ?? []).map((part) => part.trim()).join('\n');
    const [oldText, newText] = texts();
    if (settingsIn(oldText) !== settingsIn(newText)) return classifyWhole('config');
  }

  const entries = definition.entries.filter(({ file }) => file === path);
  if (entries.length) return (await classifyConfigEntries(change, entries, ...texts())) ?? classifyWhole('code');
  if (isAmongTests(change, testFiles)) return classifyWhole('test');
  if (path.endsWith('.rs')) return (await classifyInlineTests(change, ...texts())) ?? classifyWhole('code');
  return classifyWhole(testFiles.has(path) ? 'test' : 'code');
}

/** Whether a shell script of tests only gained lines, none of which could end it early or make it ignore a failure. */
function onlyAddsCases(before: string, after: string): boolean {
  const countControlWords = (text: string): number =>
    text.match(/\b(?:exit|return)\b(?! +[1-9])|\b(?:exec|trap|alias|true)\b|\bset +\+/g)?.length ?? 0;
  return onlyAddsLines(before, after) && countControlWords(before) === countControlWords(after);
}

/** Decides by the file's name, and by the directories in which the runner found tests. */
function isAmongTests({ path, before }: FileChange, testFiles: ReadonlySet<string>): boolean {
  const files = [...testFiles];
  const [testFolder] = /^(?:.*\/)?[^/]*(?:testing|specs?)\//.exec(path) ?? [];
  if (testFolder && files.some((file) => file.startsWith(testFolder))) return true;
  // An existing module such as ab_test.py is code if the runner found Python tests, but none in its directory.
  const isOnlyNamedLikeTest =
    before !== undefined &&
    /_tests?\.py$/.test(path) &&
    !isTestPath(join(path, '../module.py')) &&
    files.some((file) => file.endsWith('.py')) &&
    !files.some((file) => dirname(file) === dirname(path));
  return isTestPath(path) && !isOnlyNamedLikeTest;
}

/** Classifies a shared configuration file. Returns undefined if none of the check's entries in it changed. */
async function classifyConfigEntries(
  change: FileChange,
  entries: CheckConfigEntry[],
  before: string,
  after: string,
): Promise<ClassifiedChange | undefined> {
  const changed: string[] = [];
  let withOldTests = after;
  let withOldCode = before;
  for (const { file, keys } of entries) {
    const restored = await copyConfigEntry(file, keys, before, withOldTests);
    if (restored === withOldTests) continue;
    changed.push(keys.join('.'));
    withOldTests = restored;
    withOldCode = await copyConfigEntry(file, keys, after, withOldCode);
  }
  if (!changed.length) return undefined;
  return {
    ...change,
    role: 'config',
    part: changed.join(', '),
    withOldTests: { text: withOldTests },
    withOldCode: { text: withOldCode },
  };
}

/** Classifies a Rust source file. Returns undefined if its inline tests did not change. */
async function classifyInlineTests(
  change: FileChange,
  before: string,
  after: string,
): Promise<ClassifiedChange | undefined> {
  const old = await splitRustTests(before);
  const now = await splitRustTests(after);
  const hasLostNestedTest = old && now && nestedRustTests(old.code).some((text) => !now.code.includes(text));
  // The old tests cannot be combined with the new code. The role `config` sends the change to the reviewer.
  if (!old || !now || hasLostNestedTest)
    return { ...change, role: 'config', part: 'the tests', withOldTests: change.after, withOldCode: change.before };
  if (old.tests === now.tests) return undefined;
  return {
    ...change,
    role: 'test',
    part: 'the tests',
    withOldTests: change.after && { text: `${now.code}\n${old.tests}\n` },
    withOldCode: change.before && { text: `${old.code}\n${now.tests}\n` },
  };
}
