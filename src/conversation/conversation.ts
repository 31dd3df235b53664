// A run as a conversation, for the terminal and for editors: each message starts, steers or resumes the run.

import { randomBytes } from 'node:crypto';
import { homedir } from 'node:os';
import { type Attachment, saveAttachments } from '../core/attachments.ts';
import type { RunOutcome } from '../core/events.ts';
import type { ApprovalAnswer, ApprovalRequest, InboxMessage, RunHeader } from '../core/journal.ts';
import type { RunState } from '../core/state.ts';
import { hasUnreadMessage } from '../features/steering/contract.ts';
import { detach } from '../runs/detach.ts';
import { answerApproval, readRun } from '../runs/runs.ts';
import { type RunResult, tailRun } from '../runs/tail.ts';
import type { LaunchOptions, RunListener } from '../runtime/contracts.ts';
import { resumeRun, startRun } from '../runtime/launch.ts';
import { loadAppSettings } from '../runtime/load-settings.ts';
import { createSession } from '../runtime/session.ts';
import { settingsOf } from '../settings/settings.ts';
import { withTelemetry } from '../telemetry/index.ts';
import { attachFiles } from './attach-files.ts';
import { findMentions } from './mentions.ts';

const INTERRUPTED: RunOutcome = { outcome: 'interrupted', cause: 'cancelled', reason: 'You interrupted it.' };

export interface Conversation {
  /** Absent until the first message. */
  header(): RunHeader | undefined;
  isBusy(): boolean;
  /** Replays the run's events to the listener, and follows the run for as long as another process drives it. */
  open(): Promise<RunResult>;
  /**
   * Sends a message, which steers the run during a turn. The files that it names go with it, after `attachments`. With no
   * message, resumes the run. Settles when the turn ends.
   */
  say(message?: string, attachments?: Attachment[]): Promise<RunResult>;
  /** Answers the approval request that the run has paused for. */
  answer(question: ApprovalRequest, answer: ApprovalAnswer): Promise<void>;
  /** Takes back the steering messages that have not reached the model. */
  withdraw(): Promise<void>;
  /** Whether another process is driving the current turn. */
  isElsewhere(): boolean;
  compact(): Promise<void>;
  interrupt(): void;
  /** Stops the run if this process drives it. A run in another process continues. */
  close(): Promise<void>;
}

/**
 * With `isAttached`, every turn runs in a separate process, which outlives this one. `options` is read again at each turn,
 * so the caller can change the model between turns.
 */
export function createConversation(
  options: LaunchOptions & { listener: RunListener },
  { header, isAttached, warn }: { header?: RunHeader; isAttached?: boolean; warn(text: string): void },
): Conversation {
  const session = createSession({ onServer: ({ port, url }) => warn(`The server on port ${port} is at ${url}`) });
  const closing = new AbortController();
  let turn: Promise<RunResult> | undefined;
  let stop: (() => void) | undefined;
  let isInterrupted = false;
  let isElsewhere = false;
  let lastSeq = 0;
  let telemetryFlushed: Promise<unknown> = Promise.resolve();
  /** Messages that were sent while the run was still being created. */
  const pendingMessages: [message: string, attachments: Attachment[]][] = [];
  /** Steering messages are posted in order, although reading what one attaches takes time. */
  let steering: Promise<unknown> = Promise.resolve();

  const listener: RunListener = (event, state, features) => {
    if (!header || state.id === header.id) lastSeq = event.seq;
    options.listener(event, state, features);
  };
  const post = (message: InboxMessage): Promise<void> =>
    readRun(options.app, header as RunHeader, ({ reader }) => reader.post(message));

  /** Reads the files that a message names. The rules of the run hold, and those that its next turn will add. */
  async function readNamedFiles(message: string): Promise<Attachment[]> {
    const { app } = options;
    const root = header?.folder ?? app.folder;
    const mentions = findMentions(message, root, app.env.HOME ?? homedir());
    if (!mentions.length) return [];
    const state: Readonly<RunState> | undefined = header && (await readRun(app, header, (run) => run.state));
    const { settings } = await loadAppSettings(app, options);
    const rulesOf = (list: 'deny' | 'ask'): string[] =>
      [settings, ...(state ? [settingsOf(state)] : [])].flatMap((each) => each[list] ?? []);
    const takesImages = state ? state.usesModelLoop && !header?.isRemote : !settings.agent;
    return attachFiles(mentions, { app, root, deny: rulesOf('deny'), ask: rulesOf('ask'), takesImages, warn });
  }

  const postMessage = (message: string, attachments: Attachment[]): Promise<void> =>
    readRun(options.app, header as RunHeader, async ({ reader }) => {
      const saved = await saveAttachments(attachments, reader.outputs, `m${randomBytes(4).toString('hex')}`);
      const text = options.app.masker.evident(message);
      await reader.post({ kind: 'steer', text, ...(saved.length > 0 && { attachments: saved }) });
    });

  function steer(message: string, given: Attachment[]): Promise<void> {
    const posted = steering.then(async () => postMessage(message, [...given, ...(await readNamedFiles(message))]));
    steering = posted.catch(() => {});
    return posted;
  }

  function followElsewhere(run: RunHeader): Promise<RunResult> {
    isElsewhere = true;
    stop = () => {
      if (!closing.signal.aborted) post({ kind: 'cancel' }).catch(() => {});
    };
    return tailRun(options.app, run, listener, lastSeq, closing.signal);
  }

  async function drive(message: string | undefined, given: Attachment[] = []): Promise<RunResult> {
    const existing = header;
    const attachments = message ? [...given, ...(await readNamedFiles(message))] : [];
    if (existing && isAttached) {
      // A command line cannot carry attachments, so they reach the other process through the run's inbox.
      const isPosted = message !== undefined && attachments.length > 0;
      if (isPosted) await postMessage(message, attachments);
      await detach(['resume', '--', existing.id, ...(message === undefined || isPosted ? [] : [message])], options.app);
      return followElsewhere(existing);
    }
    isElsewhere = false;
    const run = await withTelemetry(
      (all) => (existing ? resumeRun(existing, message, all) : startRun(message ?? '', all)),
      { ...options, listener, session, attachments, isAttended: true },
      warn,
    );
    header = run.header;
    telemetryFlushed = run.flushed;
    stop = () => run.stop(INTERRUPTED);
    if (isInterrupted) stop();
    await Promise.all(pendingMessages.splice(0).map((pending) => steer(...pending)));
    return { state: await run.finished, features: run.features };
  }

  function beginTurn(work: () => Promise<RunResult>): Promise<RunResult> {
    isInterrupted = false;
    turn = (async () => {
      try {
        let last = await work();
        const hasMissedMessage = (): Promise<boolean> =>
          steering.then(() =>
            readRun(options.app, header as RunHeader, ({ reader, state }) => hasUnreadMessage(reader, state)),
          );
        // A message that arrived just as the run finished resumes it.
        while (last.state.ending?.outcome === 'done' && !isInterrupted && (await hasMissedMessage()))
          last = await drive(undefined);
        return last;
      } finally {
        turn = undefined;
        stop = undefined;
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
    isBusy: () => turn !== undefined,
    open: () => beginTurn(() => followElsewhere(header as RunHeader)),
    async answer(question, answer) {
      await answerApproval(options.app, header as RunHeader, answer, question);
    },
    withdraw: () => steering.then(() => post({ kind: 'withdraw' })),
    isElsewhere: () => isElsewhere && turn !== undefined,
    compact: () => post({ kind: 'compact' }),

    async say(message, attachments = []) {
      const currentTurn = turn;
      if (!currentTurn) return beginTurn(() => drive(message, attachments));
      if (!message) return currentTurn;
      if (header) await steer(message, attachments);
      else pendingMessages.push([message, attachments]);
      return currentTurn;
    },

    async close() {
      closing.abort();
      interrupt();
      await turn?.catch(() => {});
      await session.close();
      await telemetryFlushed;
    },
  };
}
