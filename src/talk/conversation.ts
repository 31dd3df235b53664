// A run as a conversation, for the terminal and for editors: each message starts it, steers it, or takes it up again.
import type { Ending } from '../core/events.ts';
import type { Answer, Mail, Question, RunHeader } from '../core/journal.ts';
import { detach } from '../runtime/detach.ts';
import { type LaunchOptions, resumeRun, startRun } from '../runtime/launch.ts';
import { answerRun, hasUnread, readRun } from '../runtime/runs.ts';
import { type Listener, type Tailed, tail } from '../runtime/tail.ts';
import { watched } from '../watchers/index.ts';

const INTERRUPTED: Ending = { outcome: 'interrupted', cause: 'cancelled', reason: 'You interrupted it.' };

export interface Conversation {
  /** Absent until the first message. */
  header(): RunHeader | undefined;
  isAtWork(): boolean;
  /** Tell the listener of all that has happened, and follow the run for as long as another process drives it. */
  open(): Promise<Tailed>;
  /** Without words it only goes on. During work it steers. It settles when the run stops. */
  say(words?: string): Promise<Tailed>;
  /** For the call that the run has paused for. */
  answer(question: Question, answer: Answer): Promise<void>;
  /** Take back what has been said during work, and has not reached the model. */
  withdraw(): Promise<void>;
  /** Another process drives the run. */
  isElsewhere(): boolean;
  compact(): Promise<void>;
  interrupt(): void;
  /** Stops a run of this process, and leaves one of another. */
  close(): Promise<void>;
}

/** One that `isRemote` always runs in another process, and so outlives this one. `options` are read at each turn. */
export function createConversation(
  options: LaunchOptions & { listener: Listener },
  { header, isRemote, warn }: { header?: RunHeader; isRemote?: boolean; warn(text: string): void },
): Conversation {
  const leaving = new AbortController();
  let turn: Promise<Tailed> | undefined;
  let stop: (() => void) | undefined;
  let [isInterrupted, isElsewhere] = [false, false];
  let [seen, told]: [number, Promise<unknown>] = [0, Promise.resolve()];
  /** What is said before there is a run to say it to. */
  const early: string[] = [];

  const listener: Listener = (event, state, features) => {
    if (!header || state.id === header.id) seen = event.seq;
    options.listener(event, state, features);
  };
  const post = (mail: Mail): Promise<void> =>
    readRun(options.site, header as RunHeader, ({ reader }) => reader.post(mail));

  function followElsewhere(run: RunHeader): Promise<Tailed> {
    isElsewhere = true;
    stop = () => void (leaving.signal.aborted || post({ kind: 'cancel' }).catch(() => {}));
    return tail(options.site, run, listener, seen, leaving.signal);
  }

  async function drive(words: string | undefined): Promise<Tailed> {
    const known = header;
    if (known && isRemote) {
      await detach(['resume', '--', known.id, ...(words === undefined ? [] : [words])], options.site);
      return followElsewhere(known);
    }
    isElsewhere = false;
    const run = await watched(
      (all) => (known ? resumeRun(known, words, all) : startRun(words ?? '', all)),
      { ...options, listener, isAttended: true },
      warn,
    );
    header = run.header;
    told = run.told;
    stop = () => run.stop(INTERRUPTED);
    if (isInterrupted) stop();
    for (const text of early.splice(0)) await post({ kind: 'steer', text });
    return { state: await run.finished, features: run.features };
  }

  function begin(work: () => Promise<Tailed>): Promise<Tailed> {
    isInterrupted = false;
    turn = (async () => {
      try {
        let last = await work();
        const isMissed = (): Promise<boolean> =>
          readRun(options.site, header as RunHeader, ({ reader, state }) => hasUnread(reader, state));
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
    answer: async (question, answer) => void (await answerRun(options.site, header as RunHeader, answer, question)),
    withdraw: () => post({ kind: 'withdraw' }),
    isElsewhere: () => isElsewhere && turn !== undefined,
    compact: () => post({ kind: 'compact' }),

    async say(words) {
      const going = turn;
      if (!going) return begin(() => drive(words));
      const text = words && options.site.masker.evident(words);
      if (text && header) await post({ kind: 'steer', text });
      else if (text) early.push(text);
      return going;
    },

    async close() {
      leaving.abort();
      interrupt();
      await turn?.catch(() => {});
      await told;
    },
  };
}
