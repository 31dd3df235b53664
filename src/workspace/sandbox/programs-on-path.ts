// Keeps the user's programs and certificates usable when they are in /run or /tmp, which the sandbox replaces.
//
// Only those paths are mounted, never their parent directories, which hold the sockets of key agents and of the
// desktop.

import { lstatSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { entriesOf, isInside, realPathOf, statOf } from '../../util/paths.ts';
import { foldersOnPath } from './cache-folders.ts';
import { accessAt } from './mounts.ts';
import type { SandboxSpec } from './spec.ts';

const REPLACED_FOLDERS = ['/run', '/tmp'];
/** NixOS keeps all its programs there. */
const NIXOS_SYSTEM = '/run/current-system';
/** The siblings of PREFIX/bin that a program there may need. */
const BIN_SIBLINGS = ['lib', 'lib64', 'libexec', 'include', 'share', 'pyvenv.cfg'];
const CERTIFICATE_VARIABLE = /(?:^|_)(?:CA_?(?:CERTS|BUNDLE|INFO|FILE)|CERT(?:_FILE|_DIR)?)$/i;

const isReplaced = (path: string): boolean => REPLACED_FOLDERS.some((top) => isInside(top, path) && path !== top);

/** The outermost symlink among the components of a path in /run. fnm creates one for each shell. */
function outermostSymlink(path: string): string | undefined {
  if (!isInside('/run', path)) return undefined;
  return outermostSymlink(dirname(path)) ?? (lstatSync(path).isSymbolicLink() ? path : undefined);
}

/** Returns bubblewrap arguments, which must precede the spec's mounts, and the PATH to use with them. */
export function exposeProgramsOnPath(spec: SandboxSpec): { args: string[]; path: string[] } {
  const { env, mounts } = spec;
  const isMounted = (path: string): boolean => mounts.some((mount) => isInside(mount.path, path));
  const folders = foldersOnPath(spec).filter((folder) => !isInside(NIXOS_SYSTEM, folder) && statOf(folder));
  const links = folders.flatMap((folder) => outermostSymlink(folder.replace(/^\/var\/run\//, '/run/')) ?? []);

  const installed = folders
    .map(realPathOf)
    .filter(isReplaced)
    .flatMap((folder) => {
      const hasPrefix = basename(folder) === 'bin' && isReplaced(dirname(folder));
      return [folder, ...(hasPrefix ? BIN_SIBLINGS.map((name) => join(dirname(folder), name)) : [])];
    });
  const certificates = Object.entries(env).flatMap(([name, value = '']) =>
    CERTIFICATE_VARIABLE.test(name) && isAbsolute(value) && isReplaced(value) ? value : [],
  );
  const isSafe = (path: string): boolean =>
    !isMounted(path) &&
    accessAt(mounts, realPathOf(path)) === 'ro' &&
    !isInside(path, env.XDG_RUNTIME_DIR ?? '/') &&
    !entriesOf(path).some((entry) => entry.isSocket());
  const exposed = [...installed, ...certificates].filter((path) => statOf(path) && isSafe(path));
  const node = isInside('/tmp', process.execPath) ? [process.execPath] : [];

  return {
    args: [
      ...(env.XDG_RUNTIME_DIR && isInside('/run', env.XDG_RUNTIME_DIR) ? ['--dir', env.XDG_RUNTIME_DIR] : []),
      ...[...new Set(links)].flatMap((link) => ['--symlink', realPathOf(link), link]),
      ...[...new Set([NIXOS_SYSTEM, ...node, ...exposed])].flatMap((path) => ['--ro-bind-try', path, path]),
    ],
    // A symlink created in the sandbox's /tmp would outlast the sandbox, so the PATH names the real directory instead.
    path: (env.PATH ?? '')
      .split(delimiter)
      .map((folder) => (isInside('/tmp', folder) && !isMounted(folder) ? realPathOf(folder) : folder)),
  };
}
