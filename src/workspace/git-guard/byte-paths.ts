// File access by byte strings, in which each character stands for one byte. Git follows names that are not UTF-8, so
// the guard must too.
import {
  chmodSync,
  type Dirent,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
} from 'node:fs';
import { codeOf } from '../../util/errors.ts';

const MAX_FILE_BYTES = 2 ** 20;

export const toByteString = (text: string): string => Buffer.from(text).toString('latin1');
export const bufferOf = (bytes: string): Buffer => Buffer.from(bytes, 'latin1');
export const fromByteString = (bytes: string): string => bufferOf(bytes).toString();

function orUndefined<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export const lstatAt = (path: string): Stats | undefined =>
  orUndefined(() => lstatSync(bufferOf(path), { throwIfNoEntry: false }));

export function realPathAt(path: string): string | undefined {
  if (!lstatAt(path)) return undefined;
  return orUndefined(() => realpathSync.native(bufferOf(path), 'latin1'));
}

/** Unlike `path.resolve`, it leaves `..` to the file system, since the part before it may be a link. */
export const pathFrom = (folder: string, path: string): string => (path.startsWith('/') ? path : `${folder}/${path}`);

/** A file's bytes or a link's target. Undefined for a large or unreadable file, and for any other kind of path. */
export function contentAt(path: string, stats = lstatAt(path)): string | undefined {
  if (stats?.isSymbolicLink()) return orUndefined(() => readlinkSync(bufferOf(path), 'latin1'));
  const isReadable = stats?.isFile() && stats.size <= MAX_FILE_BYTES;
  return isReadable ? orUndefined(() => readFileSync(bufferOf(path), 'latin1')) : undefined;
}

/** Runs `work`. If the directory's mode forbids it, the owner gets full permissions for the length of a second try. */
export function withFolderUnlocked<T>(folder: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const stats = codeOf(error) === 'EACCES' ? lstatAt(folder) : undefined;
    // Git cannot use a directory that it may not enter.
    if (!stats?.isDirectory() || !(stats.mode & 0o100)) throw error;
    chmodSync(bufferOf(folder), stats.mode | 0o700);
    try {
      return work();
    } finally {
      chmodSync(bufferOf(folder), stats.mode);
    }
  }
}

export function listFolder(folder: string): Dirent[] {
  const list = () => readdirSync(bufferOf(folder), { withFileTypes: true, encoding: 'latin1' });
  return orUndefined(() => withFolderUnlocked(folder, list)) ?? [];
}
