// Making a task of a checked run: its files at the start, its check with its final tests as the tests, and its changes as the solution.

import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'smol-toml';
import { filesOfCheck } from '../checks/classify.ts';
import { checked, judged } from '../checks/events.ts';
import { matcher } from '../checks/globs.ts';
import { usersWordsIn } from '../core/events.ts';
import { eventsAfter, type RunHeader } from '../core/journal.ts';
import { baselineOf, type FileEntry, isFolder, isTooLarge, type Snapshots } from '../core/snapshots.ts';
import { slugOf } from '../memory/entry.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { openRunSnapshots } from '../runtime/workspace/open-snapshots.ts';
import { settingsOf } from '../settings/settings.ts';
import { UsageError } from '../util/errors.ts';
import { isInside, statOf } from '../util/paths.ts';
import { quoted } from '../util/shell.ts';
import { listed } from '../util/text.ts';
import { removeFolder } from '../workspace/files/folders.ts';
import { readRun, type StoredRun } from './runs.ts';
import { changesBetween } from './snapshot-steps.ts';

export interface Regression {
  suite: string;
  name?: string;
  setup?: string;
}

/** Returns the task's folder, and what the user should know of it. */
export const addTask = (
  app: AppContext,
  header: RunHeader,
  wanted: Regression,
): Promise<{ folder: string; notes: string[] }> =>
  readRun(app, header, async (run) => {
    const { state, reader } = run;
    const settings = settingsOf(state);
    const { verify, words } = await checkedWorkIn(run);
    const snapshots = openRunSnapshots(app, header, reader, settings);
    const baseline = baselineOf(snapshots);
    if (!baseline) throw new UsageError(`Run ${state.id} has no snapshot of its files to make a task from.`);

    const name = slugOf(wanted.name ?? state.task.split(/\s+/).slice(0, 6).join(' '));
    const [folder, draft] = [join(wanted.suite, name), join(wanted.suite, `.${name}`)];
    if (statOf(folder)) throw new UsageError(`${folder} is there already. Choose another --name.`);
    const isOfSuite = (path: string): boolean => isInside(wanted.suite, join(state.folder, path));
    const start = [...snapshots.treeAt(baseline.number)].filter(([path]) => !isOfSuite(path));
    const changes = changesBetween(snapshots, state, 0, state.steps).filter(({ path }) => !isOfSuite(path));
    const made = changes.flatMap(({ path, after }): [string, FileEntry][] => (after ? [[path, after]] : []));
    const deleted = changes.flatMap(({ path, after }) => (after ? [] : path));
    const isOfCheck = await filesOfCheck(verify, state.task, new Map(start), snapshots);
    const isProtected = matcher(settings.protect);
    const isJudge = (path: string): boolean => isOfCheck(path) || isProtected(path);
    const judges = [...new Map([...start, ...made])].filter(
      ([path, thing]) => !isFolder(thing) && !deleted.includes(path) && isJudge(path),
    );

    removeFolder(draft);
    const write = (path: string, text: string): void => writeFileSync(join(draft, path), `${text}\n`);
    const laid = (things: [string, FileEntry][], gone: string[], into: string): string => {
      layOut(things, join(draft, into, 'files'), snapshots);
      const paths = [...gone, ...things.flatMap(([path, thing]) => (isFolder(thing) ? [] : path))];
      return [
        '#!/bin/bash',
        ...paths.map((path) => `rm -rf -- ${quoted(path)}`),
        'cp -RPp "$(dirname "$0")/files/." .',
      ].join('\n');
    };
    layOut(start, join(draft, 'environment'), snapshots);
    write(
      'tests/test.sh',
      `${laid(judges, deleted.filter(isJudge), 'tests')}\nbash -c ${quoted(verify)} && reward=1 || reward=0\necho $reward > "\${LOGS_DIR:-/logs}/verifier/reward.txt"`,
    );
    write('solution/solve.sh', laid(made, deleted, 'solution'));
    write('instruction.md', words.join('\n\n'));
    // The project itself now holds the solution. Where the suite is in it, it is hidden anyway.
    const hide = isInside(state.folder, wanted.suite) ? undefined : [state.folder];
    write(
      'task.toml',
      stringify({ metadata: { verify, setup: wanted.setup, repository: true, needs_image: false, hide } }),
    );
    renameSync(draft, folder);

    const ignored = snapshots.ignored();
    const large = [...start, ...made].flatMap(([path, thing]) => (isTooLarge(thing) ? path : []));
    const notes = [
      ignored.length > 0 &&
        `Ignored files are not in it: ${listed(ignored, 6)}. If the check needs them, give --setup a command that makes them.`,
      large.length > 0 && `These were too large to keep: ${listed(large, 6)}.`,
    ];
    return { folder, notes: notes.filter((note) => note !== false) };
  });

async function checkedWorkIn({ state, reader }: StoredRun): Promise<{ verify: string; words: string[] }> {
  const { verify } = settingsOf(state);
  if (!state.usesModelLoop || !verify || state.ending?.outcome !== 'done')
    throw new UsageError(
      `Run ${state.id} is no single run that ended with its --verify passing, so nothing could judge the task.`,
    );
  const words: string[] = [];
  let hasFailed: boolean | undefined;
  let isProved: boolean | undefined;
  for await (const event of eventsAfter(reader, 0)) {
    words.push(...[usersWordsIn(event) ?? []].flat());
    if (checked.is(event)) hasFailed ??= !event.data.passed;
    if (judged.is(event)) isProved = event.data.proof.proved;
  }
  if (!(isProved ?? hasFailed))
    throw new UsageError(`No test proves the work of run ${state.id}, so doing nothing would pass the task.`);
  return { verify, words };
}

function layOut(things: [string, FileEntry][], root: string, snapshots: Snapshots): void {
  mkdirSync(root, { recursive: true });
  snapshots.readAhead(things.map(([, entry]) => entry));
  for (const [path, thing] of things) {
    const [kind, detail = ''] = thing.split(' ');
    const target = join(root, path);
    mkdirSync(kind === 'folder' ? target : dirname(target), { recursive: true });
    if (kind === 'link') symlinkSync(thing.slice('link '.length), target);
    if (kind === 'file') writeFileSync(target, snapshots.content(thing), { mode: Number.parseInt(detail, 8) });
  }
}
