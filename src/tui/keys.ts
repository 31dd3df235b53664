// The key bindings that the editor does not handle itself.

import { matchesKey } from '@earendil-works/pi-tui';
import type { TerminalUi } from './contract.ts';

/** Returns whether the key was handled, and so must not reach the editor. */
export function handleKey(key: string, { screen, conversation, userCommand, quit }: TerminalUi): boolean {
  const { editor, status, transcript, tui } = screen;
  const wasWarned = status.hint !== undefined;
  const isCtrlC = matchesKey(key, 'ctrl+c');
  status.hint = undefined;
  tui.requestRender();
  if (matchesKey(key, 'ctrl+o')) transcript.toggleExpanded();
  else if (screen.isAsking() || editor.isShowingAutocomplete()) return false;
  else if (userCommand && (isCtrlC || matchesKey(key, 'escape'))) userCommand.abort();
  else if (isCtrlC && editor.getText()) editor.setText('');
  else if ((matchesKey(key, 'ctrl+d') && !editor.getText()) || (isCtrlC && wasWarned)) quit();
  else if (isCtrlC) {
    status.hint = 'Ctrl-C again leaves.';
    if (!conversation.isElsewhere()) conversation.interrupt();
  } else if (matchesKey(key, 'escape')) conversation.interrupt();
  else return false;
  return true;
}
