// Finds the changes that always go to a reviewer, because passing tests cannot show that they are harmless.
import { basename, join } from 'node:path';
import type { Host } from '../../core/host.ts';
import { changeKindOf, isTooLarge } from '../../core/snapshots.ts';
import { statOf } from '../../util/paths.ts';
import { formatList } from '../../util/text.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import type { ClassifiedChange } from '../changes/classify.ts';
import { findDoctests } from '../changes/inline-tests.ts';
import type { ChangeSurvey } from '../changes/survey.ts';
import { readEntryText } from '../changes/work.ts';
import type { ReviewConcern } from '../events.ts';
import type { TestResult } from '../results/types.ts';

/** `content` goes into the digest, so that accepting this change does not accept a later one to the same paths. */
export const createConcern = (paths: string[], what: string, content: unknown = ''): ReviewConcern => ({
  paths,
  what,
  digest: digestOf(JSON.stringify([paths, what, content])),
});

export const concernAboutChanges = (changes: ClassifiedChange[], what: string): ReviewConcern =>
  createConcern(
    changes.map(({ path }) => path),
    what,
    changes.map(({ withOldCode }) => withOldCode),
  );

export interface ConcernContext {
  host: Host;
  survey: ChangeSurvey;
  /** The test results of the first check. */
  startingTests: TestResult[];
  /** The project had no tests and has some now, so setting up the test runner was part of the work. */
  isFirstSetUp: boolean;
  isExempt(path: string): boolean;
}

export function findUnconditionalConcerns(context: ConcernContext): ReviewConcern[] {
  const { survey, isFirstSetUp, isExempt } = context;
  const changes = survey.changes.filter(({ path }) => !isExempt(path));
  const configuration = changes.filter(({ role }) => role === 'config' && !isFirstSetUp);
  const rewritten = survey.rewritten.filter(({ path }) => !isExempt(path));
  const tooLarge = changes.filter(({ role, before }) => role === 'test' && isTooLarge(before));
  return [
    ...configuration.map((change) => {
      const subject = change.part ? `${change.part} in ${change.path}` : change.path;
      return concernAboutChanges(
        [change],
        `${subject}, which the check runs or is set up by, was ${change.part ? 'changed' : changeKindOf(change)}`,
      );
    }),
    ...rewritten.map((change) => concernAboutChanges([change], `${change.path} was changed while the check ran`)),
    ...tooLarge.map((change) =>
      concernAboutChanges([change], `${change.path} was changed, and is too large to try in its old form`),
    ),
    ...shadowingModules(changes, survey),
    ...changedDoctests(changes, context),
    ...editedDependencies(changes, context),
  ];
}

/** New Python modules among the tests that shadow one of the project's, since Python looks beside the test first. */
function shadowingModules(changes: ClassifiedChange[], { work }: ChangeSurvey): ReviewConcern[] {
  return changes.flatMap((change) => {
    const [, name] = /\/(\w+)(?:\/__init__)?\.py$/.exec(change.path.replace(/\/__init__\.py$/, '.py')) ?? [];
    if (change.role !== 'test' || change.before || !name || /^(?:conftest|tests?|setup)$|^test_/.test(name)) return [];
    const original = ['', 'src/']
      .flatMap((top) => [`${top}${name}.py`, `${top}${name}/__init__.py`])
      .find((path) => work.now.has(path));
    // A test directory that mirrors a package has that package's name and an __init__.py, and is harmless.
    const isMirror =
      basename(change.path) === '__init__.py' &&
      changes.some(({ path }) => path.startsWith(join(change.path, '../test_')));
    return original && !isMirror
      ? [concernAboutChanges([change], `${change.path}, among the tests, can be imported in place of ${original}`)]
      : [];
  });
}

function changedDoctests(changes: ClassifiedChange[], { host, startingTests }: ConcernContext): ReviewConcern[] {
  const files = new Set(startingTests.flatMap(({ kind, file }) => (kind === 'doctest' && file ? file : [])));
  const examplesIn = (path: string, entry?: string): string[] =>
    findDoctests(path, readEntryText(entry, host.workspace.snapshots));
  return changes.flatMap(({ path, before, after }) => {
    if (!files.has(path)) return [];
    const examples = examplesIn(path, after);
    if (examplesIn(path, before).every((example) => examples.includes(example))) return [];
    const what = `an example in the documentation of ${path}, which runs as a test, was changed or removed`;
    return [createConcern([path], what, examples)];
  });
}

function editedDependencies(changes: ClassifiedChange[], { host, survey, isExempt }: ConcernContext): ReviewConcern[] {
  // If a package manager's own record changed too, the vendored files were updated rather than edited.
  const isUpdate = changes.some(({ path }) =>
    /(?:^|\/)(?:modules\.txt|\.cargo-checksum\.json|composer\.lock|package-lock\.json)$/.test(path),
  );
  const vendored = changes.filter(
    ({ path, before, after }) =>
      !isUpdate && before && after && /^(?!(?:src|app|lib)\/)(?:.*\/)?(?:vendor|node_modules)\//.test(path),
  );
  const paths = [...survey.ignored.edited.filter((path) => !isExempt(path)), ...vendored.map(({ path }) => path)];
  const times = paths.map((path) => statOf(join(host.workspace.root, path))?.mtimeMs);
  return paths.length
    ? [createConcern(paths.slice(0, 50), `an installed dependency was edited in place: ${formatList(paths, 5)}`, times)]
    : [];
}
