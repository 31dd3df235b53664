// Bringing a helper's work from its worktree into its parent's workspace. It is checked first, so nothing needs undoing.
import { checkTimeOf } from '../../core/check.ts';
import { notice } from '../../core/events.ts';
import { quoted } from '../../core/shell.ts';
import { listed, tellingLine } from '../../core/text.ts';
import { succeeded } from '../../core/workspace.ts';
import { gitIn, type Repository } from '../../workspace/repository.ts';
import { type Helper, type Here, rebased } from './state.ts';

const SHOWN_BYTES = 2000;

export type Placed = Required<Helper>;
export type Landing = { how: 'merged' | 'refused'; text: string } | { how: 'conflict'; files: string };

export const gitOf = ({ host, run }: Here): Repository => gitIn(host, run.id);

/** Bring what the workspace has gained into the worktree. Returns the files that conflict. */
export async function refresh({ name, place }: Placed, here: Here): Promise<string[]> {
  const base = await gitOf(here).snapshot();
  const conflicts = await gitOf(here).at(place.folder).mergeIn(place.base, base);
  if (!conflicts.length) await here.host.record(rebased({ name, base }));
  return conflicts;
}

/** Undo what the helper has done to the check, as would be done before the run ends. Returns those files. */
export async function putCheckBack({ folder, base }: Placed['place'], here: Here): Promise<string[]> {
  const git = gitOf(here).at(folder);
  await git.absorb();
  const changes = here.settings.verify ? await git.changesSince(base) : [];
  const paths = changes.flatMap(({ path, isNew }) => (here.host.isGuarded(path, isNew) ? path : []));
  await git.restore(base, paths);
  return paths;
}

/** The output of the run's check, if it fails in that folder. */
export async function failureIn(folder: string, { host, run, settings }: Here): Promise<string | undefined> {
  const command = `cd ${quoted(folder)} && eval ${quoted(settings.verify ?? '')}`;
  const { end, ref } = await host.run(command, { timeoutMs: checkTimeOf(run) });
  return succeeded(end) ? undefined : host.outputs.excerpt(ref, { limit: SHOWN_BYTES });
}

export async function land(helper: Placed, here: Here): Promise<Landing> {
  const { name, place } = helper;
  const git = gitOf(here);
  const early = await refresh(helper, here);
  if (early.length) return { how: 'conflict', files: listed(early, 20) };
  const undone = await putCheckBack(place, here);
  const note = undone.length ? `Left out, since they define the check: ${listed(undone, 10)}. ` : '';
  const theirs = await git.at(place.folder).snapshot();
  const files = (await git.changes(place.base, theirs)).map(({ path }) => path);
  if (!files.length) return { how: 'merged', text: note };

  // A part of the work need not make the check pass, but it must not break it.
  const { verify } = here.settings;
  const failure = verify ? await failureIn(place.folder, here) : undefined;
  if (failure !== undefined && (await passesAt(place.base, here)))
    return {
      how: 'refused',
      text: `Not merged: the check passes without these changes, and fails with them.\n${failure}`,
    };
  const late = await git.mergeIn(place.base, theirs);
  if (late.length) return { how: 'conflict', files: listed(late, 20) };
  const check =
    failure === undefined ? 'The check passes with them.' : `The check still fails: ${tellingLine(failure, 200)}`;
  const text = `${note}Merged: ${listed(files, 30)}.${verify ? ` ${check}` : ''}`;
  await here.host.record(rebased({ name, base: theirs }), notice(`${name}: ${text}`));
  return { how: 'merged', text };
}

async function passesAt(snapshot: string, here: Here): Promise<boolean> {
  const failure = await failureIn(await gitOf(here).addWorktree('_before', snapshot, true), here);
  await gitOf(here).removeWorktree('_before');
  return failure === undefined;
}

/** Says where they are, if there are any. */
export async function setAside({ name, place }: Placed, here: Here, suffix = ''): Promise<string> {
  const ref = await gitOf(here)
    .at(place.folder)
    .setAside(place.base, name + suffix);
  return ref ? `The changes are kept: git diff ${ref}~ ${ref}` : '';
}
