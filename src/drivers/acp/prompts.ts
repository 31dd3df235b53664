// What another vendor's agent is told, and how its way of giving up is read.
import type { RunState } from '../../core/state.ts';
import { undoState } from '../../features/undo/contract.ts';
import { formatList } from '../../util/text.ts';

/** Of the harness's notes, a new session gets this many of the first, which hold the rules, and as many of the last. */
const NOTES_AT_EACH_END = 5;

interface AgentMessage {
  from: string;
  text: string;
}

const paragraphs = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join('\n\n');

const HOW_TO_GIVE_UP =
  'If the task cannot be done, do not pretend: end your reply with a line "BLOCKED: " and the reason.';
const UNATTENDED = 'Nobody is there to answer questions, so decide for yourself.';

export const GO_ON = 'Go on with the task. When it is done, say in a few lines what you did.';
export const AFTER_LIMIT = `A usage limit stopped you, and is over now. ${GO_ON}`;
export const afterDenials = (denials: string[]): string =>
  paragraphs('A call of yours was not allowed.', ...new Set(denials.slice(-5)), GO_ON);

const formatMessage = ({ from, text }: AgentMessage): string =>
  `${from === 'user' ? 'The user says' : 'A note from the harness that runs you'}:\n${text}`;

/** The prompt for a session that has the task already. */
export const followUp = (messages: readonly AgentMessage[]): string =>
  paragraphs(
    ...messages.map(formatMessage),
    messages.some(({ from }) => from === 'briefing') &&
      'If a call of yours was waiting for approval, make the very same call again.',
    messages.every(({ from }) => from !== 'user' && from !== 'acp') && GO_ON,
    HOW_TO_GIVE_UP,
  );

/** The prompt for a new session. It begins with a fixed word, since agents take a leading slash for a command of their own. */
export function briefing(run: Readonly<RunState>): string {
  const [task, ...later] = run.context.filter((entry) => entry.kind === 'message');
  const notes = later.filter(({ from }) => from !== 'user');
  const leftOut = new Set(notes.slice(NOTES_AT_EACH_END, -NOTES_AT_EACH_END));
  const changed = Object.entries(undoState(run).changes).map(([key, { how }]) => `${key.slice(1)} (${how})`);
  return paragraphs(
    `Your task:\n${task?.text ?? run.task}`,
    run.terms?.prompt,
    run.terms?.setup && `To start the project's servers, run: ${run.terms.setup}`,
    ...later.filter((message) => !leftOut.has(message)).map(formatMessage),
    run.steps > 1 &&
      (changed.length
        ? `An earlier session has worked on this, and changed these files. Read them, and go on from there: ${formatList(changed, 100)}`
        : 'An earlier session may have worked on this. Look at the files before you go on.'),
    `${run.isAttended ? '' : `${UNATTENDED} `}${HOW_TO_GIVE_UP}`,
  );
}

/** The reason, if the answer gives up. The mark must begin the answer's first or last paragraph, so that a quotation does not count. */
export function findBlockedReason(answer: string): string | undefined {
  const all = answer.split(/\n\s*\n/);
  const [, reason] =
    /^[*_#> ]*BLOCKED[*_]*:[*_]*(.*)/ms.exec(`${all.at(-1)}`) ?? /^[*_]*BLOCKED[*_]*:[*_]*(.*)/s.exec(answer) ?? [];
  return reason?.trim();
}
