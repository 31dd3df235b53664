// Keeps the user's programs and certificates usable when they are in /run or /tmp, which the sandbox replaces.
//
// Only those paths are mounted, never their parent directories, which hold the sockets of key agents and of the
// desktop.
import { lstatSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { entriesOf, isInside, realPathOf, statOf } from '../../util/paths.ts';
import { foldersOnPath } from './cache-folders.ts';
import { accessIn } from './mounts.ts';
import type { SandboxSpec } from './spec.ts';

const REPLACED = ['/run', '/tmp'];
/** NixOS keeps all its programs there. */
const NIXOS = '/run/current-system';
/** The siblings of PREFIX/bin that a program there may need. */
const BESIDE_BIN = ['lib', 'lib64', 'libexec', 'include', 'share', 'pyvenv.cfg'];
const CERTIFICATES = /(?:^|_)(?:CA_?(?:CERTS|BUNDLE|INFO|FILE)|CERT(?:_FILE|_DIR)?)$/i;

const isReplaced = (path: string): boolean => REPLACED.some((top) => isInside(top, path) && path !== top);

/** The outermost symlink among the components of a path in /run. fnm creates one for each shell. */
function linkAbove(path: string): string | undefined {
  if (!isInside('/run', path)) return undefined;
  return linkAbove(dirname(path)) ?? (lstatSync(path).isSymbolicLink() ? path : undefined);
}

/** Returns bubblewrap arguments, which must precede the spec's mounts, and the PATH to use with them. */
export function programsOnPath(spec: SandboxSpec): { args: string[]; path: string[] } {
  const { env, mounts } = spec;
  const isMounted = (path: string): boolean => mounts.some((mount) => isInside(mount.path, path));
  const folders = foldersOnPath(spec).filter((folder) => !isInside(NIXOS, folder) && statOf(folder));
  const links = folders.flatMap((folder) => linkAbove(folder.replace(/^\/var\/run\//, '/run/')) ?? []);

  const installed = folders
    .map(realPathOf)
    .filter(isReplaced)
    .flatMap((folder) => {
      const hasPrefix = basename(folder) === 'bin' && isReplaced(dirname(folder));
      return [folder, ...(hasPrefix ? BESIDE_BIN.map((name) => join(dirname(folder), name)) : [])];
    });
  const certificates = Object.entries(env).flatMap(([name, value = '']) =>
    CERTIFICATES.test(name) && isAbsolute(value) && isReplaced(value) ? value : [],
  );
  const isSafe = (path: string): boolean =>
    !isMounted(path) &&
    accessIn(mounts, realPathOf(path)) === 'ro' &&
    !isInside(path, env.XDG_RUNTIME_DIR ?? '/') &&
    !entriesOf(path).some((entry) => entry.isSocket());
  const shown = [...installed, ...certificates].filter((path) => statOf(path) && isSafe(path));
  const node = isInside('/tmp', process.execPath) ? [process.execPath] : [];

  return {
    args: [
      ...(env.XDG_RUNTIME_DIR && isInside('/run', env.XDG_RUNTIME_DIR) ? ['--dir', env.XDG_RUNTIME_DIR] : []),
      ...[...new Set(links)].flatMap((link) => ['--symlink', realPathOf(link), link]),
      ...[...new Set([NIXOS, ...node, ...shown])].flatMap((path) => ['--ro-bind-try', path, path]),
    ],
    // A symlink created in the sandbox's /tmp would outlast the sandbox, so the PATH names the real directory instead.
    path: (env.PATH ?? '')
      .split(delimiter)
      .map((folder) => (isInside('/tmp', folder) && !isMounted(folder) ? realPathOf(folder) : folder)),
  };
}
