// Scans a workspace for env and config files, and notices new and changed ones. Each call does a bounded amount of
// work.
import { closeSync, constants, fstatSync, openSync, readFileSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { settingsFileKind } from '../../core/secrets/settings-files.ts';
import { entriesOf, statOf } from '../../util/paths.ts';
import { decodeTextFile } from './text-file.ts';

const MAX_FILE_BYTES = 1e6;
/**
 * The budgets of one `advance`, and the fixed cost of each directory and file against them. Unlike a deadline, counts
 * find the same files on a busy machine.
 */
const MAX_LISTED_ENTRIES = 100_000;
const FOLDER_COST_ENTRIES = 20;
const MAX_CONFIG_BYTES = 1e6;
const FILE_COST_BYTES = 2000;
const MAX_RECHECKS = 1000;
/** File times are coarse, so a file that changed this recently may change again without getting a new time. */
const SETTLED_MS = 20;

const SKIPPED_FOLDERS = /^(?:\.git|\.hg|node_modules|site-packages|__pycache__|\.venv|\.tox|\.cache|\.\w+_cache)$/;
/** A journal's files are never opened here: closing one would release this process's POSIX locks on it. */
const LOCKED_FILE = /\/(?:lease|locks\/\w+)$|\.db(?:-\w+)?$/;

export interface SettingsScan {
  /** Reads one file, or the files directly in one directory, if they have changed. */
  visit(path: string): void;
  /**
   * Rechecks known paths and continues the walk. It is breadth first, so a huge directory does not delay the others.
   */
  advance(): void;
}

/** `onFile` is called when a file is first read, and after each change. Its `path` is relative to `root`. */
export function createSettingsScan(
  root: string,
  onFile: (file: { path: string; text: string; changedAt: number }) => void,
): SettingsScan {
  /**
   * Every directory and file found so far, with its inode, time and size at the last read. Empty until it is first
   * read.
   */
  const stamps = new Map<string, string>([[root, '']]);
  const secretFiles = new Set<string>();
  const newFolders = [root];
  const newConfigs: string[] = [];
  let recheckCursor = stamps.keys();

  /** Reads a path if it has changed. Returns the cost: entries for a directory, characters for a file. */
  function read(path: string): number {
    const stats = statOf(path);
    if (!stats) {
      if (path !== root) stamps.delete(path);
      secretFiles.delete(path);
      return 0;
    }
    const stamp = `${stats.ino} ${stats.ctimeMs} ${stats.size}`;
    if (stamps.get(path) === stamp) return 0;
    stamps.set(path, Math.abs(Date.now() - stats.ctimeMs) < SETTLED_MS ? 'unsettled' : stamp);
    if (stats.isDirectory()) return list(path);
    const text = stats.isFile() && stats.size <= MAX_FILE_BYTES ? readConfigText(path) : undefined;
    if (text) onFile({ path: relative(root, path), text, changedAt: stats.mtimeMs });
    return text?.length ?? 0;
  }

  function list(folder: string): number {
    const entries = entriesOf(folder);
    const prefix = folder === root ? '' : `${relative(root, folder)}/`;
    for (const entry of entries) {
      const kind = entry.isDirectory() ? 'folder' : settingsFileKind(prefix + entry.name);
      if (!kind || kind === 'data' || SKIPPED_FOLDERS.test(entry.name)) continue;
      const path = join(folder, entry.name);
      if (stamps.has(path) || (entry.isSymbolicLink() && !statOf(path)?.isFile())) continue;
      stamps.set(path, '');
      if (kind === 'secrets') {
        secretFiles.add(path);
        read(path);
      } else if (kind === 'folder') newFolders.push(path);
      else newConfigs.push(path);
    }
    return entries.length;
  }

  function readNew(queue: string[], budget: number, costEach: number): void {
    let done = 0;
    for (let left = budget; done < queue.length && left > 0; done++) left -= costEach + read(queue[done] ?? '');
    queue.splice(0, done);
  }

  function recheck(): void {
    for (const path of [root, ...secretFiles].slice(0, MAX_RECHECKS)) read(path);
    for (let left = Math.min(stamps.size, MAX_RECHECKS); left > 0; left--) {
      let next = recheckCursor.next();
      if (next.done) {
        recheckCursor = stamps.keys();
        next = recheckCursor.next();
      }
      if (next.value && stamps.get(next.value)) read(next.value);
    }
  }

  return {
    visit(path) {
      const isWanted = stamps.has(path) || (settingsFileKind(relative(root, path)) && statOf(path)?.isFile());
      if (isWanted) read(path);
    },
    advance() {
      recheck();
      readNew(newFolders, MAX_LISTED_ENTRIES, FOLDER_COST_ENTRIES);
      readNew(newConfigs, MAX_CONFIG_BYTES, FILE_COST_BYTES);
    },
  };
}

function readConfigText(path: string): string | undefined {
  let file: number | undefined;
  try {
    if (LOCKED_FILE.test(realpathSync(path))) return undefined;
    // A command may have replaced the file with a pipe, and opening that would block.
    file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    return fstatSync(file).isFile() ? decodeTextFile(readFileSync(file))?.text : undefined;
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
