// Finds the effects of a run that a diff does not show: on ignored files, on files that undo does not cover, and on
// git's refs.
import { isDeepStrictEqual } from 'node:util';
import type { NewEvent } from '../../core/events.ts';
import { type GitLoss, isFileChange, isTooLarge, type Snapshots } from '../../core/snapshots.ts';
import { type PathHistory, pathHistoriesAfter } from '../../workspace/snapshots/path-history.ts';
import { type SideEffects, sideEffectsFound, type UndoState } from './state.ts';

const MAX_LISTED_PATHS = 200;
const NO_SIDE_EFFECTS: SideEffects = { ignored: [], lost: [], counts: { ignored: 0, lost: 0 }, git: [] };

/** What the user had at the path when the run first changed it. */
const originalEntry = ({ changes }: PathHistory): string | undefined =>
  changes.find(({ by }) => by !== 'outside')?.before;

/** An event with the run's side effects so far, or none if they are the same as last recorded. */
export function sideEffectEvents(snapshots: Snapshots, git: GitLoss[], own: Readonly<UndoState>): NewEvent[] {
  const histories = pathHistoriesAfter(snapshots, 0);
  const changed = histories.filter(
    (each) => originalEntry(each) && originalEntry(each) !== each.after && isFileChange(each),
  );
  // A file that is too large to store keeps its entry when it is moved, so a file that was only moved is not lost.
  const present = new Set(histories.flatMap(({ after }) => (after && /^large \d/.test(after) ? after : [])));
  const lost = changed.filter((each) => isTooLarge(originalEntry(each)) && !present.has(originalEntry(each) ?? ''));
  const ignored = changed.filter(({ path, isIgnored }) => isIgnored && !/(?:^|\/)\.git$/.test(path));
  const now: SideEffects = {
    ignored: ignored
      .sort((a, b) => a.path.split('/').length - b.path.split('/').length)
      .slice(0, MAX_LISTED_PATHS)
      .map(({ path, after }) => ({ path, change: after ? 'modified' : 'deleted' })),
    lost: lost.slice(0, MAX_LISTED_PATHS).map(({ path }) => path),
    counts: { ignored: ignored.length, lost: lost.length },
    git: git.slice(0, MAX_LISTED_PATHS),
  };
  return isDeepStrictEqual(now, own.sideEffects ?? NO_SIDE_EFFECTS) ? [] : [sideEffectsFound(now)];
}
