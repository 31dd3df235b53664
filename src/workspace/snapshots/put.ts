// Putting things back into the workspace. It never writes through a link, and never removes a folder that is not empty.
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { isFolder, isTooLarge, type Thing } from '../../core/snapshots.ts';
import { draftOf } from '../text-file.ts';

/** Returns the paths that could not be made so. */
export function putThings(
  root: string,
  things: ReadonlyMap<string, Thing | undefined>,
  content: (thing: Thing) => Buffer,
): string[] {
  const failed = new Set([...things].flatMap(([path, thing]) => (isTooLarge(thing) ? [path] : [])));
  const paths = [...things.keys()].sort();
  function each(list: string[], act: (target: string, thing: Thing | undefined) => void): void {
    for (const path of list.filter((one) => !failed.has(one))) {
      try {
        act(join(root, path), things.get(path));
      } catch {
        failed.add(path);
      }
    }
  }
  // A folder that is about to change may have been made read-only.
  each(paths, (target) => isRealFolder(target) && chmodSync(target, lstatSync(target).mode | 0o700));
  each(paths.toReversed(), clear);
  each(paths, (target, thing) => thing && make(target, thing, content));
  each(paths.toReversed(), (target, thing) => isFolder(thing) && chmodSync(target, modeOf(thing ?? '')));
  return [...failed];
}

const modeOf = (thing: Thing): number => Number.parseInt(thing.split(' ')[1] ?? '', 8);

function isRealFolder(path: string): boolean {
  try {
    return realpathSync(path) === path && lstatSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** Take away what stands in the way. A file that is to be a file is replaced in one move instead. */
function clear(target: string, thing: Thing | undefined): void {
  const stats = isRealFolder(dirname(target)) ? lstatSync(target, { throwIfNoEntry: false }) : undefined;
  if (stats?.isDirectory() && !isFolder(thing)) rmdirSync(target);
  else if (stats && !stats.isDirectory() && (!thing || isFolder(thing))) rmSync(target);
}

function makeFolder(path: string): void {
  if (isRealFolder(path)) return;
  makeFolder(dirname(path));
  mkdirSync(path);
}

function make(target: string, thing: Thing, content: (thing: Thing) => Buffer): void {
  makeFolder(isFolder(thing) ? target : dirname(target));
  if (isFolder(thing)) return;
  const draft = draftOf(target);
  rmSync(draft, { force: true });
  try {
    if (thing.startsWith('link ')) symlinkSync(thing.slice('link '.length), draft);
    else {
      writeFileSync(draft, content(thing), { flag: 'wx', mode: 0o600 });
      chmodSync(draft, modeOf(thing));
    }
    renameSync(draft, target);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}
