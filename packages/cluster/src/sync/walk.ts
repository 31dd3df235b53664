// Which files of a tree's folder travel, and what each is just now. Paths start at the tree's folder.

import {
  accessSync,
  closeSync,
  constants,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  type Stats,
} from 'node:fs';
import { basename, join } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { codeOf, messageOf, StorageError } from '../../../../src/util/errors.ts';
import { digestOfContent } from '../../../../src/workspace/snapshots/store.ts';
import type { Places } from '../places.ts';

export const LARGEST_FILE = 2e8;
/** A file can change again within one tick of the clock that stamps it. */
const TICK_MS = 20;

const NEVER_THE_WORK = ['node_modules', '__pycache__', '.venv'];
/** Git's locks, and a trial's databases, belong to the processes of one machine. */
const OF_THIS_MACHINE = /\/\.git\/.*\.lock$|\/\.trials\/[^/]+\/home\/(?:indexes|locks)$/;
/** Git's own files, what a program carries, and a trial's workspace, whose tests may run elsewhere. */
const TRAVELS_WHOLE = /^carried\b|(?:^|\/)annex\/\.|\/\.git(?:\/|$)/;
/** A worktree and its repository name each other by their whole paths. */
const NAMES_PLACES = /\/\.git$|\/\.git\/worktrees\/[^/]+\/gitdir$/;

const GONE = ['ENOENT', 'ENOTDIR', 'ELOOP', 'EINVAL', 'ENXIO'];

/** Any other failure must not be taken for a deletion. */
function unlessGone<T>(read: () => T, ifForbidden?: T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === 'EACCES') return ifForbidden;
    if (GONE.includes(String(codeOf(error)))) return undefined;
    throw new StorageError(`A file could not be read: ${messageOf(error)}.`);
  }
}

export const statsAt = ({ folder }: Places, path: string): Stats | undefined =>
  unlessGone(() => lstatSync(join(folder, path)));

/** Equal stamps mean that nothing has changed. An empty one says nothing. */
export const stampOf = ({ ino, size, mode, mtimeMs, ctimeMs }: Stats): string =>
  Date.now() - ctimeMs < TICK_MS ? '' : `${ino} ${size} ${mode} ${mtimeMs} ${ctimeMs}`;

export const rewritten = (path: string, content: Buffer, change: (text: string) => string): Buffer =>
  NAMES_PLACES.test(path) ? Buffer.from(change(content.toString())) : content;

export type Look = { thing?: string; content?: Buffer; isForbidden?: boolean };

/** `file MODE DIGEST SIZE`, `link TARGET` or `folder MODE`. Nothing, for what is gone or cannot travel. */
export function thingAt(places: Places, path: string, stats: Stats | undefined): Look {
  const whole = join(places.folder, path);
  function look(): Look {
    if (stats?.isDirectory()) return { thing: `folder ${((stats.mode & 0o777) | 0o700).toString(8)}` };
    if (stats?.isSymbolicLink()) return { thing: `link ${places.stored(readlinkSync(whole))}` };
    if (!stats?.isFile() || stats.size > LARGEST_FILE) return {};
    // A command may have put a link or a pipe in its place by now.
    const file = openSync(whole, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const content = rewritten(path, readFileSync(file), places.stored);
      return {
        content,
        thing: `file ${(stats.mode & 0o777).toString(8)} ${digestOfContent(content)} ${content.length}`,
      };
    } finally {
      closeSync(file);
    }
  }
  return unlessGone(look, { isForbidden: true }) ?? {};
}

export interface Walk {
  found: Map<string, Stats>;
  leftOut: string[];
  /** Folders that may not be looked into. What they held is taken to be there still. */
  forbidden: string[];
}

/** What has travelled once goes on doing so, whatever .gitignore says. */
export function walk(places: Places, roots: string[], hasTravelled: (path: string) => boolean): Walk {
  const result: Walk = { found: new Map(), leftOut: [], forbidden: [] };

  function visit(path: string, rules: [string, Ignore][]): void {
    const stats = statsAt(places, path);
    if (!stats || OF_THIS_MACHINE.test(path)) return;
    const isWhole = TRAVELS_WHOLE.test(path);
    const isLeftOut = stats.size > LARGEST_FILE || (!isWhole && !hasTravelled(path) && isIgnored(path, stats, rules));
    if (isLeftOut) return void result.leftOut.push(path);
    result.found.set(path, stats);
    if (!stats.isDirectory()) return;
    const names = unlessGone(() => namesIn(join(places.folder, path)));
    if (!names) return void result.forbidden.push(path);
    const file = `${path}/.gitignore`;
    const own = !isWhole && names.includes('.gitignore') && thingAt(places, file, statsAt(places, file)).content;
    const below: typeof rules = own
      ? [[path, ignore({ ignorecase: false }).add(new TextDecoder().decode(own))], ...rules]
      : rules;
    for (const name of names) visit(`${path}/${name}`, below);
  }
  for (const root of roots) visit(root, []);
  return result;
}

function namesIn(folder: string): string[] {
  accessSync(folder, constants.X_OK);
  return readdirSync(folder);
}

/** The nearest file that has a rule for it decides. */
function isIgnored(path: string, stats: Stats, rules: [string, Ignore][]): boolean {
  if (NEVER_THE_WORK.includes(basename(path))) return true;
  for (const [folder, each] of rules) {
    const name = path.slice(folder.length + 1) + (stats.isDirectory() ? '/' : '');
    const { ignored, unignored } = ignore.isPathValid(name) ? each.test(name) : { ignored: false, unignored: false };
    if (ignored || unignored) return ignored;
  }
  return false;
}
