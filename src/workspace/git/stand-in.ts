// Shows a check the worktree where the user's checkout is, so that no path to the checkout, wherever it is written, reaches its code.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { namesIn } from '../../formats/user-files.ts';
import { isInside, statOf } from '../../util/paths.ts';
import type { SandboxSpec, Substitute } from '../sandbox/spec.ts';
import type { Origin } from './origin.ts';

/**
 * Fills `folder` with links to the worktree's files, and returns `box` with that folder in the checkout's place. The
 * worktree itself cannot be mounted there: its `.git` is a file that leads into the checkout's. Links also lead to
 * whatever view of the worktree the sandbox has.
 */
export function withStandIn(
  box: SandboxSpec,
  { checkout, worktree, shared }: Origin,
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
    for (const name of namesIn(join(worktree, parent)).map((each) => join(parent, each))) {
      if (mountPoints.includes(name)) continue;
      if (mountPoints.some((point) => isInside(name, point))) linkAllIn(name);
      else symlinkSync(join(worktree, name), join(folder, name));
    }
  }
  linkAllIn('');

  const mounts = box.mounts.filter(
    ({ path }) => !isInside(checkout, path) || kept.some((each) => isInside(each, path)),
  );
  const unmounted = isSandboxed ? kept.filter((path) => !mounts.some((mount) => mount.path === path)) : kept;
  const substitutes: Substitute[] = [
    { path: checkout, source: folder, access: 'ro' },
    ...unmounted.map((path): Substitute => ({ path, source: path, access: isSandboxed ? 'ro' : 'rw' })),
    ...(box.substitutes ?? []),
  ];
  return { ...box, mounts, substitutes };
}
