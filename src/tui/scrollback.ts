// Keeps the terminal's scrollback. pi-tui redraws by erasing the screen and the scrollback and printing every line again:
// after a resize, and when a line changes that has left the screen. Here such a redraw replaces only what is on the screen.

import { stripVTControlCharacters } from 'node:util';
import { ProcessTerminal, TUI, visibleWidth } from '@earendil-works/pi-tui';

const ERASE_EVERYTHING = '\x1b[2J\x1b[H\x1b[3J';

/** Private fields of the pinned pi-tui. While it writes a redraw, they still describe the frame before. */
interface PreviousFrame {
  previousLines: string[];
  previousWidth: number;
  hardwareCursorRow: number;
}

/** `takeIsRewritten` says whether the user has asked for another transcript, which is then printed whole. */
export function createScrollbackTui(takeIsRewritten: () => boolean): TUI {
  const terminal = new ProcessTerminal();
  const tui = new TUI(terminal);
  const write = terminal.write.bind(terminal);
  terminal.write = (data) => {
    const [before, redrawn] = data.split(ERASE_EVERYTHING);
    const isRewritten = data.includes('\n') && takeIsRewritten();
    if (redrawn === undefined) return write(data);
    const frame = tui as unknown as PreviousFrame;
    const lines = redrawn.split('\r\n');
    const { firstErased, rowsUp } = findVisiblePart(frame, terminal);
    // pi-tui goes on to address the last screenful of lines, so at least those are printed.
    const first = isRewritten
      ? 0
      : Math.min(matchingLine(frame, firstErased, lines, terminal), lines.length - terminal.rows);
    write(`${before}\r${rowsUp ? `\x1b[${rowsUp}A` : ''}\x1b[J${lines.slice(Math.max(0, first)).join('\r\n')}`);
  };
  return tui;
}

type TerminalSize = { columns: number; rows: number };

/** The first line of the frame that is wholly on the screen, now that the terminal has wrapped it to its new width. */
function findVisiblePart(
  { previousLines, hardwareCursorRow }: PreviousFrame,
  { columns, rows }: TerminalSize,
): { firstErased: number; rowsUp: number } {
  const room = rows - Math.max(1, previousLines.length - hardwareCursorRow);
  let firstErased = hardwareCursorRow;
  let rowsUp = 0;
  while (firstErased > 0) {
    const height = Math.ceil(visibleWidth(previousLines[firstErased - 1] ?? '') / columns) || 1;
    if (rowsUp + height > room) break;
    rowsUp += height;
    firstErased--;
  }
  return { firstErased, rowsUp };
}

/** The index in `lines` from which they hold all that the frame had from `index` on. In doubt a line is repeated, and not lost. */
function matchingLine(
  { previousLines, previousWidth }: PreviousFrame,
  index: number,
  lines: string[],
  { columns }: TerminalSize,
): number {
  if (index === 0) return 0;
  if (previousWidth === columns) return index - Math.max(0, previousLines.length - lines.length);
  // Wrapping moves the text to other lines, but keeps its letters and digits.
  const countLetters = (line = ''): number => stripVTControlCharacters(line).replace(/[^\p{L}\p{N}]/gu, '').length;
  let missing = previousLines.slice(index).reduce((sum, line) => sum + countLetters(line), 0);
  let first = lines.length;
  while (first > 0 && missing > 0) missing -= countLetters(lines[--first]);
  return first;
}
