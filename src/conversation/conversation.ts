// A run as a conversation, for the terminal and for editors: each message starts it, steers it, or takes it up again.

import type { RunOutcome } from '../core/events.ts';
import type { ApprovalAnswer, ApprovalRequest, InboxMessage, RunHeader } from '../core/journal.ts';
import { hasUnreadMessage } from '../features/steering/contract.ts';
import { detach } from '../runs/detach.ts';
import { answerRun, readRun } from '../runs/runs.ts';
import { type RunResult, tail } from '../runs/tail.ts';
import type { LaunchOptions, RunListener } from '../runtime/contracts.ts';
import { resumeRun, startRun } from '../runtime/launch.ts';
import { createSession } from '../runtime/session.ts';
import { withTelemetry } from '../telemetry/index.ts';

const INTERRUPTED: RunOutcome = { outcome: 'interrupted', cause: 'cancelled', reason: 'You interrupted it.' };

export interface Conversation {
  /** Absent until the first message. */
  header(): RunHeader | undefined;
  isAtWork(): boolean;
  /** Tell the listener of all that has happened, and follow the run for as long as another process drives it. */
  open(): Promise<RunResult>;
  /** Without words it only goes on. During work it steers. It settles when the run stops. */
  say(words?: string): Promise<RunResult>;
  /** For the call that the run has paused for. */
  answer(question: ApprovalRequest, answer: ApprovalAnswer): Promise<void>;
  /** Take back what has been said during work, and has not reached the model. */
  withdraw(): Promise<void>;
  /** Another process drives the run. */
  isElsewhere(): boolean;
  compact(): Promise<void>;
  interrupt(): void;
  /** Stops a run of this process, and leaves one of another. */
  close(): Promise<void>;
}

/** One that `isAttached` always runs in another process, and so outlives this one. `options` are read at each turn. */
export function createConversation(
  options: LaunchOptions & { listener: RunListener },
  { header, isAttached, warn }: { header?: RunHeader; isAttached?: boolean; warn(text: string): void },
): Conversation {
  const session = createSession();
  const leaving = new AbortController();
  let turn: Promise<RunResult> | undefined;
  let stop: (() => void) | undefined;
  let [isInterrupted, isElsewhere] = [false, false];
  let [seen, told]: [number, Promise<unknown>] = [0, Promise.resolve()];
  /** What is said before there is a run to say it to. */
  const early: string[] = [];

  const listener: RunListener = (event, state, features) => {
    if (!header || state.id === header.id) seen = event.seq;
    options.listener(event, state, features);
  };
  const post = (mail: InboxMessage): Promise<void> =>
    readRun(options.app, header as RunHeader, ({ reader }) => reader.post(mail));

  function followElsewhere(run: RunHeader): Promise<RunResult> {
    isElsewhere = true;
    stop = () => void (leaving.signal.aborted || post({ kind: 'cancel' }).catch(() => {}));
    return tail(options.app, run, listener, seen, leaving.signal);
  }

  async function drive(words: string | undefined): Promise<RunResult> {
    const known = header;
    if (known && isAttached) {
      await detach(['resume', '--', known.id, ...(words === undefined ? [] : [words])], options.app);
      return followElsewhere(known);
    }
    isElsewhere = false;
    const run = await withTelemetry(
      (all) => (known ? resumeRun(known, words, all) : startRun(words ?? '', all)),
      { ...options, listener, session, isAttended: true },
      warn,
    );
    header = run.header;
    told = run.told;
    stop = () => run.stop(INTERRUPTED);
    if (isInterrupted) stop();
    for (const text of early.splice(0)) await post({ kind: 'steer', text });
    return { state: await run.finished, features: run.features };
  }

  function begin(work: () => Promise<RunResult>): Promise<RunResult> {
    isInterrupted = false;
    turn = (async () => {
      try {
        let last = await work();
        const isMissed = (): Promise<boolean> =>
          readRun(options.app, header as RunHeader, ({ reader, state }) => hasUnreadMessage(reader, state));
        while (last.state.ending?.outcome === 'done' && !isInterrupted && (await isMissed()))
          last = await drive(undefined);
        return last;
      } finally {
        [turn, stop] = [undefined, undefined];
      }
    })();
    return turn;
  }

  function interrupt(): void {
    isInterrupted = true;
    stop?.();
  }

  return {
    interrupt,
    header: () => header,
    isAtWork: () => turn !== undefined,
    open: () => begin(() => followElsewhere(header as RunHeader)),
    answer: async (question, answer) => void (await answerRun(options.app, header as RunHeader, answer, question)),
    withdraw: () => post({ kind: 'withdraw' }),
    isElsewhere: () => isElsewhere && turn !== undefined,
    compact: () => post({ kind: 'compact' }),

    async say(words) {
      const going = turn;
      if (!going) return begin(() => drive(words));
      const text = words && options.app.masker.evident(words);
      if (text && header) await post({ kind: 'steer', text });
      else if (text) early.push(text);
      return going;
    },

    async close() {
      leaving.abort();
      interrupt();
      await turn?.catch(() => {});
      for (const text of await session.close()) warn(text);
      await told;
    },
  };
}
