// Text styles, from the terminal's own palette so that they suit light and dark themes. NO_COLOR turns them off.

import { styleText } from 'node:util';
import type { MarkdownTheme, SelectListTheme } from '@earendil-works/pi-tui';

/** Node's own check of the stream is off, so that NO_COLOR alone decides. */
function styled(format: Parameters<typeof styleText>[0]): (text: string) => string {
  return (text) => (process.env.NO_COLOR ? text : styleText(format, text, { validateStream: false }));
}

export const bold = styled('bold');
export const dim = styled('dim');
export const red = styled('red');
export const green = styled('green');
export const yellow = styled('yellow');
export const accent = styled('cyan');
const italic = styled('italic');

export const MARKDOWN_THEME: MarkdownTheme = {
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
  strikethrough: styled('strikethrough'),
  underline: styled('underline'),
};

export const LIST_THEME: SelectListTheme = {
  selectedPrefix: accent,
  selectedText: accent,
  description: dim,
  scrollInfo: dim,
  noMatch: dim,
};
