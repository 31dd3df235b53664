// Telling, for each changed file, what of it is code and what judges the code.
import { basename, dirname, join } from 'node:path';
import picomatch from 'picomatch';
import { type FileChange, type FileTree, isFolder, type Snapshots } from '../core/snapshots.ts';
import { type CheckDefinition, type ConfigEntry, definitionOf } from './definition.ts';
import { withEntry } from './entries.ts';
import { TESTS } from './globs.ts';
import { nestedRustTests, rustParts } from './inline-tests.ts';
import { changesOnlyOtherTargets } from './makefile.ts';
import type { FileVersion } from './other-files.ts';
import { filesIn, onlyAddsLines, textOfEntry } from './work.ts';

export interface ClassifiedChange extends FileChange {
  /** `test` is for tests, their helpers and their data; `config` for a runner, a script or their settings. */
  role: 'code' | 'test' | 'config';
  /** For a file that holds code too: the part that has this role. */
  part?: string;
  /** The file with the new code and the old tests and configuration; and the other way round. */
  withOldTests: FileVersion;
  withOldCode: FileVersion;
}

export interface Classifier {
  definition: CheckDefinition;
  /** The files in which a runner has found tests. */
  testFiles: ReadonlySet<string>;
  /** Whether another check of the same project rests on that file. */
  isOfOtherCheck(path: string): boolean;
  snapshots: Snapshots;
}

/** Of files that are mostly something else: what in them steers the runner. */
const STEERING: [name: RegExp, part: RegExp][] = [
  [/^conftest\.py$/, /^(?:async )?def pytest_.*\n(?:[ \t)].*\n?|\r?\n)*|^(?:collect_ignore|pytest_).*/gm],
  [/^pom\.xml$/, /(?:surefire|failsafe)-plugin[\s\S]*?<\/plugin>|<(?:skip\w*|maven\.test[\w.]*|test[SF]\w+)>.*/g],
  [
    /^build\.gradle(?:\.kts)?$/,
    /^[\w.<>("']*[tT]est\b.*\{\r?\n(?:[ \t].*\n|\r?\n)*|ignoreFailures.*|\b[tT]est\.enabled.*/gm,
  ],
];

/** A program here runs in place of any other of its name. */
const ON_PATH = /^\.venv\/bin\//;

export const isTestPath = picomatch(TESTS, { dot: true });
const isScript = (path: string): boolean => /\.(?:(?:ba|z)?sh|mk)$|(?:^|\/)[^./]+$/.test(path);

export const hasTestFiles = (tree: FileTree): boolean =>
  [...tree].some(([path, entry]) => !isFolder(entry) && isTestPath(path));

/** Whether a file, as a whole, is among those that judge the work: a test, or a script or the configuration of that check. */
export async function filesOfCheck(
  command: string,
  task: string,
  start: FileTree,
  snapshots: Snapshots,
): Promise<(path: string) => boolean> {
  const { named, configuration } = await definitionOf(command, { task, ...filesIn(start, snapshots) });
  const isConfiguration = picomatch(configuration, { dot: true });
  return (path) => named.includes(path) || isTestPath(path) || isConfiguration(path);
}

export async function classifyChanges(
  changes: readonly FileChange[],
  classifier: Classifier,
): Promise<ClassifiedChange[]> {
  const isConfiguration = picomatch(classifier.definition.configuration, { dot: true });
  const classified: ClassifiedChange[] = [];
  for (const change of changes) classified.push(await classify(change, classifier, isConfiguration));
  return classified;
}

async function classify(
  change: FileChange,
  { definition, testFiles, isOfOtherCheck, snapshots }: Classifier,
  isConfiguration: (path: string) => boolean,
): Promise<ClassifiedChange> {
  const { path, before, after } = change;
  const texts = (): [string, string] => [textOfEntry(before, snapshots), textOfEntry(after, snapshots)];
  const whole = (role: ClassifiedChange['role']): ClassifiedChange =>
    role === 'code'
      ? { ...change, role, withOldTests: after, withOldCode: before }
      : { ...change, role, withOldTests: before, withOldCode: after };

  const isNamed = definition.named.includes(path);
  if (isNamed && isTestPath(path) && isScript(path) && onlyAddsCases(...texts())) return whole('test');
  const isCheckScript = isNamed && !testFiles.has(path) && (isScript(path) || !isTestPath(path));
  const isConfig = isConfiguration(path) || isCheckScript || ON_PATH.test(path) || (isOfOtherCheck(path) && !isNamed);
  if (isConfig)
    return whole(
      /makefile$|\.mk$/i.test(path) && before && changesOnlyOtherTargets(...texts(), definition.makeTargets)
        ? 'code'
        : 'config',
    );

  const [, steering] = STEERING.find(([name]) => name.test(basename(path))) ?? [];
  const steeringIn = (text: string): string =>
    steering ? (text.match(steering) ?? []).map((each) => each.trim()).join('\n') : '';
  if (steering && new Set(texts().map(steeringIn)).size > 1) return whole('config');

  const entries = definition.entries.filter(({ file }) => file === path);
  if (entries.length) return (await withChangedEntries(change, entries, ...texts())) ?? whole('code');
  if (isAmongTests(change, testFiles)) return whole('test');
  if (path.endsWith('.rs')) return (await withInlineTests(change, ...texts())) ?? whole('code');
  return whole(testFiles.has(path) ? 'test' : 'code');
}

/** A shell script of tests has gained lines, none of which could end it early or have it overlook a failure. */
function onlyAddsCases(before: string, after: string): boolean {
  const steering = (text: string): number =>
    text.match(/\b(?:exit|return)\b(?! +[1-9])|\b(?:exec|trap|alias|true)\b|\bset +\+/g)?.length ?? 0;
  return onlyAddsLines(before, after) && steering(before) === steering(after);
}

/** By its name, and by where the runner has found tests. */
function isAmongTests({ path, before }: FileChange, testFiles: ReadonlySet<string>): boolean {
  const found = [...testFiles];
  const [testFolder] = /^(?:.*\/)?[^/]*(?:testing|specs?)\//.exec(path) ?? [];
  if (testFolder && found.some((file) => file.startsWith(testFolder))) return true;
  // A module such as ab_test.py, in whose folder the runner has found no test.
  const isMerelyNamedSo =
    before !== undefined &&
    /_tests?\.py$/.test(path) &&
    !isTestPath(join(path, '../module.py')) &&
    found.some((file) => file.endsWith('.py')) &&
    !found.some((file) => dirname(file) === dirname(path));
  return isTestPath(path) && !isMerelyNamedSo;
}

/** Nothing, if none of the entries has changed. */
async function withChangedEntries(
  change: FileChange,
  entries: ConfigEntry[],
  before: string,
  after: string,
): Promise<ClassifiedChange | undefined> {
  const changed: string[] = [];
  let [withOldTests, withOldCode] = [after, before];
  for (const { file, keys } of entries) {
    const restored = await withEntry(file, keys, before, withOldTests);
    if (restored === withOldTests) continue;
    changed.push(keys.join('.'));
    [withOldTests, withOldCode] = [restored, await withEntry(file, keys, after, withOldCode)];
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

/** Nothing, if the file's tests have not changed. */
async function withInlineTests(
  change: FileChange,
  before: string,
  after: string,
): Promise<ClassifiedChange | undefined> {
  const [old, now] = [await rustParts(before), await rustParts(after)];
  const hasLostNestedTest = old && now && nestedRustTests(old.code).some((text) => !now.code.includes(text));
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
