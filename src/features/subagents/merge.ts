// Bringing a helper's work from its worktree into its parent's workspace. It is checked first, so nothing needs undoing.

import { notice } from '../../core/events.ts';
import { servicesOf } from '../../core/services.ts';
import { listed } from '../../util/text.ts';
import { gitIn, type Repository } from '../../workspace/git/repository.ts';
import { checkMerge } from './check.ts';
import { type Helper, rebased, type TeamContext } from './state.ts';

export type Placed = Required<Helper>;
export type Landing = { how: 'merged' | 'refused'; text: string } | { how: 'conflict'; files: string };

export const gitOf = ({ host, run }: TeamContext): Repository => gitIn(host, run.id);

/** Bring what the workspace has gained into the worktree. Returns the files that conflict. */
export async function refresh({ name, place }: Placed, context: TeamContext): Promise<string[]> {
  const base = await gitOf(context).snapshot();
  const conflicts = await gitOf(context).at(place.folder).mergeIn(place.base, base);
  if (!conflicts.length) await context.host.record(rebased({ name, base }));
  return conflicts;
}

/** A change to a file that a feature guards, as `--protect` does, is no part of the helper's work. Returns those files. */
export async function leaveGuardedOut({ folder, base }: Placed['place'], context: TeamContext): Promise<string[]> {
  const git = gitOf(context).at(folder);
  await git.absorb();
  const paths = (await git.changesSince(base)).flatMap(({ path, isNew }) =>
    servicesOf(context.host).catalog.isGuarded(path, isNew) ? path : [],
  );
  await git.restore(base, paths);
  return paths;
}

export async function land(helper: Placed, context: TeamContext): Promise<Landing> {
  const { name, place } = helper;
  const git = gitOf(context);
  const early = await refresh(helper, context);
  if (early.length) return { how: 'conflict', files: listed(early, 20) };
  const leftOut = await leaveGuardedOut(place, context);
  const note = leftOut.length ? `Left out, since they are protected: ${listed(leftOut, 10)}. ` : '';
  const theirs = await git.at(place.folder).snapshot();
  const files = (await git.changes(place.base, theirs)).map(({ path }) => path);
  if (!files.length) return { how: 'merged', text: note };

  const check = context.settings.verify ? await checkMerge(place, files, git, context) : undefined;
  if (check?.isRefused) return { how: 'refused', text: `Not merged: ${check.text}` };
  const late = await git.mergeIn(place.base, theirs);
  if (late.length) return { how: 'conflict', files: listed(late, 20) };
  const text = `${note}Merged: ${listed(files, 30)}.${check ? ` ${check.text}` : ''}`;
  await context.host.record(rebased({ name, base: theirs }), notice(`${name}: ${text}`));
  return { how: 'merged', text };
}

/** Says where they are, if there are any. */
export async function setAside({ name, place }: Placed, context: TeamContext, suffix = ''): Promise<string> {
  const ref = await gitOf(context)
    .at(place.folder)
    .setAside(place.base, name + suffix);
  return ref ? `The changes are kept: git diff ${ref}~ ${ref}` : '';
}
