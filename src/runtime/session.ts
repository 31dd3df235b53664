// Wires a session together, drives it, and closes it so that nothing is left running and the ending is on record.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { BusyError, messageOf, StorageError, UsageError } from '../core/errors.ts';
import type { Ending } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import type { Host } from '../core/host.ts';
import { type Answer, eventsAfter, type RunWriter, SHOWN_BYTES } from '../core/journal.ts';
import type { Model } from '../core/model.ts';
import { roomIn } from '../core/output.ts';
import type { Workspace } from '../core/workspace.ts';
import { drive } from '../loop/loop.ts';
import { askModel } from '../loop/model-step.ts';
import type { Recorder } from '../loop/recorder.ts';
import { consult, type Session, Stopped, stoppedBy } from '../loop/session.ts';
import { enabled } from './features.ts';

const INBOX_POLL_MS = 200;

export const CANCELLED: Ending = { outcome: 'interrupted', cause: 'cancelled', reason: 'The run was cancelled.' };

export interface Parts {
  writer: RunWriter;
  recorder: Recorder;
  features: Feature[];
  workspace: Workspace & { close(): Promise<void> };
  model(id: string): Promise<Model>;
  /** Aborted with a `Stopped`. */
  stopper: AbortController;
  user: Pick<Host, 'project' | 'mask'> & { confirm?(what: string, signal: AbortSignal): Promise<Answer | undefined> };
}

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

function sessionOf(
  { writer, recorder, workspace, model, stopper, user, ...parts }: Parts,
  timers: NodeJS.Timeout[],
): Session {
  const { signal } = stopper;
  const { outputs } = writer;
  const { features, tools } = enabled(parts.features, recorder.state.settings);
  setMaxListeners(100, signal);

  const hostFor = ({ name: by }: Feature): Host => ({
    workspace,
    outputs,
    tools,
    signal,

    model: (id = recorder.state.model) => model(id),
    pinned: () =>
      features.flatMap(({ name: from, pinned }) =>
        [pinned?.(recorder.state.own[from] as object) ?? []]
          .flat()
          .filter(Boolean)
          .map((text) => ({ from, text })),
      ),
    history: (seq) => eventsAfter(writer, seq),
    cache: writer.cache,
    confirm: async (what) => user.confirm?.(what, signal),
    project: user.project,
    mask: user.mask,

    async ask(purpose, prompt, id = recorder.state.model) {
      await consult(session, 'beforeAct', { kind: 'ask', by, purpose, model: id });
      return askModel(session, purpose, id, prompt);
    },

    async run(command, { timeoutMs, label }) {
      await consult(session, 'beforeAct', { kind: 'command', by, command, label });
      signal.throwIfAborted();
      const ref = `h${recorder.state.seq + 1}`;
      recorder.add({ type: 'command.started', ref, by, command, label });
      await recorder.commit();
      const started = await workspace.start(command, { ref, timeoutMs, signal });
      const { end } = await started.ended;
      // A server that one check left behind would answer for the next.
      await started.stop();
      recorder.add({ type: 'command.finished', ref, end });
      signal.throwIfAborted();
      return {
        ref,
        end,
        output: outputs.excerpt(ref, { limit: roomIn({ window: recorder.state.window || Infinity }, SHOWN_BYTES) }),
      };
    },

    wait: (ms) => sleep(ms, undefined, { signal }),
    haltAfter: (ms, verdict) => void timers.push(setTimeout(() => stopper.abort(stoppedBy(verdict)), ms)),
    inbox: writer.inbox,
  });

  const session: Session = { recorder, features, tools, outputs, signal, model, hostFor };
  return session;
}
