// Finds the Markdown files in a folder of skills, commands, roles or rules.
import { realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import { statOf } from '../util/paths.ts';
import { formatBytes, formatNumber } from '../util/text.ts';
import { existsOrIsLink, findFileIgnoringCase, listNames, MAX_USER_FILE_BYTES } from './user-files.ts';

const MAX_DEPTH = 4;
const MAX_ENTRIES = 10_000;
const MAX_TOTAL_BYTES = 50_000_000;

/**
 * Find the Markdown files at or below `root`. With `marker`, find only files of that name, and do not search the
 * subdirectories of a directory that has one.
 */
export function findMarkdownFiles(root: string, warn: (text: string) => void, marker?: string): string[] {
  const seen = new Set<string>();
  let entriesLeft = MAX_ENTRIES;
  function walk(path: string, depth: number): string[] {
    const stats = statOf(path);
    if (!stats?.isDirectory()) {
      const isWanted = (!marker || path === root) && /\.md$/i.test(path) && !/^readme\./i.test(basename(path));
      if (isWanted) return [path];
      if (!stats && existsOrIsLink(path)) warn(`${path} is a link that leads nowhere. Fix it, or delete it.`);
      return [];
    }
    const real = realpathSync(path);
    if (seen.has(real)) return [];
    seen.add(real);
    const markerFile = marker ? findFileIgnoringCase(path, marker) : undefined;
    if (markerFile) return [markerFile];
    const entries = depth ? listNames(path).filter((name) => !/^(?:\.git|\.[_#].*|node_modules)$/.test(name)) : [];
    entriesLeft -= entries.length;
    return entries.flatMap((name) => (entriesLeft < 0 ? [] : walk(join(path, name), depth - 1)));
  }
  const files = walk(root, MAX_DEPTH);
  // Many links can lead to one file, so the total size is limited too. A file that is too large by itself is never
  // read.
  const sizes = files.map((file) => statOf(file)?.size ?? 0).filter((bytes) => bytes <= MAX_USER_FILE_BYTES);
  if (entriesLeft >= 0 && sizes.reduce((sum, bytes) => sum + bytes, 0) <= MAX_TOTAL_BYTES) return files;
  warn(
    `${root} is left out: it may hold up to ${formatNumber(MAX_ENTRIES)} files and folders, and ${formatBytes(MAX_TOTAL_BYTES)} of Markdown.`,
  );
  return [];
}
