// The pieces that the screen is made of. Every text passes through `safe` on its way into one.
import { type Component, Markdown, truncateToWidth, visibleWidth, wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { structuredPatch } from 'diff';
import type { Edit } from '../conversation/edits.ts';
import type { JsonObject } from '../util/json.ts';
import { count } from '../util/text.ts';
import { callLine, gistOf } from '../views/calls.ts';
import { printable } from '../views/terminal.ts';
import { accent, bold, dim, green, MARKDOWN, red, yellow } from './style.ts';

const [LIVE_LINES, FOLDED_LINES, UNFOLDED_LINES] = [5, 16, 400];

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
    let lines: string[];
    try {
      lines = new Markdown(safe(source.text), 0, 0, MARKDOWN).render(Math.max(4, width - 2));
    } catch {
      lines = wrapped(source.text, width); // It is nested too deeply for the parser.
    }
    return lines.length ? ['', ...lines.map((line) => `  ${line.trimEnd()}`), ''] : [];
  });

const coloured = (line: string): string =>
  (/^(?:diff |--- |\+\+\+ )/.test(line) ? bold : ({ '+': green, '-': red, '@': accent }[line[0] ?? ''] ?? dim))(
    safe(line),
  );

export const patch = (text: string): Component =>
  block(() => upTo(text.trimEnd().split('\n'), 2000).map((line) => `  ${coloured(line)}`));

/** Both ends, since that is where a command says what it does and how it went. */
function upTo(lines: string[], most: number): string[] {
  const half = Math.floor(most / 2);
  return lines.length > most + 1
    ? [...lines.slice(0, half), `… ${count(lines.length - 2 * half, 'more line')}`, ...lines.slice(-half)]
    : lines;
}

export interface Call {
  name: string;
  input: JsonObject;
  edit?: Edit;
  /** The end of its output, while it runs. */
  sofar?: string;
  result?: { status: string; text: string };
}

function diffLines({ before = '', after, isWhole }: Edit): string[] {
  const { hunks = [] } = structuredPatch('', '', before, after, '', '', { context: 2, timeout: 200 }) ?? {};
  return hunks.flatMap(({ newStart, lines }) => [
    ...(isWhole && before ? [`@@ line ${newStart}`] : []),
    ...lines.filter((line) => !line.startsWith('\\')),
  ]);
}

export const call = (it: Call, view: { isUnfolded: boolean }): Component =>
  block((width) => {
    const { name, input, edit, sofar, result } = it;
    const isOk = result?.status === 'ok';
    const [tool, ...rest] = safe(callLine(name, input, 300)).split(' ');
    const head = `${result ? (isOk ? green('✓') : red('✗')) : yellow('●')} ${bold(tool ?? '')} ${rest.join(' ')}`;
    const below = (lines: string[], style: (line: string) => string): string[] => [
      head,
      ...lines.map((line) => `    ${style(line)}`),
    ];
    if (edit && (!result || isOk))
      return below(upTo(diffLines(edit), view.isUnfolded ? UNFOLDED_LINES : FOLDED_LINES), coloured);
    if (view.isUnfolded) {
      const lines = upTo(
        [input.command && `$ ${input.command}`, result?.text ?? sofar].filter(Boolean).join('\n').split('\n'),
        UNFOLDED_LINES,
      );
      return below(
        lines.flatMap((line) => wrapped(line, width - 2)),
        dim,
      );
    }
    if (!result) return below(sofar ? safe(sofar).split('\n').slice(-LIVE_LINES) : [], dim);
    return below(isOk ? [] : [safe(gistOf(result.text))], red);
  });
