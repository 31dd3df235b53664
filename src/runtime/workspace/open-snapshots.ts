// Opens a run's snapshots from its settings: for a turn, or for `diff` and `rollback`.

import { homedir } from 'node:os';
import { join } from 'node:path';
import type { RunHeader, RunReader } from '../../core/journal.ts';
import type { UserContext } from '../../core/user-context.ts';
import { configDirectory } from '../../settings/folders.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { parseByteSize } from '../../util/bytes.ts';
import { isInside } from '../../util/paths.ts';
import { credentialPaths } from '../../workspace/sandbox/mounts.ts';
import { type OpenSnapshots, openSnapshots } from '../../workspace/snapshots/snapshots.ts';
import type { ProcessOwner } from './process-owner.ts';

export function openRunSnapshots(
  { env }: UserContext,
  { id: run, folder: root, movedFrom }: RunHeader,
  reader: RunReader,
  settings: RunSettings,
  { mayWatch = false, travels = false } = {},
): OpenSnapshots {
  const credentials = credentialPaths(env.HOME ?? homedir()).filter((path) => isInside(root, path) && path !== root);
  return openSnapshots({
    run,
    root,
    movedFrom,
    env,
    git: travels ? undefined : { copiesFolder: reader.folders.tree },
    mayWatch,
    database: reader.snapshotStore(),
    maxFileBytes: parseByteSize(settings.snapshotFileSize),
    quota: parseByteSize(settings.snapshotQuota),
    globalIgnoreFile: join(configDirectory(env), '../git/ignore'),
    skips: (path) => reader.owns(path) !== undefined || credentials.includes(path),
  });
}

/** The first snapshot comes before any change to a file, so it also starts the watch that records when this process dies. */
export function openTurnSnapshots(
  user: UserContext,
  header: RunHeader,
  reader: RunReader,
  settings: RunSettings,
  { travels, watchForDeath }: ProcessOwner,
): OpenSnapshots {
  const snapshots = openRunSnapshots(user, header, reader, settings, { mayWatch: true, travels });
  // A run that leaves its directory alone takes no snapshots, but its children do.
  let stopWatching = header.isGuest ? watchForDeath?.() : undefined;
  return {
    ...snapshots,
    take(...args) {
      stopWatching ??= watchForDeath?.();
      return snapshots.take(...args);
    },
    async close() {
      await snapshots.close();
      stopWatching?.();
    },
  };
}
