// What the key bindings and the slash commands can use of the terminal UI.

import type { Conversation } from '../conversation/conversation.ts';
import type { Attachment } from '../core/attachments.ts';
import type { RunHeader } from '../core/journal.ts';
import type { AppContext } from '../runtime/contracts.ts';
import type { RunSettings, SettingValue } from '../settings/settings.ts';
import type { Screen } from './screen.ts';

export interface TerminalCommand {
  description: string;
  /** A skill or command of the user's that has the same name is used in its place. */
  yieldsToSkill?: boolean;
  /** Returns the text to show, if any. `rest` is what follows the command's name. */
  run(ui: TerminalUi, rest: string): string | undefined | Promise<string | undefined>;
}

export interface TerminalUi {
  screen: Screen;
  conversation: Conversation;
  settings: RunSettings;
  skills: [name: string, skill: { description: string }][];
  /** For each turn, the step after which it began. `/undo` rolls back to these. */
  turnStarts: number[];
  /** What goes to the model with the next message. */
  attachments: Attachment[];
  /** Stops the user's own command. Present while one runs. */
  userCommand?: AbortController;
  /** Sends a message to the model, and shows the turn that it starts. */
  send(text: string): Promise<void>;
  /** The current context. It is replaced when the user enters an API key. */
  app(): AppContext;
  /** Switches to the named model, or asks the user to choose one. Returns a message to show. */
  changeModel(name?: string): Promise<string | undefined>;
  /** Shows the given run, or a new conversation. */
  switchTo(header: RunHeader | undefined): void;
  /** The run is driven by another process, so its settings cannot change here. */
  isAttached: boolean;
  /** What the user has changed with slash commands. It holds from the next turn on, and outranks the flags. */
  changedSettings(): SettingValue[];
  changeSetting(setting: SettingValue): void;
  quit(): void;
}
