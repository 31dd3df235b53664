// Reading git's index, to learn which files equal one of git's blobs without reading them.
import type { Stats } from 'node:fs';
import { join } from 'node:path';
import { statOf } from '../../../util/paths.ts';
import { type GitCallOptions, gitOutput, startGit } from './run.ts';

export interface TrackedFile {
  /** The id of git's blob. */
  id: string;
  /** `size`, `ctimeMs` and `ino` are those of the file when git last saw it. */
  size: number;
  ctimeMs: number;
  /** Git keeps only the low 32 bits of the inode. */
  ino: number;
  /**
   * Set if a filter or line-end conversion may have changed the content, or the file may have changed just as git read
   * it.
   */
  mustBeRead: boolean;
}

export const matchesIndex = (tracked: TrackedFile, { size, ctimeMs, ino }: Stats): boolean =>
  !tracked.mustBeRead && tracked.ctimeMs === ctimeMs && tracked.size === size && tracked.ino === ino % 2 ** 32;

/**
 * One file in the output of `git ls-files --stage --debug -z`. If that format changed, nothing would match, and the
 * snapshots would store every file themselves.
 */
const INDEX_ENTRY = /(\d+) (\w+) (\d)\t([^\0]*)\0 {2}ctime: (\d+):(\d+)\n.*\n.*ino: (\d+)\n.*\n {2}size: (\d+)\t.*\n/y;

/** These two pathspecs select the files that have any of the attributes. */
const FILTERED = ':(exclude,attr:!filter !ident !working-tree-encoding)';
const WITH_LINE_END_RULES = ':(exclude,attr:!text !eol !crlf)';

export interface GitIndexContent {
  /** By the path from `cwd`. */
  files: Map<string, TrackedFile>;
  /** The files that git tracks although its ignore rules match them. */
  ignored: string[];
}

/** Reads the part of the index that lies below `call.cwd`. `gitFolder` is the git directory that holds the index. */
export async function readIndex(gitFolder: string, call: GitCallOptions): Promise<GitIndexContent> {
  const list = async (...args: string[]): Promise<string[] | undefined> =>
    (await gitOutput(['ls-files', '-z', ...args], call))?.split('\0').slice(0, -1);
  const [files, ignored = [], filtered, withLineEndRules, autocrlf] = await Promise.all([
    listIndex(statOf(join(gitFolder, 'index'))?.mtimeMs ?? 0, call),
    list('--cached', '--ignored', '--exclude-standard'),
    list('--', FILTERED),
    list('--', WITH_LINE_END_RULES),
    gitOutput(['config', '--default', 'false', 'core.autocrlf'], call),
  ]);
  // Where git could not list the paths, every file is suspect.
  const filesAt = (paths: string[] | undefined): TrackedFile[] =>
    paths ? paths.flatMap((path) => files.get(path) ?? []) : [...files.values()];

  for (const file of filesAt(filtered)) file.mustBeRead = true;
  const mayBeConverted = autocrlf?.trim() === 'false' ? filesAt(withLineEndRules) : [...files.values()];
  await markConvertedFiles(mayBeConverted, call);
  return { files, ignored };
}

async function listIndex(writtenAt: number, call: GitCallOptions): Promise<Map<string, TrackedFile>> {
  const files = new Map<string, TrackedFile>();
  const { stdout, succeeded } = startGit(['ls-files', '--stage', '--debug', '-z'], call);
  let rest = '';
  for await (const chunk of stdout) {
    const text = rest + chunk;
    let at = 0;
    INDEX_ENTRY.lastIndex = 0;
    for (let match = INDEX_ENTRY.exec(text); match; match = INDEX_ENTRY.exec(text)) {
      at = INDEX_ENTRY.lastIndex;
      const [, mode = '', id = '', stage, path = '', seconds, nanoseconds, ino, size] = match;
      if (stage !== '0' || !mode.startsWith('100')) continue;
      const ctimeMs = Number(seconds) * 1000 + Number(nanoseconds) / 1e6;
      files.set(path, { id, size: Number(size), ctimeMs, ino: Number(ino), mustBeRead: ctimeMs >= writtenAt });
    }
    rest = text.slice(at);
  }
  return (await succeeded) ? files : new Map();
}

/** Converting line ends changes a file's size, so a blob of the file's own size has not been converted. */
async function markConvertedFiles(files: TrackedFile[], call: GitCallOptions): Promise<void> {
  if (!files.length) return;
  const input = files.map(({ id }) => `${id}\n`).join('');
  const output = await gitOutput(['cat-file', '--buffer', '--batch-check=%(objectsize)'], { ...call, input });
  const sizes = output?.split('\n');
  for (const [index, file] of files.entries()) if (Number(sizes?.[index]) !== file.size) file.mustBeRead = true;
}
