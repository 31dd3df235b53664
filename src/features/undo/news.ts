import { type Draft, message, notice } from '../../core/events.ts';
import type { Context } from '../../core/feature.ts';
import { type FileChange, isOfFile, isTooLarge, kindOf, type Snapshots } from '../../core/snapshots.ts';
import { lastStepOf } from '../../core/state.ts';
import { count, listed } from '../../core/text.ts';
import type { Workspace } from '../../core/workspace.ts';
import { MOST_PATHS } from '../../workspace/snapshots/tracker.ts';
import { digestOf } from '../../workspace/text-file.ts';
import { began, lost, type Own } from './state.ts';

export const TOO_MANY = `the workspace has over ${count(MOST_PATHS, 'file or folder', 'files and folders')} that are not ignored`;

const short = (thing: string | undefined): string => (thing ? digestOf(thing).slice(0, 8) : '');

/** The events for the snapshots after number `reported`. They come from the store, so a crash cannot lose one. */
export function newsAfter(snapshots: Snapshots, reported: number): Draft[] {
  // At step 0 it is the check that has changed the files.
  const ours = snapshots
    .list()
    .slice(reported + 1)
    .filter(({ step, by }) => step > 0 && by !== 'outside');
  return ours.flatMap(({ number: snapshot, step }) => {
    const changes = snapshots.changesIn(snapshot);
    const files = changes
      .filter(isOfFile)
      .map(({ path, before, after }) => ({ path, before: short(before), after: short(after) }));
    const large = changes.filter(({ before, after }) => isTooLarge(after) && !isTooLarge(before));
    return [{ type: 'files.changed' as const, step, snapshot, files }, ...uncovered(large.map(({ path }) => path))];
  });
}

const uncovered = (paths: string[]): Draft[] =>
  paths.length
    ? [notice(`Undo does not cover these, for --snapshot-file-size or --snapshot-quota: ${listed(paths, 8)}`)]
    : [];

/**
 * Record what has changed since the run's last record, and return it. A run that was killed made no last snapshot: what
 * changed before it died is its own. So is whatever has gone, since bringing that back can lose nothing.
 */
export async function catchUp(
  { snapshots, diedAt = 0 }: Pick<Workspace, 'snapshots' | 'diedAt'>,
  own: Readonly<Own>,
  step: number,
): Promise<FileChange[]> {
  const ours = { step: own.actedAt, by: 'run' } as const;
  const lastAt = own.stoppedAt ?? own.lastAt;
  if (own.isAtWork) await snapshots.take(ours, { upTo: lastAt });
  const late = own.isAtWork ? await snapshots.take(ours, { upTo: Math.max(lastAt, diedAt), withDeletions: true }) : [];
  return [...(late ?? []), ...((await snapshots.take({ step, by: 'outside' })) ?? [])].filter(isOfFile);
}

/** Go on from the last whole snapshot. All that has changed since counts as the run's, so that the check stays protected. */
async function passOverDamage({ own, run, host }: Context<Own>): Promise<void> {
  const { snapshots } = host.workspace;
  const kept = snapshots.sound();
  if (kept > own.reported && kept === snapshots.list().length) return;
  const [last, step] = [snapshots.list()[kept - 1], lastStepOf(run)];
  await host.record(lost({ kept, from: last ? Math.max(1, last.step) : 0, to: step }));
  snapshots.keepFirst(kept);
  await snapshots.take({ step: kept ? step : 0, by: 'run' });
}

/** The snapshot of step 0, and what the user must know that it leaves out. */
export async function takeFirst(snapshots: Snapshots): Promise<Draft[]> {
  const all = await snapshots.take({ step: 0, by: 'run' });
  if (!all)
    return [began({ isFollowed: false }), notice(`There is no undo, and no list of changed files: ${TOO_MANY}.`)];
  const ignored = snapshots
    .ignored()
    .map(({ path }) => path)
    .sort((a, b) => a.length - b.length);
  const leftOut = ignored.length ? [notice(`Undo does not cover what is ignored: ${listed(ignored, 6)}`)] : [];
  return [
    began({ isFollowed: true }),
    ...leftOut,
    ...uncovered(all.filter(({ after }) => isTooLarge(after)).map(({ path }) => path)),
  ];
}

/** What has become of the files while the run was stopped. */
export async function afterBreak(context: Context<Own>): Promise<Draft[]> {
  const {
    own,
    run,
    host: { workspace },
  } = context;
  await passOverDamage(context);
  const changes = await catchUp(workspace, own, lastStepOf(run));
  // A program has no model to tell, and most of them are its children's work.
  const meanwhile = run.program ? [] : changes;
  const events = newsAfter(workspace.snapshots, own.reported);
  const names = listed(
    meanwhile
      .map((change) => (kindOf(change) === 'modified' ? change.path : `${change.path} (${kindOf(change)})`))
      .sort(),
    30,
  );
  if (own.rolledBackTo)
    events.push(message('changes', `The user has rolled the files back to ${own.rolledBackTo}. Read them again.`));
  if (!meanwhile.length) return events;
  const told = message(
    'changes',
    `Changed on disk during the break or an interrupted call, so read them again: ${names}`,
  );
  return [...events, told, notice(`Changed on disk since the run stopped: ${names}`)];
}
