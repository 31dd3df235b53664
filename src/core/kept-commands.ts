// Whether a conversation's background jobs may go on after its turn.
import type { RunState } from './state.ts';
import type { Workspace } from './workspace.ts';

/**
 * A restoration and a worktree's commit must be the last to touch the files. A check only needs the jobs frozen while it
 * runs, provided that it cannot reach their servers. A container's processes cannot be seen from outside.
 */
export function mayKeepCommands({ isAttended, settings }: Readonly<RunState>, { network }: Workspace): boolean {
  const { verify, protect, worktree, sandbox } = settings;
  const restoresFiles = Array.isArray(protect) && protect.length > 0;
  return (
    Boolean(isAttended) && !restoresFiles && !worktree && sandbox !== 'docker' && (!verify || network.hasOwnLoopback)
  );
}
