// The pieces that the screen is made of. Every text passes through `safe` on its way into one.
import { type Component, Markdown, truncateToWidth, visibleWidth, wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { structuredPatch } from 'diff';
import type { JsonObject } from '../core/json.ts';
import { count } from '../core/text.ts';
import { callLine, editIn, gistOf } from '../views/calls.ts';
import { printable } from '../views/terminal.ts';
import { accent, bold, dim, green, MARKDOWN, red, yellow } from './style.ts';

const [FOLDED_LINES, UNFOLDED_LINES] = [14, 400];

export const safe = (text: string): string => printable(text).replaceAll('\t', '   ');

export const fitted = (lines: string[], width: number): string[] =>
  lines.map((line) => (visibleWidth(line) > width ? truncateToWidth(line, width, '…') : line));

/** It is drawn again only when the width changes, or it is invalidated. No line is wider than the window. */
export function block(draw: (width: number) => string[]): Component {
  let drawn: { width: number; lines: string[] } | undefined;
  return {
    render(width) {
      if (drawn?.width !== width) drawn = { width, lines: fitted(draw(width), width) };
      return drawn.lines;
    },
    invalidate() {
      drawn = undefined;
    },
  };
}

const wrapped = (text: string, width: number): string[] => wrapTextWithAnsi(safe(text), Math.max(4, width - 2));

export const words = (text: string, style = dim): Component =>
  block((width) => wrapped(text, width).map((line) => `  ${style(line)}`));

export const usersWords = (text: string): Component =>
  block((width) => ['', ...wrapped(text, width).map((line, index) => `${accent(index ? ' ' : '❯')} ${bold(line)}`)]);

export const markdown = (source: { text: string }): Component =>
  block((width) => {
    const lines = new Markdown(safe(source.text), 0, 0, MARKDOWN).render(Math.max(4, width - 2));
    return lines.length ? ['', ...lines.map((line) => `  ${line.trimEnd()}`), ''] : [];
  });

const coloured = (line: string): string =>
  (/^(?:diff |--- |\+\+\+ )/.test(line) ? bold : ({ '+': green, '-': red, '@': accent }[line[0] ?? ''] ?? dim))(
    safe(line),
  );

export const patch = (text: string): Component =>
  block(() => upTo(text.trimEnd().split('\n'), 2000).map((line) => `  ${coloured(line)}`));

const upTo = (lines: string[], most: number): string[] =>
  lines.length > most + 1 ? [...lines.slice(0, most), `… ${count(lines.length - most, 'more line')}`] : lines;

export interface Call {
  name: string;
  input: JsonObject;
  result?: { status: string; text: string };
}

export const call = (it: Call, view: { isUnfolded: boolean }): Component =>
  block(() => {
    const { name, input, result } = it;
    const isOk = result?.status === 'ok';
    const [tool, ...rest] = safe(callLine(name, input, 300)).split(' ');
    const head = `${result ? (isOk ? green('✓') : red('✗')) : yellow('●')} ${bold(tool ?? '')} ${rest.join(' ')}`;
    const edit = (!result || isOk) && editIn(name, input);
    const most = view.isUnfolded ? UNFOLDED_LINES : FOLDED_LINES;
    if (edit) {
      const { hunks = [] } =
        structuredPatch('', '', edit.before ?? '', edit.after, '', '', { context: 2, timeout: 200 }) ?? {};
      const lines = hunks.flatMap((hunk) => hunk.lines).filter((line) => !line.startsWith('\\'));
      return [head, ...upTo(lines, most).map((line) => `    ${coloured(line)}`)];
    }
    const all = [...(String(input.command).includes('\n') ? [String(input.command)] : []), result?.text ?? ''].join(
      '\n',
    );
    if (view.isUnfolded) return [head, ...upTo(all.split('\n'), most).map((line) => `    ${dim(safe(line))}`)];
    return result && !isOk ? [head, `    ${red(safe(gistOf(result.text)))}`] : [head];
  });
