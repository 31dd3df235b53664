// The keys that are not the input's.
import { matchesKey } from '@earendil-works/pi-tui';
import type { App } from './app.ts';

/** Returns whether the key has been dealt with. */
export function press(key: string, { screen, conversation, quit }: App): boolean {
  const { editor, status, transcript, tui } = screen;
  const wasWarned = status.hint !== undefined;
  const isCtrlC = matchesKey(key, 'ctrl+c');
  status.hint = undefined;
  tui.requestRender();
  if (matchesKey(key, 'ctrl+o')) transcript.toggleFolds();
  else if (screen.isAsking() || editor.isShowingAutocomplete()) return false;
  else if (isCtrlC && editor.getText()) editor.setText('');
  else if ((matchesKey(key, 'ctrl+d') && !editor.getText()) || (isCtrlC && wasWarned)) quit();
  else if (isCtrlC) {
    status.hint = 'Ctrl-C again leaves.';
    if (!conversation.isElsewhere()) conversation.interrupt();
  } else if (matchesKey(key, 'escape')) conversation.interrupt();
  else return false;
  return true;
}
