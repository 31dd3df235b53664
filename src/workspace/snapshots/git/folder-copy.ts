// Copying a git directory as it is at the start of a run, and restoring the files that have gone from it.
//
// The copy is made of hard links, which take no space. That is enough because git replaces its files instead of
// changing them.
import { execFile } from 'node:child_process';
import { constants, copyFileSync, linkSync, lstatSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { codeOf } from '../../../util/errors.ts';
import { statOf } from '../../../util/paths.ts';
import { unshareControlFiles } from '../../git-guard/unshare.ts';
import { withTrustedPath } from '../../process/project-environment.ts';
import { GIT_TIMEOUT_MS } from './run.ts';

/** The only record of the stashes. Git appends to it in place, so it needs a real copy. */
export const STASH_LOG = 'logs/refs/stash';

export const isGitFolder = (folder: string): boolean =>
  ['HEAD', 'objects', 'refs'].every((name) => statOf(join(folder, name)));

/**
 * Returns whether the copy was made. Across file systems the files cannot be linked, and are copied up to
 * `maxCopiedBytes`.
 */
export async function copyGitFolder(
  folder: string,
  copy: string,
  maxCopiedBytes: number,
  env: NodeJS.ProcessEnv,
): Promise<boolean> {
  try {
    rmSync(copy, { recursive: true, force: true });
    const canLink = statOf(folder)?.dev === statOf(dirname(copy))?.dev;
    if (!canLink && measureFolder(folder) > maxCopiedBytes) return false;
    if (!canLink || !(await linkWithCp(folder, copy, env))) addMissingFiles(folder, copy);
    unshareControlFiles(copy);
    if (statOf(join(copy, STASH_LOG))) {
      rmSync(join(copy, STASH_LOG));
      copyFileSync(join(folder, STASH_LOG), join(copy, STASH_LOG));
    }
    return true;
  } catch {
    rmSync(copy, { recursive: true, force: true });
    return false;
  }
}

/** A repository can have many thousands of loose objects, and `cp` links them while this process walks the files. */
const linkWithCp = (from: string, to: string, env: NodeJS.ProcessEnv): Promise<boolean> =>
  promisify(execFile)('cp', ['-RPl', from, to], { env: withTrustedPath(env), timeout: GIT_TIMEOUT_MS }).then(
    () => true,
    () => false,
  );

const measureFolder = (folder: string): number =>
  readdirSync(folder, { withFileTypes: true }).reduce((sum, entry) => {
    const path = join(folder, entry.name);
    return sum + (entry.isDirectory() ? measureFolder(path) : (statOf(path)?.size ?? 0));
  }, 0);

/** Link or copy into `to` what it lacks. Nothing that is there is replaced, and no link is followed. */
export function addMissingFiles(from: string, to: string): void {
  const existing = lstatSync(to, { throwIfNoEntry: false });
  if (existing && !existing.isDirectory()) return;
  if (!existing) mkdirSync(to);
  const present = new Set(existing ? readdirSync(to) : []);
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (entry.isDirectory()) addMissingFiles(source, target);
    else if ((entry.isFile() || entry.isSymbolicLink()) && !present.has(entry.name) && !entry.name.endsWith('.lock'))
      linkOrCopy(source, target);
  }
}

function linkOrCopy(source: string, target: string): void {
  try {
    linkSync(source, target);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') copyFileSync(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  }
}
