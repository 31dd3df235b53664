// Asks the user whether a command may reach a host. The connection waits for the answer.
import type { ApprovalAnswer, ApprovalRequest } from '../core/journal.ts';
import { userName } from '../runs/user.ts';
import { HOST_GROUPS } from '../workspace/sandbox/hosts.ts';
import { type Screen, TYPED_PREFIX } from './screen.ts';

const ANSWERS = [
  { value: 'once', label: 'Yes, for this step' },
  { value: 'session', label: 'Yes, for this conversation' },
  { value: 'always', label: 'Yes, and always in this project' },
  { value: 'no', label: 'No' },
];

/** Returns undefined if the user presses Esc. */
export async function askAboutHost(
  screen: Screen,
  { host = '' }: ApprovalRequest,
  signal: AbortSignal,
): Promise<ApprovalAnswer | undefined> {
  const members = Object.hasOwn(HOST_GROUPS, host) ? ` (${HOST_GROUPS[host]?.join(', ')})` : '';
  screen.tui.terminal.write('\x07');
  for (;;) {
    const choice = await screen.choose(`May a command connect to ${host}${members}?`, ANSWERS, signal);
    if (!choice) return undefined;
    if (!choice.startsWith(TYPED_PREFIX)) {
      const by = `${userName()} at the terminal`;
      return { isAllowed: choice !== 'no', isForSession: choice === 'session', isAlways: choice === 'always', by };
    }
    // The question can come while the user is typing a message. Neither its letters nor its Enter are an answer.
    const initialText = choice.slice(TYPED_PREFIX.length);
    const title = `A question about ${host} is waiting. Enter keeps your message for later, and shows the question.`;
    const rest = await screen.askText(title, { signal, initialText });
    if (rest) screen.editor.insertTextAtCursor(initialText.startsWith(' ') ? ` ${rest}` : rest);
  }
}
