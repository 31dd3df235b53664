// Asking for an approval in the input's place.
import type { ApprovalAnswer, ApprovalRequest } from '../core/journal.ts';
import { userName } from '../runs/user.ts';
import { type Screen, TYPED } from './screen.ts';

const ANSWERS = [
  { value: 'once', label: 'Yes' },
  { value: 'always', label: 'Yes, and always for this very command or file' },
  { value: 'no', label: 'No' },
  { value: TYPED, label: 'No, and say what to do instead' },
];

/** Nothing, for Esc. */
export async function approve(
  screen: Screen,
  { what }: ApprovalRequest,
  signal: AbortSignal = new AbortController().signal,
): Promise<ApprovalAnswer | undefined> {
  const title = `May it do this? ${what}`;
  screen.tui.terminal.write('\x07');
  for (;;) {
    const choice = await screen.choose(title, ANSWERS, signal);
    if (!choice) return undefined;
    const isExplained = choice.startsWith(TYPED);
    const reason = isExplained
      ? await screen.enter(`${title}\nNo. What should it do? (Esc goes back)`, {
          signal,
          begun: choice.slice(TYPED.length),
        })
      : '';
    const isAllowed = choice === 'once' || choice === 'always';
    if (reason !== undefined)
      return {
        isAllowed,
        isAlways: choice === 'always',
        reason: reason || undefined,
        by: `${userName()} at the terminal`,
      };
  }
}
