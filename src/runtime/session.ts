// Drives a session, and closes it so that nothing is left running and the ending is on record.
import { BusyError, messageOf, StorageError, UsageError } from '../core/errors.ts';
import type { Ending } from '../core/events.ts';
import { drive } from '../loop/loop.ts';
import { consult, Stopped } from '../loop/session.ts';
import { type Parts, sessionOf } from './host.ts';

const INBOX_POLL_MS = 200;

export const CANCELLED: Ending = { outcome: 'interrupted', cause: 'cancelled', reason: 'The run was cancelled.' };

/** Settles when the lease has been given up. Whatever goes wrong becomes the run's ending. */
export async function runSession(parts: Parts): Promise<void> {
  const { writer, recorder, workspace, stopper } = parts;
  const timers = [watchInbox(parts)];
  const session = sessionOf(parts, timers);
  try {
    const ending = await drive(session).catch(endingFor);
    for (const timer of timers) clearTimeout(timer);
    stopper.abort(new Stopped(ending));
    await workspace.endProcesses();
    await consult(session, 'onClose', ending).catch((error) =>
      recorder.add({ type: 'notice', text: messageOf(error) }),
    );
    recorder.add({ type: 'run.ended', ...ending });
    // What is not on record has not happened: a resumed run will decide it again.
    await recorder.commit({ durable: true }).catch((error) => recorder.add({ type: 'run.ended', ...endingFor(error) }));
  } finally {
    await workspace.close();
    await writer.close();
  }
}

function endingFor(error: unknown): Ending {
  const reason = messageOf(error);
  if (error instanceof StorageError) return { outcome: 'paused', cause: 'storage', reason };
  if (error instanceof BusyError) return { outcome: 'failed', cause: 'busy', reason };
  return { outcome: 'failed', cause: error instanceof UsageError ? 'settings' : 'error', reason };
}

function watchInbox({ writer, stopper }: Parts): NodeJS.Timeout {
  let read = 0;
  return setInterval(async () => {
    const letters = await writer.inbox(read).catch(() => []); // The next commit reports a broken journal.
    read = letters.at(-1)?.number ?? read;
    if (letters.some(({ kind }) => kind === 'cancel')) stopper.abort(new Stopped(CANCELLED));
  }, INBOX_POLL_MS);
}
