// Turns snapshots into events: what the run has changed, what undo does not cover, and what changed while it was
// stopped.
import { message, type NewEvent, notice } from '../../core/events.ts';
import type { HookContext } from '../../core/feature.ts';
import { settingsFileKind } from '../../core/secrets/settings-files.ts';
import { changeKindOf, type FileChange, isFileChange, isTooLarge, type Snapshots } from '../../core/snapshots.ts';
import type { Workspace } from '../../core/workspace.ts';
import { formatList } from '../../util/text.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import { GENERATED_FOLDER, parentOf } from '../../workspace/snapshots/walk.ts';
import { formatChange } from './report.ts';
import { snapshotsLost, trackingStarted, type UndoState } from './state.ts';

const MAX_NAMED_PATHS = 12;
const LOG_FILE = /(?:^|\/)logs?(?:\/|\.\w+$)|\.(?:log|out|pid)$/;

const shortDigest = (entry: string | undefined): string => (entry ? digestOf(entry).slice(0, 8) : '');

/** The events for the snapshots after number `reported`. They come from the store, so a crash cannot lose one. */
export function changeEventsAfter(snapshots: Snapshots, reported: number): NewEvent[] {
  // Changes at step 0 come from the setup or the first check, and are not the model's work.
  const byRun = snapshots
    .list()
    .slice(reported + 1)
    .filter(({ step, by }) => step > 0 && by !== 'outside');
  return byRun.flatMap(({ number: snapshot, step }) => {
    const changes = snapshots.changesIn(snapshot);
    const files = changes
      .filter(isFileChange)
      .map(({ path, before, after }) => ({ path, before: shortDigest(before), after: shortDigest(after) }));
    return [{ type: 'files.changed' as const, step, snapshot, files }, ...uncoveredNotices(changes)];
  });
}

/** Notices for the files that these changes have made impossible to restore. */
export function uncoveredNotices(changes: FileChange[]): NewEvent[] {
  const uncovered = changes.filter(({ before, after }) => isTooLarge(after) && !isTooLarge(before));
  const generated = uncovered.filter(({ after }) => after === GENERATED_FOLDER).map(({ path }) => path);
  const others = uncovered.filter(({ after }) => after !== GENERATED_FOLDER).map(({ path }) => path);
  const parts = [
    others.length > 0 &&
      `Undo does not cover these, which are too large, too many or unreadable: ${summarizePaths(others)}`,
    generated.length > 0 && `Undo does not cover what tools have installed or built in: ${formatList(generated, 6)}`,
  ];
  return parts.filter((part) => part !== false).map(notice);
}

/** Lists the paths. While there are too many, the deepest ones are replaced by a count for their directory. */
function summarizePaths(paths: string[]): string {
  let groups = new Map(paths.map((path) => [path, 1]));
  const depthOf = (path: string): number => path.split('/').length;
  const maxDepth = paths.reduce((max, path) => Math.max(max, depthOf(path)), 0);
  for (let depth = maxDepth; depth > 1 && groups.size > MAX_NAMED_PATHS; depth--) {
    const wider = new Map<string, number>();
    for (const [path, size] of groups) {
      const name = depthOf(path) === depth ? parentOf(path) : path;
      wider.set(name, (wider.get(name) ?? 0) + size);
    }
    groups = wider;
  }
  const ungrouped = new Set(paths);
  return formatList(
    [...groups].map(([path, size]) => (ungrouped.has(path) ? path : `${size} in ${path}/`)),
    MAX_NAMED_PATHS,
  );
}

/**
 * Snapshots what has changed since the run's last event, and returns the changes that the model may not know of. A run
 * that was killed took no last snapshot, so changes from before its death count as the run's. So do all deletions,
 * because restoring a deleted file can lose nothing.
 */
export async function snapshotMissedChanges(
  { snapshots, diedAt = 0 }: Pick<Workspace, 'snapshots' | 'diedAt'>,
  own: Readonly<UndoState>,
  step: number,
): Promise<FileChange[]> {
  const byRun = { step: own.lastActionStep, by: 'run' } as const;
  const lastAt = own.stoppedAt ?? own.lastEventAt;
  let late: FileChange[] = [];
  if (own.mayHaveUnsavedChanges) {
    await snapshots.take(byRun, { upTo: lastAt });
    late = await snapshots.take(byRun, { upTo: Math.max(lastAt, diedAt), withDeletions: true });
  }
  if (own.hasKeptJobs) await snapshots.take(byRun, { only: createJobOutputTest(snapshots) });
  return [...late, ...(await snapshots.take({ step, by: 'outside' }))].filter(isFileChange);
}

/**
 * Nothing shows whether a job or the user has changed a file between two turns. It counts as the user's, whose edits a
 * rollback must keep, unless it is a log or an ignored file that the run has been writing.
 */
function createJobOutputTest(snapshots: Snapshots): (change: FileChange) => boolean {
  const byRun = snapshots.list().filter(({ step, by }) => step > 0 && by === 'run');
  const written = new Set(byRun.flatMap(({ number }) => snapshots.allChangesIn(number)).map(({ path }) => path));
  return ({ path, isIgnored }) =>
    written.has(path) && (LOG_FILE.test(path) || (isIgnored === true && !settingsFileKind(path)));
}

/**
 * If snapshots are missing or damaged, continues from the last intact one. Everything that has changed since then
 * counts as the run's work, so that the check still judges it.
 */
async function recoverFromDamage({ own, run, host }: HookContext<UndoState>): Promise<void> {
  const { snapshots } = host.workspace;
  const kept = snapshots.countIntact();
  if (kept > own.lastReportedSnapshot && kept === snapshots.list().length) return;
  const last = snapshots.list()[kept - 1];
  const step = run.snapshotStep;
  await host.record(snapshotsLost({ kept, from: last ? Math.max(1, last.step) : 0, to: step }));
  snapshots.keepFirst(kept);
  await snapshots.take({ step: kept ? step : 0, by: 'run' });
}

/** Takes the snapshot of step 0. The events include notices of what it does not cover. */
export async function takeFirstSnapshot(snapshots: Snapshots): Promise<NewEvent[]> {
  await snapshots.take({ step: 0, by: 'run' });
  const repositories = snapshots.uncoveredRepositories();
  const events = [trackingStarted({ isFollowed: true }), ...uncoveredNotices(snapshots.allChangesIn(0))];
  if (!repositories.length) return events;
  const text = `Undo does not cover git's history in ${formatList(repositories, 6)}, which is too large to copy. It would if LONGREIN_HOME were on the same file system.`;
  return [...events, notice(text)];
}

/** At a resume: snapshots what changed while the run was stopped, and tells the model and the user. */
export async function catchUpAfterResume(context: HookContext<UndoState>): Promise<NewEvent[]> {
  const { own, run, host } = context;
  const { workspace } = host;
  await recoverFromDamage(context);
  const changes = await snapshotMissedChanges(workspace, own, run.snapshotStep);
  // A project or a graph has no model to tell, and most of these changes are its children's work.
  const changesToTell = run.readsMessages ? changes.filter(({ isIgnored }) => !isIgnored) : [];
  const events = [
    ...(own.isFollowed ? [] : [trackingStarted({ isFollowed: true })]),
    ...changeEventsAfter(workspace.snapshots, own.lastReportedSnapshot),
    ...uncoveredNotices(changes),
  ];
  const names = formatList(
    changesToTell.map((each) => formatChange({ path: each.path, change: changeKindOf(each) })).sort(),
    30,
  );
  if (own.rolledBackTo)
    events.push(message('changes', `The user has rolled the files back to ${own.rolledBackTo}. Read them again.`));
  if (!changesToTell.length) return events;
  const modelNote = message(
    'changes',
    `Changed on disk during the break or an interrupted call, so read them again: ${names}`,
  );
  return [...events, modelNote, notice(`Changed on disk since the run stopped: ${names}`)];
}
