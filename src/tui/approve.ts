// Asks the user to approve a tool call, in a prompt that replaces the editor.

import type { ApprovalAnswer, ApprovalRequest } from '../core/journal.ts';
import { userName } from '../runs/user.ts';
import { patchBlock, textBlock } from './blocks.ts';
import { type Screen, TYPED_PREFIX } from './screen.ts';

const BELL = '\x07';

const ANSWERS = [
  { value: 'once', label: 'Yes' },
  { value: 'always', label: 'Yes, and always' },
  { value: 'no', label: 'No' },
  { value: TYPED_PREFIX, label: 'No, and say what to do instead' },
];

/** Returns undefined if the user presses Esc. */
export async function askForApproval(
  screen: Screen,
  { what, always, diff }: ApprovalRequest,
  signal: AbortSignal = new AbortController().signal,
): Promise<ApprovalAnswer | undefined> {
  const title = `May it do this? ${what}`;
  const answers = ANSWERS.filter(({ value }) => always || value !== 'always');
  const details = [
    ...(diff ? [patchBlock(diff)] : []),
    ...(always ? [textBlock(`"Always" allows, in this project, ${always}.`)] : []),
  ];
  screen.tui.terminal.write(BELL);
  for (;;) {
    const choice = await screen.choose(title, answers, signal, details);
    if (!choice) return undefined;
    const by = `${userName()} at the terminal`;
    if (!choice.startsWith(TYPED_PREFIX)) {
      return { isAllowed: choice === 'once' || choice === 'always', isAlways: choice === 'always', by };
    }
    const reason = await screen.askText(`${title}\nNo. What should it do? (Esc goes back)`, {
      signal,
      initialText: choice.slice(TYPED_PREFIX.length),
    });
    if (reason !== undefined) return { isAllowed: false, isAlways: false, reason: reason || undefined, by };
  }
}
