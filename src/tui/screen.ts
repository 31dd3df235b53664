// The screen's layout, and the prompts that replace the editor until they are answered.

import {
  type Component,
  decodeKittyPrintable,
  getCapabilities,
  Input,
  matchesKey,
  type SelectItem,
  SelectList,
  setCapabilities,
  type TUI,
} from '@earendil-works/pi-tui';
import { untilAborted } from '../util/until-aborted.ts';
import { fitToWidth, sanitize, textBlock } from './blocks.ts';
import { PasteEditor } from './paste-editor.ts';
import { createScrollbackTui } from './scrollback.ts';
import { activityLines, footerLine, type StatusBarState } from './status.ts';
import { bold, dim, LIST_THEME } from './style.ts';
import { createTranscript, type Transcript } from './transcript.ts';

export interface Screen {
  tui: TUI;
  editor: PasteEditor;
  transcript: Transcript;
  status: StatusBarState;
  isAsking(): boolean;
  show(block: Component): void;
  /**
   * Asks the user to pick an item, and returns its value, or undefined for Esc. A prompt with a `signal` is one that the run
   * raises, perhaps while the user is typing: typed text then ends it, and is returned after `TYPED_PREFIX`.
   * `details` are shown between the title and the items.
   */
  choose(title: string, items: SelectItem[], signal?: AbortSignal, details?: Component[]): Promise<string | undefined>;
  /** Asks for a line of text. Returns undefined for Esc. */
  askText(
    title: string,
    options?: { isSecret?: boolean; signal?: AbortSignal; initialText?: string },
  ): Promise<string | undefined>;
}

export const TYPED_PREFIX = 'typed:';

/** pi-tui cannot lay out fewer columns than this. In a narrower terminal, lines are truncated. */
const MIN_COLUMNS = 12;
/** An Enter that was meant for the editor must not answer a prompt that has just appeared. */
const IGNORE_ENTER_MS = 300;

/** The text that a key or a bracketed paste enters, or '' for a control key. */
function typedText(key: string): string {
  const text = decodeKittyPrintable(key) ?? key.replace(/^\p{Cc}\[200~|\p{Cc}\[201~$/gu, '');
  return /^\P{Cc}/u.test(text) ? text : '';
}

export function createScreen(): Screen {
  // A terminal hyperlink would hide its target from the user.
  setCapabilities({ ...getCapabilities(), hyperlinks: false });
  const tui = createScrollbackTui(() => transcript.takeIsRewritten());
  const editor = new PasteEditor(tui, { borderColor: dim, selectList: LIST_THEME }, { paddingX: 1 });
  const transcript = createTranscript();
  const status: StatusBarState = { model: '', permission: '', reasoning: '', queuedMessages: [] };
  let question: { title: Component; field: Pick<Component, 'render'> } | undefined;
  let askedAt = -Infinity;

  tui.addChild({
    invalidate: transcript.invalidate,
    render(width) {
      const layoutWidth = Math.max(width, MIN_COLUMNS);
      const rule = dim('─'.repeat(width));
      const input = question
        ? ['', rule, ...question.title.render(width), ...question.field.render(layoutWidth), rule]
        : [...activityLines(status), ...editor.render(layoutWidth)];
      return [...transcript.render(width), ...fitToWidth([...input, footerLine(status, width)], width)];
    },
  });
  tui.addInputListener((key) => ({
    consume: matchesKey(key, 'enter') && performance.now() - askedAt < IGNORE_ENTER_MS,
  }));
  tui.setFocus(editor);

  function ask<T>(
    title: string,
    field: Component,
    answer: Promise<T>,
    signal?: AbortSignal,
    shown: Pick<Component, 'render'> = field,
  ): Promise<T> {
    question = { title: textBlock(title, bold), field: shown };
    if (signal && field instanceof SelectList) askedAt = performance.now();
    tui.setFocus(field);
    tui.requestRender();
    return (signal ? untilAborted(answer, signal) : answer).finally(() => {
      question = undefined;
      tui.setFocus(editor);
      tui.requestRender();
    });
  }

  return {
    tui,
    editor,
    transcript,
    status,
    isAsking: () => question !== undefined,
    show(block) {
      transcript.add(block);
      tui.requestRender();
    },

    choose(title, items, signal, details = []) {
      const shown = items.map(({ value, label, description }) => ({
        value,
        label: sanitize(label),
        description: description && sanitize(description),
      }));
      const list = new SelectList(shown, 10, LIST_THEME, { minPrimaryColumnWidth: 16, maxPrimaryColumnWidth: 60 });
      const answer = new Promise<string | undefined>((resolve) => {
        const handle = list.handleInput.bind(list);
        let text = '';
        function handleInput(key: string): void {
          if (signal) text += typedText(key);
          // Resolving later collects the keys that arrive in the same chunk.
          if (text) setImmediate(() => resolve(TYPED_PREFIX + text));
          else handle(key);
        }
        Object.assign(list, { handleInput, onSelect: ({ value }: SelectItem) => resolve(value), onCancel: resolve });
      });
      const render = (width: number): string[] => [...details, list].flatMap((each) => each.render(width));
      return ask(title, list, answer, signal, { render });
    },

    askText(title, { isSecret, signal, initialText } = {}) {
      const input = new Input();
      // Entered as a bracketed paste, which leaves the cursor after the text.
      if (initialText) input.handleInput(`\x1b[200~${initialText}\x1b[201~`);
      const answer = new Promise<string | undefined>((resolve) =>
        Object.assign(input, { onSubmit: (value: string) => resolve(value.trim()), onEscape: resolve }),
      );
      const dots = { render: () => [`> ${'•'.repeat(input.getValue().length)}`] };
      return ask(title, input, answer, signal, isSecret ? dots : input);
    },
  };
}
