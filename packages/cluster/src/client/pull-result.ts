// Pulling a run's result from the cluster, as a branch of the user's repository. The user's files and index are left
// alone.

import { lstatSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import type { RunHeader } from '../../../../src/core/journal.ts';
import { branchOf } from '../../../../src/features/worktree/contract.ts';
import type { AppContext } from '../../../../src/runtime/contracts.ts';
import { UsageError } from '../../../../src/util/errors.ts';
import { isInside, statOf } from '../../../../src/util/paths.ts';
import { oneLine } from '../../../../src/util/text.ts';
import type { Cluster } from '../cluster.ts';
import { git, tryGit } from './git.ts';
import { pullTaskBranches } from './pull-branches.ts';
import { UPLOAD_MANIFEST_PATH, type UploadManifest } from './upload-workspace.ts';

/** Returns notes for the user. */
export async function pullResult(
  cluster: Cluster,
  app: AppContext,
  { id, origin, isGuest }: RunHeader,
  task: string,
): Promise<string[]> {
  const replica = cluster.replicaOf(id);
  const treeFolder = cluster.pathsOf(id).folder;
  await replica.pull([UPLOAD_MANIFEST_PATH]);
  const { top, base, unsent, results }: UploadManifest = JSON.parse(
    cluster.host.readText(join(treeFolder, UPLOAD_MANIFEST_PATH), Infinity),
  );
  await replica.pull([...Object.keys(results), ...(top ? ['work'] : [])]);

  const notes = Object.entries(results).flatMap(([pathInTree, userPath]) => {
    if (!lstatSync(join(treeFolder, pathInTree), { throwIfNoEntry: false })?.isFile()) return [];
    // The path comes from the database, so it is trusted only inside the user's own directory. No file is overwritten.
    const isTrusted = app.folder === origin && isInside(origin, userPath);
    const path = join(isTrusted ? dirname(userPath) : app.folder, basename(userPath));
    const content = readFileSync(join(treeFolder, pathInTree));
    let freePath = path;
    for (let number = 2; statOf(freePath) && !readFileSync(freePath).equals(content); number++)
      freePath = `${path}.${number}`;
    writeFileSync(freePath, content);
    return `Brought home: ${freePath}`;
  });
  if (!top) return notes;
  const copy = join(treeFolder, 'work', basename(top));
  if (!statOf(join(copy, '.git'))) return [...notes, `To get its changes: longrein diff ${id} | patch -p1`];

  const repository = await tryGit(app, app.folder, 'rev-parse', '--absolute-git-dir');
  const isSameRepository = base ? await tryGit(app, app.folder, 'cat-file', '-t', base) : isInside(top, app.folder);
  if (!repository || !isSameRepository)
    throw new UsageError(`Run ${id} is of another repository. Pull it in ${top}, or in a clone of that.`);
  if (isGuest) return [...notes, ...(await pullTaskBranches(app, copy, id))];
  const [row] = await cluster.postgres.query<{ left_out: string }>('SELECT left_out FROM runs WHERE id = $1', id);
  const neverSynced = JSON.parse(row?.left_out ?? '[]').map((path: string) => relative(copy, join(treeFolder, path)));
  if (statOf(join(copy, '.gitmodules'))) notes.push(`Changes inside submodules are only in: longrein diff ${id}`);
  return [...notes, await commitToBranch(app, { repository, copy, absent: [...unsent, ...neverSynced] }, id, task)];
}

/**
 * Commit the files of `copy` on the run's branch. The `absent` paths are missing from it only because they were never
 * synced, so they stay as the run's last commit has them.
 */
async function commitToBranch(
  app: AppContext,
  { repository, copy, absent }: { repository: string; copy: string; absent: string[] },
  id: string,
  task: string,
): Promise<string> {
  const branch = branchOf(id);
  // Records where the last pull left the branch, so that the user's own commits on it are noticed.
  const pulledRef = `refs/longrein/${id}/home`;
  const env = { ...app.env, GIT_DIR: repository, GIT_WORK_TREE: copy, GIT_INDEX_FILE: `${copy}.index` };
  const gitInCopy = (...args: string[]): Promise<string> => git({ env }, copy, ...args);
  const tryInRepository = (...args: string[]): Promise<string> => tryGit(app, app.folder, ...args);

  const tip = await tryInRepository('rev-parse', '--verify', '-q', `refs/heads/${branch}`);
  const lastPulled = await tryInRepository('rev-parse', '--verify', '-q', pulledRef);
  if (tip && tip !== lastPulled)
    throw new UsageError(`You have commits of your own on ${branch}. Rename it, and pull again.`);
  if (await tryInRepository('ls-remote', copy, 'HEAD'))
    await git(
      app,
      app.folder,
      'fetch',
      '--quiet',
      '--no-tags',
      '--no-write-fetch-head',
      copy,
      `+HEAD:${pulledRef}-head`,
    );
  const head = await tryInRepository('rev-parse', '--verify', '-q', `${pulledRef}-head`);
  if (head) await gitInCopy('read-tree', head);
  const deleted = (await gitInCopy('ls-files', '-z', '--deleted')).split('\0');
  const absentPaths = new Set(absent);
  const pathspecFile = `${copy}.paths`;
  const isAbsent = (path: string): boolean => path !== '.' && (absentPaths.has(path) || isAbsent(dirname(path)));
  const kept = deleted.filter((path) => path && isAbsent(path));
  await gitInCopy('add', '--all');
  writeFileSync(pathspecFile, kept.join('\0'));
  if (kept.length)
    await gitInCopy(
      '--literal-pathspecs',
      'reset',
      '--quiet',
      head,
      `--pathspec-from-file=${pathspecFile}`,
      '--pathspec-file-nul',
    );
  const resultTree = await gitInCopy('write-tree');
  const treeOf = (commit: string): Promise<string> =>
    commit ? tryInRepository('rev-parse', `${commit}^{tree}`) : Promise.resolve('');
  if (tip && (await treeOf(tip)) === resultTree) return `The result is on the branch ${branch}.`;

  const author = (await tryInRepository('config', 'user.email'))
    ? []
    : ['-c', 'user.name=Longrein', '-c', 'user.email=longrein@localhost'];
  const message = ['-m', oneLine(task, 72), '--no-gpg-sign'];
  const parents = head ? ['-p', head] : [];
  const isCommitted = (await treeOf(head)) === resultTree;
  const commit = isCommitted ? head : await gitInCopy(...author, 'commit-tree', resultTree, ...parents, ...message);
  await tryInRepository('update-ref', '-d', `${pulledRef}-head`);
  if (commit === (await tryInRepository('rev-parse', '--verify', '-q', 'HEAD'))) return 'It has changed no file.';
  await git(app, app.folder, 'branch', '--force', branch, commit);
  await git(app, app.folder, 'update-ref', pulledRef, commit);
  return `The result is on the branch ${branch}.`;
}
