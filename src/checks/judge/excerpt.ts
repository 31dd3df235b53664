// An excerpt that shows the reviewer a file with no earlier version to diff against, such as an ignored file.
import { closeSync, fstatSync, openSync, readSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { settingsFileKind } from '../../core/secrets/settings-files.ts';
import type { Workspace } from '../../core/workspace.ts';
import { statOf } from '../../util/paths.ts';

const EXCERPT_BYTES = 1500;

/** The start and the end of the file. Empty for a directory, a link, a hidden path or a file of secrets. */
export function readFileExcerpt({ root, access }: Workspace, path: string): string {
  const absolute = join(root, path);
  const isPlainFile = statOf(absolute)?.isFile() && realpathSync(absolute) === absolute;
  if (!isPlainFile || access(absolute) === 'hidden' || settingsFileKind(path) === 'secrets') return '';
  const file = openSync(absolute, 'r');
  try {
    const { size } = fstatSync(file);
    const read = (from: number, length: number): string => {
      const bytes = Buffer.alloc(length);
      return bytes.toString('utf8', 0, readSync(file, bytes, 0, length, from));
    };
    const text =
      size <= 2 * EXCERPT_BYTES
        ? read(0, size)
        : `${read(0, EXCERPT_BYTES)}\n[…]\n${read(size - EXCERPT_BYTES, EXCERPT_BYTES)}`;
    return `[${path} as it is now. No earlier version is kept.]\n${text}\n`;
  } finally {
    closeSync(file);
  }
}
