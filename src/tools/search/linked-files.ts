// The files that a search reaches only through symbolic links. They are listed apart from the others, and within limits,
// because a link may lead to a whole disk.
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { listFilesWithRipgrep } from '../../workspace/files/ripgrep.ts';
import type { SearchScope } from './scope.ts';

const MAX_LINKED_FILES = 1000;
const MAX_LISTING_MS = 10_000;

export interface LinkedFiles {
  /** Each file as ripgrep names it, with its real path. */
  files: { found: string; real: string }[];
  /** Text for the end of the result. It is empty unless a limit was reached. */
  note: string;
}

export async function listLinkedFiles(
  scope: SearchScope,
  isWanted: (found: string) => boolean,
  signal: AbortSignal,
): Promise<LinkedFiles> {
  const files: LinkedFiles['files'] = [];
  if (scope.target !== '.') return { files, note: '' };
  const timeLimit = AbortSignal.timeout(MAX_LISTING_MS);
  const isCutShort = (): boolean => timeLimit.aborted || files.length >= MAX_LINKED_FILES;
  const args = ['--follow', '--one-file-system', '.'];
  try {
    for await (const found of listFilesWithRipgrep(scope.folder, args, timeLimit, scope.root)) {
      if (signal.aborted || isCutShort()) break;
      const real = isWanted(found) ? tryRealPath(join(scope.folder, found)) : undefined;
      if (real && real !== scope.realPath(found) && scope.mayShow(found) && scope.mayRead(real))
        files.push({ found, real });
    }
  } catch (error) {
    if (!timeLimit.aborted) throw error;
  }
  signal.throwIfAborted();
  files.sort((a, b) => a.found.length - b.found.length || (a.found < b.found ? -1 : 1));
  return {
    files,
    note: isCutShort() ? '\n[Not every link was followed. To search a linked folder, name it as path.]' : '',
  };
}

function tryRealPath(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined; // It has gone since it was listed.
  }
}
