// The layout, and the questions that take the input's place for a while.
import {
  type Component,
  decodeKittyPrintable,
  Editor,
  getCapabilities,
  Input,
  matchesKey,
  ProcessTerminal,
  type SelectItem,
  SelectList,
  setCapabilities,
  TUI,
} from '@earendil-works/pi-tui';
import { untilAborted } from '../util/until.ts';
import { fitted, safe, words } from './blocks.ts';
import { above, below, type Status } from './status.ts';
import { bold, dim, LIST } from './style.ts';
import { createTranscript, type Transcript } from './transcript.ts';

export interface Screen {
  tui: TUI;
  editor: Editor;
  transcript: Transcript;
  status: Status;
  isAsking(): boolean;
  show(block: Component): void;
  /** Nothing, for Esc. With a `signal` it comes unasked, and whoever is typing gets `TYPED` and their text in place of a choice. */
  choose(title: string, items: SelectItem[], signal?: AbortSignal): Promise<string | undefined>;
  enter(
    title: string,
    options?: { isSecret?: boolean; signal?: AbortSignal; begun?: string },
  ): Promise<string | undefined>;
}

export const TYPED = 'typed:';

/** The library needs some room to lay anything out in. What does not fit a narrower window is cut. */
const NARROWEST = 12;
/** A key that was meant for the input must not answer a question that has just appeared. */
const DEAF_MS = 300;

export function createScreen(): Screen {
  // A link would hide where it leads.
  setCapabilities({ ...getCapabilities(), hyperlinks: false });
  const tui = new TUI(new ProcessTerminal());
  const editor = new Editor(tui, { borderColor: dim, selectList: LIST }, { paddingX: 1 });
  const transcript = createTranscript();
  const status: Status = { model: '', permission: '', thought: '', waiting: [] };
  let question: { title: Component; field: Pick<Component, 'render'> } | undefined;
  let askedAt = -Infinity;

  tui.addChild({
    invalidate: transcript.invalidate,
    render(width) {
      const room = Math.max(width, NARROWEST);
      const rule = dim('─'.repeat(width));
      const input = question
        ? ['', rule, ...question.title.render(width), ...question.field.render(room), rule]
        : [...above(status), ...editor.render(room)];
      return [...transcript.render(width), ...fitted([...input, below(status, width)], width)];
    },
  });
  tui.addInputListener((key) => ({ consume: matchesKey(key, 'enter') && performance.now() - askedAt < DEAF_MS }));
  tui.setFocus(editor);

  function ask<T>(
    title: string,
    field: Component,
    answer: Promise<T>,
    signal?: AbortSignal,
    shown: Pick<Component, 'render'> = field,
  ): Promise<T> {
    question = { title: words(title, bold), field: shown };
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

    choose(title, items, signal) {
      const shown = items.map(({ value, label, description }) => ({
        value,
        label: safe(label),
        description: description && safe(description),
      }));
      const list = new SelectList(shown, 10, LIST, { minPrimaryColumnWidth: 16, maxPrimaryColumnWidth: 60 });
      const answer = new Promise<string | undefined>((resolve) => {
        const handle = list.handleInput.bind(list);
        let text = '';
        function handleInput(key: string): void {
          const typed = signal && (decodeKittyPrintable(key) ?? key.replace(/^\p{Cc}\[200~|\p{Cc}\[201~$/gu, ''));
          if (typed && /^\P{Cc}/u.test(typed)) text += typed;
          // Several keys may come at once.
          if (text) setImmediate(() => resolve(TYPED + text));
          else handle(key);
        }
        Object.assign(list, { handleInput, onSelect: ({ value }: SelectItem) => resolve(value), onCancel: resolve });
      });
      return ask(title, list, answer, signal);
    },

    enter(title, { isSecret, signal, begun } = {}) {
      const input = new Input();
      if (begun) input.handleInput(`\x1b[200~${begun}\x1b[201~`);
      const answer = new Promise<string | undefined>((resolve) =>
        Object.assign(input, { onSubmit: (value: string) => resolve(value.trim()), onEscape: resolve }),
      );
      const dots = { render: () => [`> ${'•'.repeat(input.getValue().length)}`] };
      return ask(title, input, answer, signal, isSecret ? dots : input);
    },
  };
}
