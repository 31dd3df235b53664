// Builds the environment for commands that work in a copy of a directory, so that no variable and no editable Python
// install leads back to the original.
import { constants, readFileSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { listNames } from '../../formats/user-files.ts';
import { canAccess, statOf } from '../../util/paths.ts';
import { type PathMapping, remapPath, remapPathsInText } from '../files/path-mapping.ts';

type Env = Workspace['env'];

const MAX_INSTALL_FILE_BYTES = 1e6;

/** `command` is the check's command line, which may name a Python environment that no variable does. */
export function relocateEnv(env: Env, moves: PathMapping[], command = ''): Env {
  const moved: Record<string, string | undefined> = Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, value && remapPathsInText(value, moves)]),
  );
  // A Python environment outside the directory is not copied, so its editable installs still point at the original.
  // PYTHONPATH takes precedence over them.
  const sources = pythonPrefixes(moved, command)
    .flatMap(editableSources)
    .flatMap((path) => (remapPath(path, moves) === path ? [] : remapPath(path, moves)));
  const existing = moved.PYTHONPATH ? moved.PYTHONPATH.split(delimiter) : [];
  if (sources.length) moved.PYTHONPATH = [...new Set([...existing, ...sources])].join(delimiter);
  return moved;
}

function pythonPrefixes({ VIRTUAL_ENV, CONDA_PREFIX, HOME, PATH = '' }: Env, command: string): string[] {
  const onPath = PATH.split(delimiter).map((folder) => dirname(folder));
  const named = command.match(/\/[^\s'"=:;&|]+(?=\/bin\/)/g) ?? [];
  const all = [VIRTUAL_ENV, CONDA_PREFIX, ...named, ...onPath, HOME && join(HOME, '.local')];
  return [...new Set(all.flatMap((prefix) => (prefix && isAbsolute(prefix) ? prefix : [])))];
}

/** The directories from which an environment's editable installs are imported. */
function editableSources(prefix: string): string[] {
  const lib = join(prefix, 'lib');
  return listNames(lib)
    .filter((name) => name.startsWith('python'))
    .flatMap((python) => ['site-packages', 'dist-packages'].map((name) => join(lib, python, name)))
    .flatMap((folder) => listNames(folder).map((name) => join(folder, name)))
    .flatMap((path) => {
      if (path.endsWith('.pth')) return readInstallFile(path).split(/\r?\n/).filter(isAbsolute);
      return /^_.*editable.*\.py$/.test(basename(path)) ? importHookFolders(readInstallFile(path)) : [];
    });
}

/** The import hook of an editable install maps each package's name to its path, as in {'shop': '/code/shop'}. */
function importHookFolders(text: string): string[] {
  return [...text.matchAll(/['"](\w+)['"][:,] ['"](\/[^'"]+)\/\1(?:\.py|\/__init__\.py)?['"]/g)].map(
    ([, , folder = '']) => folder,
  );
}

function readInstallFile(path: string): string {
  const stats = statOf(path);
  return stats?.isFile() && stats.size < MAX_INSTALL_FILE_BYTES && canAccess(path, constants.R_OK)
    ? readFileSync(path, 'utf8')
    : '';
}
