// Drives a session, and closes it so that nothing is left running and the ending is on record.

import { depthOf } from '../core/children.ts';
import type { RunOutcome } from '../core/events.ts';
import { endingAfterCommit } from '../features/worktree/index.ts';
import { contextFor, runHooks, Stopped, stoppedBy, type Turn, withAbortGrace } from '../loop/hooks.ts';
import { drive } from '../loop/loop.ts';
import { BusyError, messageOf, StorageError, UsageError } from '../util/errors.ts';
import { CANCELLED } from './children.ts';
import { type SessionDeps, sessionOf } from './host.ts';
import { isolatedOutcome } from './isolation.ts';
import { removeTemporaryFiles } from './workspace/temporary-files.ts';

const INBOX_POLL_MS = 200;

/** Settles when the lease has been given up. Whatever goes wrong becomes the run's ending. */
export async function runSession(parts: SessionDeps): Promise<void> {
  const { writer, recorder, workspace, stopper, shared, children } = parts;
  const timers = [watchInbox(parts)];
  const turn = sessionOf(parts, timers);
  try {
    // Whatever a wait throws when it is cut short, the ending is what cut it short.
    const reached = await (recorder.state.program ? driveProgram(turn) : drive(turn)).catch((error) =>
      endingFor(stopper.signal.reason ?? error),
    );
    const ending = recorder.state.terms?.apart ? isolatedOutcome(reached) : reached;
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
    for (const feature of turn.features.filter(({ onClose }) => onClose))
      await runHooks({ ...turn, features: [feature] }, 'onClose', ending).catch((error) => {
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
async function driveProgram(turn: Turn): Promise<RunOutcome> {
  const { recorder, features, signal } = turn;
  const feature = features.find(({ name }) => name === recorder.state.program);
  if (!feature?.program) throw new UsageError(`This Longrein cannot drive the ${recorder.state.program}. Upgrade it.`);
  await runHooks(turn, 'onStart');
  const conclusion = await withAbortGrace(feature.program(contextFor(turn, feature)), signal);
  if (conclusion.kind !== 'done') throw stoppedBy(conclusion);
  recorder.add({ type: 'program.answered', text: conclusion.answer });
  if (await runHooks(turn, 'beforeEnd'))
    return { outcome: 'failed', cause: 'check-failed', reason: `${conclusion.reason} But --verify fails.` };
  return { outcome: 'done', cause: 'answered', reason: conclusion.reason };
}

function endingFor(error: unknown): RunOutcome {
  if (error instanceof Stopped) return error.ending;
  const reason = messageOf(error);
  if (error instanceof StorageError) return { outcome: 'paused', cause: 'storage', reason };
  if (error instanceof BusyError) return { outcome: 'failed', cause: 'busy', reason };
  return { outcome: 'failed', cause: error instanceof UsageError ? 'settings' : 'error', reason };
}

function watchInbox({ writer, stopper }: SessionDeps): NodeJS.Timeout {
  let read = 0;
  return setInterval(async () => {
    const letters = await writer.inbox(read).catch(() => []); // The next commit reports a broken journal.
    read = letters.at(-1)?.number ?? read;
    if (letters.some(({ kind }) => kind === 'cancel')) stopper.abort(new Stopped(CANCELLED));
  }, INBOX_POLL_MS);
}
