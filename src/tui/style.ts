// The terminal's colours, from its own palette so that they suit light and dark. NO_COLOR turns them off.
import type { MarkdownTheme, SelectListTheme } from '@earendil-works/pi-tui';

const paint =
  (on: number, off: number) =>
  (text: string): string =>
    process.env.NO_COLOR ? text : `\x1b[${on}m${text}\x1b[${off}m`;

export const [bold, dim] = [paint(1, 22), paint(2, 22)];
export const [red, green, yellow, accent] = [paint(31, 39), paint(32, 39), paint(33, 39), paint(36, 39)];
const italic = paint(3, 23);

export const MARKDOWN: MarkdownTheme = {
  heading: accent,
  link: accent,
  linkUrl: dim,
  code: accent,
  codeBlock: (text) => text,
  codeBlockBorder: dim,
  quote: italic,
  quoteBorder: dim,
  hr: dim,
  listBullet: dim,
  bold,
  italic,
  strikethrough: paint(9, 29),
  underline: paint(4, 24),
};

export const LIST: SelectListTheme = {
  selectedPrefix: accent,
  selectedText: accent,
  description: dim,
  scrollInfo: dim,
  noMatch: dim,
};
