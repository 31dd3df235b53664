// What the key bindings and the slash commands can use of the terminal UI.

import type { Conversation } from '../conversation/conversation.ts';
import type { RunHeader } from '../core/journal.ts';
import type { AppContext } from '../runtime/contracts.ts';
import type { RunSettings } from '../settings/settings.ts';
import type { Screen } from './screen.ts';

export interface TerminalUi {
  screen: Screen;
  conversation: Conversation;
  settings: RunSettings;
  skills: [name: string, skill: { description: string }][];
  /** For each turn, the step after which it began. `/undo` rolls back to these. */
  turnStarts: number[];
  /** The current context. It is replaced when the user enters an API key. */
  app(): AppContext;
  /** Switches to the named model, or asks the user to choose one. Returns a message to show. */
  changeModel(name?: string): Promise<string | undefined>;
  /** Shows the given run, or a new conversation. */
  switchTo(header: RunHeader | undefined): void;
  quit(): void;
}
