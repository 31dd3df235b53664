// Drives a session, and closes it so that nothing is left running and the ending is on record.

import { depthOf } from '../core/children.ts';
import { BusyError, messageOf, StorageError, UsageError } from '../core/errors.ts';
import type { Ending } from '../core/events.ts';
import { endingAfterCommit } from '../features/worktree/index.ts';
import { drive } from '../loop/loop.ts';
import { consult, contextFor, type Session, Stopped, stoppedBy, untilAbandoned } from '../loop/session.ts';
import { endingApart } from './apart.ts';
import { CANCELLED } from './children.ts';
import { type Parts, sessionOf } from './host.ts';
import { removeTemporaryFiles } from './temporary-files.ts';

const INBOX_POLL_MS = 200;

/** Settles when the lease has been given up. Whatever goes wrong becomes the run's ending. */
export async function runSession(parts: Parts): Promise<void> {
  const { writer, recorder, workspace, stopper, shared, children } = parts;
  const timers = [watchInbox(parts)];
  const session = sessionOf(parts, timers);
  try {
    // Whatever a wait throws when it is cut short, the ending is what cut it short.
    const reached = await (recorder.state.program ? driveProgram(session) : drive(session)).catch((error) =>
      endingFor(stopper.signal.reason ?? error),
    );
    const ending = recorder.state.terms?.apart ? endingApart(reached) : reached;
    // A pause is no reason to cut a command short: the other runs stop at their next step.
    if (ending.outcome === 'paused' && !stopper.signal.aborted) {
      shared.halt(depthOf(recorder.state.id) ? { from: recorder.state.id, ...ending } : ending);
      await children.idle();
    }
    for (const timer of timers) clearTimeout(timer);
    stopper.abort(new Stopped(ending));
    await children.idle();
    await workspace.endProcesses();
    // One at a time, so that a feature that fails or is late keeps no other from saving its work.
    for (const feature of session.features.filter(({ onClose }) => onClose))
      await consult({ ...session, features: [feature] }, 'onClose', ending).catch((error) => {
        const why = error instanceof Stopped ? '' : ` ${messageOf(error)}`;
        recorder.add({ type: 'notice', text: `The feature "${feature.name}" did not finish closing.${why}` });
      });
    recorder.add({ type: 'run.ended', ...endingAfterCommit(recorder.state, ending) });
    // What is not on record has not happened: a resumed run will decide it again.
    await recorder.commit({ durable: true }).catch((error) => recorder.add({ type: 'run.ended', ...endingFor(error) }));
  } finally {
    await workspace.close();
    removeTemporaryFiles(recorder.state, writer.folders.run);
    await writer.close();
  }
}

/** The check has the last word here too, but there is no model to send back. */
async function driveProgram(session: Session): Promise<Ending> {
  const { recorder, features, signal } = session;
  const feature = features.find(({ name }) => name === recorder.state.program);
  if (!feature?.program) throw new UsageError(`This Longrein cannot drive the ${recorder.state.program}. Upgrade it.`);
  await consult(session, 'onStart');
  const conclusion = await untilAbandoned(feature.program(contextFor(session, feature)), signal);
  if (conclusion.kind !== 'done') throw stoppedBy(conclusion);
  recorder.add({ type: 'program.answered', text: conclusion.answer });
  if (await consult(session, 'beforeEnd'))
    return { outcome: 'failed', cause: 'check-failed', reason: `${conclusion.reason} But --verify fails.` };
  return { outcome: 'done', cause: 'answered', reason: conclusion.reason };
}

function endingFor(error: unknown): Ending {
  if (error instanceof Stopped) return error.ending;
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
