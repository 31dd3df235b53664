// Makes a worktree appear at the path of the user's checkout while a check runs, so that no path to the checkout,
// wherever it is written down, reaches the checkout's code.

import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { listNames } from '../../formats/user-files.ts';
import { isInside, statOf } from '../../util/paths.ts';
import type { PathSubstitute, SandboxSpec } from '../sandbox/spec.ts';
import type { WorkspaceOrigin } from './origin.ts';

/**
 * Fills `folder` with links to the worktree's files, and returns `spec` with that directory mounted over the checkout.
 * The worktree itself cannot be mounted there, because its `.git` is a file that points into the checkout's `.git`.
 * Links also have the advantage of leading to whatever view of the worktree the sandbox has.
 */
export function withWorktreeAsCheckout(
  spec: SandboxSpec,
  { checkout, worktree, shared }: WorkspaceOrigin,
  folder: string,
  isSandboxed: boolean,
): SandboxSpec {
  const present = [...new Set(shared)].filter(statOf);
  const kept = present.filter((path) => !present.some((other) => other !== path && isInside(other, path)));
  const mountPoints = kept.map((path) => relative(checkout, path));
  for (const name of mountPoints) {
    const isFolder = statOf(join(checkout, name))?.isDirectory();
    mkdirSync(join(folder, isFolder ? name : dirname(name)), { recursive: true });
    if (!isFolder) writeFileSync(join(folder, name), '');
  }

  function linkAllIn(parent: string): void {
    mkdirSync(join(folder, parent), { recursive: true });
    for (const name of listNames(join(worktree, parent)).map((each) => join(parent, each))) {
      if (mountPoints.includes(name)) continue;
      if (mountPoints.some((point) => isInside(name, point))) linkAllIn(name);
      else symlinkSync(join(worktree, name), join(folder, name));
    }
  }
  linkAllIn('');

  const mounts = spec.mounts.filter(
    ({ path }) => !isInside(checkout, path) || kept.some((each) => isInside(each, path)),
  );
  const unmounted = isSandboxed ? kept.filter((path) => !mounts.some((mount) => mount.path === path)) : kept;
  const substitutes: PathSubstitute[] = [
    { path: checkout, source: folder, access: 'ro' },
    ...unmounted.map((path): PathSubstitute => ({ path, source: path, access: isSandboxed ? 'ro' : 'rw' })),
    ...(spec.substitutes ?? []),
  ];
  return { ...spec, mounts, substitutes };
}
