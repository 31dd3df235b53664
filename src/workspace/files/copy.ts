// Copies a directory tree with its modes, times and symlinks. The copy shares no inode with the original.
import {
  chmodSync,
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  type Stats,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { codeOf } from '../../util/errors.ts';

/** Synchronous calls copy small files fastest, so the work is cut into slices between which timers can fire. */
const SLICE_MS = 20;

/** A file or a link that was copied. */
export interface CopiedFile {
  source: string;
  target: string;
  isLink: boolean;
}

export interface CopyOptions {
  /** Whether to skip a path and everything under it. It may throw to abort the copy. */
  skips(path: string, stats: Stats): boolean;
  signal?: AbortSignal;
}

/**
 * Files are cloned where the file system supports it. Sockets, pipes, and entries that vanish or cannot be read are
 * skipped.
 */
export async function copyTree(from: string, to: string, { skips, signal }: CopyOptions): Promise<CopiedFile[]> {
  const copied: CopiedFile[] = [];
  const pending = [{ source: from, target: to }];

  function copyOne(source: string, target: string): void {
    const stats = lstatSync(source);
    if (skips(source, stats)) return;
    if (stats.isDirectory()) {
      mkdirSync(target, { recursive: true });
      chmodSync(target, stats.mode | 0o700);
      for (const name of readdirSync(source)) pending.push({ source: join(source, name), target: join(target, name) });
    } else if (stats.isSymbolicLink()) {
      symlinkSync(readlinkSync(source), target);
      copied.push({ source, target, isLink: true });
    } else if (stats.isFile()) {
      copyFileSync(source, target, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
      // Python's bytecode cache and build tools compare modification times.
      utimesSync(target, stats.atimeMs / 1000, stats.mtimeMs / 1000);
      copied.push({ source, target, isLink: false });
    }
  }

  let sliceDeadline = performance.now() + SLICE_MS;
  for (let next = pending.pop(); next; next = pending.pop()) {
    try {
      copyOne(next.source, next.target);
    } catch (error) {
      if (next.source === from || !['ENOENT', 'EACCES'].includes(String(codeOf(error)))) throw error;
    }
    if (performance.now() < sliceDeadline) continue;
    await yieldToEventLoop();
    signal?.throwIfAborted();
    sliceDeadline = performance.now() + SLICE_MS;
  }
  return copied;
}
