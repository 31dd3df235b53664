// Turning a checked run into an eval task. Its first files become the environment, its check and final tests the tests,
// and its changes the solution.

import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'smol-toml';
import { createCheckFileMatcher } from '../checks/changes/classify.ts';
import { checkFinished, workJudged } from '../checks/events.ts';
import { createPathMatcher } from '../checks/path-matcher.ts';
import { userTextOf } from '../core/events.ts';
import { eventsAfter, type RunHeader } from '../core/journal.ts';
import { type FileEntry, findBaseline, isFolder, isTooLarge, type Snapshots } from '../core/snapshots.ts';
import { slugify } from '../memory/entry.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { openRunSnapshots } from '../runtime/workspace/open-snapshots.ts';
import { settingsOf } from '../settings/settings.ts';
import { UsageError } from '../util/errors.ts';
import { isInside, statOf } from '../util/paths.ts';
import { shellQuote } from '../util/shell.ts';
import { formatList } from '../util/text.ts';
import { removeFolder } from '../workspace/files/folders.ts';
import { readRun, type StoredRun } from './runs.ts';
import { changesBetween } from './snapshot-steps.ts';

export interface RegressionTaskOptions {
  suite: string;
  name?: string;
  setup?: string;
}

/** Returns the task's directory, and notes for the user. */
export const addRegressionTask = (
  app: AppContext,
  header: RunHeader,
  options: RegressionTaskOptions,
): Promise<{ folder: string; notes: string[] }> =>
  readRun(app, header, async (run) => {
    const { state, reader } = run;
    const settings = settingsOf(state);
    const { verify, words } = await readCheckedWork(run);
    const snapshots = openRunSnapshots(app, header, reader, settings);
    const baseline = findBaseline(snapshots);
    if (!baseline) throw new UsageError(`Run ${state.id} has no snapshot of its files to make a task from.`);

    const name = slugify(options.name ?? state.task.split(/\s+/).slice(0, 6).join(' '));
    const folder = join(options.suite, name);
    // The task is written under a hidden name and then renamed, so that a suite never holds half a task.
    const draft = join(options.suite, `.${name}`);
    if (statOf(folder)) throw new UsageError(`${folder} is there already. Choose another --name.`);
    const isInSuite = (path: string): boolean => isInside(options.suite, join(state.folder, path));
    const initialFiles = [...snapshots.treeAt(baseline.number)].filter(([path]) => !isInSuite(path));
    const changes = changesBetween(snapshots, state, 0, state.steps).filter(({ path }) => !isInSuite(path));
    const written = changes.flatMap(({ path, after }): [string, FileEntry][] => (after ? [[path, after]] : []));
    const deleted = changes.flatMap(({ path, after }) => (after ? [] : path));
    const isUsedByCheck = await createCheckFileMatcher(verify, state.task, new Map(initialFiles), snapshots);
    const isProtected = createPathMatcher(settings.protect);
    const isTestFile = (path: string): boolean => isUsedByCheck(path) || isProtected(path);
    const testFiles = [...new Map([...initialFiles, ...written])].filter(
      ([path, entry]) => !isFolder(entry) && !deleted.includes(path) && isTestFile(path),
    );

    removeFolder(draft);
    const write = (path: string, text: string): void => writeFileSync(join(draft, path), `${text}\n`);
    /**
     * Writes the entries below `into`, and returns a script that copies them into the current directory and removes
     * `gone`.
     */
    const writeOverlay = (entries: [string, FileEntry][], gone: string[], into: string): string => {
      writeEntries(entries, join(draft, into, 'files'), snapshots);
      const paths = [...gone, ...entries.flatMap(([path, entry]) => (isFolder(entry) ? [] : path))];
      return [
        '#!/bin/bash',
        ...paths.map((path) => `rm -rf -- ${shellQuote(path)}`),
        'cp -RPp "$(dirname "$0")/files/." .',
      ].join('\n');
    };
    writeEntries(initialFiles, join(draft, 'environment'), snapshots);
    write(
      'tests/test.sh',
      `${writeOverlay(testFiles, deleted.filter(isTestFile), 'tests')}\nbash -c ${shellQuote(verify)} && reward=1 || reward=0\necho $reward > "\${LOGS_DIR:-/logs}/verifier/reward.txt"`,
    );
    write('solution/solve.sh', writeOverlay(written, deleted, 'solution'));
    write('instruction.md', words.join('\n\n'));
    // The project now holds the solution, so trials must not see it. If the suite is inside the project, it is hidden
    // anyway.
    const hide = isInside(state.folder, options.suite) ? undefined : [state.folder];
    write(
      'task.toml',
      stringify({ metadata: { verify, setup: options.setup, repository: true, needs_image: false, hide } }),
    );
    renameSync(draft, folder);

    const ignored = snapshots.ignoredAtStart();
    const large = [...initialFiles, ...written].flatMap(([path, entry]) => (isTooLarge(entry) ? path : []));
    const notes: string[] = [];
    if (ignored.length)
      notes.push(
        `Ignored files are not in it: ${formatList(ignored, 6)}. If the check needs them, give --setup a command that makes them.`,
      );
    if (large.length) notes.push(`These were too large to keep: ${formatList(large, 6)}.`);
    return { folder, notes };
  });

/** Returns the run's check and the user's messages. Throws unless the check can tell the run's work from no work. */
async function readCheckedWork({ state, reader }: StoredRun): Promise<{ verify: string; words: string[] }> {
  const { verify } = settingsOf(state);
  if (!state.usesModelLoop || !verify || state.ending?.outcome !== 'done')
    throw new UsageError(
      `Run ${state.id} is no single run that ended with its --verify passing, so nothing could judge the task.`,
    );
  const words: string[] = [];
  let firstCheckFailed: boolean | undefined;
  let isProved: boolean | undefined;
  for await (const event of eventsAfter(reader, 0)) {
    const text = userTextOf(event);
    if (text !== undefined) words.push(text);
    if (checkFinished.is(event)) firstCheckFailed ??= !event.data.passed;
    if (workJudged.is(event)) isProved = event.data.proof.proved;
  }
  if (!(isProved ?? firstCheckFailed))
    throw new UsageError(`No test proves the work of run ${state.id}, so doing nothing would pass the task.`);
  return { verify, words };
}

function writeEntries(entries: [string, FileEntry][], root: string, snapshots: Snapshots): void {
  mkdirSync(root, { recursive: true });
  snapshots.prefetch(entries.map(([, entry]) => entry));
  for (const [path, entry] of entries) {
    const [kind, detail = ''] = entry.split(' ');
    const target = join(root, path);
    mkdirSync(kind === 'folder' ? target : dirname(target), { recursive: true });
    if (kind === 'link') symlinkSync(entry.slice('link '.length), target);
    if (kind === 'file') writeFileSync(target, snapshots.content(entry), { mode: Number.parseInt(detail, 8) });
  }
}
