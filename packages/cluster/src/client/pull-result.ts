// Bringing a run's result home: as a branch of the user's repository, whose files and index are left alone.

import { lstatSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { RunHeader } from '../../../../src/core/journal.ts';
import { branchOf } from '../../../../src/features/worktree/contract.ts';
import { readText } from '../../../../src/formats/user-files.ts';
import type { AppContext } from '../../../../src/runtime/contracts.ts';
import { UsageError } from '../../../../src/util/errors.ts';
import { isInside, statOf } from '../../../../src/util/paths.ts';
import { oneLine } from '../../../../src/util/text.ts';
import type { Cluster } from '../cluster.ts';
import { askGit, DEPARTURE, type Departure, git } from './send.ts';

/** Returns what to say of it. */
export async function bringHome(
  cluster: Cluster,
  app: AppContext,
  { id, origin }: RunHeader,
  task: string,
): Promise<string[]> {
  const [replica, { folder: tree }] = [cluster.replicaOf(id), cluster.placesOf(id)];
  await replica.pull([DEPARTURE]);
  const { top, base, unsent, results }: Departure = JSON.parse(readText(join(tree, DEPARTURE), Infinity));
  await replica.pull([...Object.keys(results), ...(top ? ['work'] : [])]);

  const notes = Object.entries(results).flatMap(([place, wanted]) => {
    if (!lstatSync(join(tree, place), { throwIfNoEntry: false })?.isFile()) return [];
    // The path is from the database, so it is believed only for the user's own folder, and nothing is replaced.
    const path = join(
      app.folder === origin && isInside(origin, wanted) ? dirname(wanted) : app.folder,
      basename(wanted),
    );
    const content = readFileSync(join(tree, place));
    let free = path;
    for (let number = 2; statOf(free) && !readFileSync(free).equals(content); number++) free = `${path}.${number}`;
    writeFileSync(free, content);
    return `Brought home: ${free}`;
  });
  if (!top) return notes;
  const copy = join(tree, 'work', basename(top));
  if (!statOf(join(copy, '.git'))) return [...notes, `To get its changes: longrein diff ${id} | patch -p1`];

  const repository = await askGit(app, app.folder, 'rev-parse', '--absolute-git-dir');
  const isOurs = base ? await askGit(app, app.folder, 'cat-file', '-t', base) : isInside(top, app.folder);
  if (!repository || !isOurs)
    throw new UsageError(`Run ${id} is of another repository. Pull it in ${top}, or in a clone of that.`);
  const [row] = await cluster.postgres.query<{ left_out: string }>('SELECT left_out FROM runs WHERE id = $1', id);
  const stayed = JSON.parse(row?.left_out ?? '[]').map((path: string) => relative(copy, join(tree, path)));
  if (statOf(join(copy, '.gitmodules'))) notes.push(`Changes inside submodules are only in: longrein diff ${id}`);
  return [...notes, await toBranch(app, { repository, copy, absent: [...unsent, ...stayed] }, id, task)];
}

/** What is `absent` from the copy only did not travel, and stays as the run's last commit has it. */
async function toBranch(
  app: AppContext,
  { repository, copy, absent }: { repository: string; copy: string; absent: string[] },
  id: string,
  task: string,
): Promise<string> {
  const [branch, ours] = [branchOf(id), `refs/longrein/${id}/home`];
  const env = { ...app.env, GIT_DIR: repository, GIT_WORK_TREE: copy, GIT_INDEX_FILE: `${copy}.index` };
  const run = (...args: string[]): Promise<string> => git({ env }, copy, ...args);
  const ask = (...args: string[]): Promise<string> => askGit(app, app.folder, ...args);

  const [tip, last] = [
    await ask('rev-parse', '--verify', '-q', `refs/heads/${branch}`),
    await ask('rev-parse', '--verify', '-q', ours),
  ];
  if (tip && tip !== last)
    throw new UsageError(`You have commits of your own on ${branch}. Rename it, and pull again.`);
  if (await ask('ls-remote', copy, 'HEAD'))
    await git(app, app.folder, 'fetch', '--quiet', '--no-tags', '--no-write-fetch-head', copy, `+HEAD:${ours}-head`);
  const head = await ask('rev-parse', '--verify', '-q', `${ours}-head`);
  if (head) await run('read-tree', head);
  const deleted = (await run('ls-files', '-z', '--deleted')).split('\0');
  const [stayed, list] = [new Set(absent), `${copy}.paths`];
  const hasStayed = (path: string): boolean => path !== '.' && (stayed.has(path) || hasStayed(dirname(path)));
  const kept = deleted.filter((path) => path && hasStayed(path));
  await run('add', '--all');
  writeFileSync(list, kept.join('\0'));
  if (kept.length)
    await run('--literal-pathspecs', 'reset', '--quiet', head, `--pathspec-from-file=${list}`, '--pathspec-file-nul');
  const files = await run('write-tree');
  const treeOf = (commit: string): Promise<string> =>
    commit ? ask('rev-parse', `${commit}^{tree}`) : Promise.resolve('');
  if (tip && (await treeOf(tip)) === files) return `The result is on the branch ${branch}.`;

  const author = (await ask('config', 'user.email'))
    ? []
    : ['-c', 'user.name=Longrein', '-c', 'user.email=longrein@localhost'];
  const message = ['-m', oneLine(task, 72), '--no-gpg-sign'];
  const commit =
    (await treeOf(head)) === files
      ? head
      : await run(...author, 'commit-tree', files, ...(head ? ['-p', head] : []), ...message);
  await ask('update-ref', '-d', `${ours}-head`);
  if (commit === (await ask('rev-parse', '--verify', '-q', 'HEAD'))) return 'It has changed no file.';
  await git(app, app.folder, 'branch', '--force', branch, commit);
  await git(app, app.folder, 'update-ref', ours, commit);
  return `The result is on the branch ${branch}.`;
}
