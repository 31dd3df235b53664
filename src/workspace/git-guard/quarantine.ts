// Removing a control file from a repository, and keeping a copy in the quarantine directory for the user.
import { randomBytes } from 'node:crypto';
import {
  appendFileSync,
  chmodSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { GitRemoval } from '../../core/git-guard.ts';
import { messageOf } from '../../util/errors.ts';
import { parseJson } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { bufferOf, fromByteString, withFolderUnlocked } from './byte-paths.ts';
import type { ControlFileVersion, DisarmPlan } from './disarm.ts';

const REMOVALS_FILE = 'removed.jsonl';

/** `path` is a byte string. The file is disarmed even where no copy can be kept, as on a full disk. */
export function quarantine(folder: string, path: string, now: ControlFileVersion, disarmed: DisarmPlan): GitRemoval {
  const id = randomBytes(4).toString('hex');
  const removal: GitRemoval = { id, path: fromByteString(path), removed: fromByteString(disarmed.removed) };
  try {
    const copy = join(folder, `${id}-${basename(removal.path).slice(0, 60)}`);
    mkdirSync(folder, { recursive: true });
    if (now.content === undefined) renameSync(bufferOf(path), copy);
    else writeFileSync(copy, bufferOf(now.isLink ? `A link to ${now.content}\n` : now.content));
    removal.keptAt = copy;
  } catch {} // The report then names no copy.
  try {
    withFolderUnlocked(dirname(path), () => replace(path, disarmed.replacement, id));
  } catch (error) {
    removal.failure = messageOf(error);
  }
  try {
    appendFileSync(join(folder, REMOVALS_FILE), `${JSON.stringify(removal)}\n`);
  } catch {} // Only a later process of the run reads the list.
  return removal;
}

/** Replaces or deletes the file. It never writes in place, since the file may be a hard link or a symbolic link. */
function replace(path: string, version: ControlFileVersion | undefined, id: string): void {
  if (version?.content === undefined) {
    rmSync(bufferOf(path), { force: true });
    return;
  }
  const temporary = bufferOf(`${dirname(path)}/.longrein-${id}`);
  if (version.isLink) symlinkSync(bufferOf(version.content), temporary);
  else {
    writeFileSync(temporary, bufferOf(version.content), { flag: 'wx' });
    chmodSync(temporary, version.mode & 0o777);
  }
  renameSync(temporary, bufferOf(path));
}

export function loadRemovals(folder: string): GitRemoval[] {
  const list = join(folder, REMOVALS_FILE);
  const lines = statOf(list) ? readFileSync(list, 'utf8').split('\n') : [];
  return lines.flatMap((line) => (parseJson(line) as GitRemoval | undefined) ?? []);
}
