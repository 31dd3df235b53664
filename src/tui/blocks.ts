// The components that the transcript is made of. All text passes through `sanitize` on its way into one.

import { type Component, Markdown, truncateToWidth, visibleWidth, wrapTextWithAnsi } from '@earendil-works/pi-tui';
import { structuredPatch } from 'diff';
import type { EditPreview } from '../conversation/edits.ts';
import type { JsonObject } from '../util/json.ts';
import { pluralize } from '../util/text.ts';
import { formatCall, summarizeError } from '../views/calls.ts';
import { printable } from '../views/terminal.ts';
import { accent, bold, dim, green, MARKDOWN_THEME, red, yellow } from './style.ts';

const MAX_LIVE_LINES = 5;
const MAX_COLLAPSED_LINES = 16;
const MAX_EXPANDED_LINES = 400;

export const sanitize = (text: string): string => printable(text).replaceAll('\t', '   ');

export const fitToWidth = (lines: string[], width: number): string[] =>
  lines.map((line) => (visibleWidth(line) > width ? truncateToWidth(line, width, '…') : line));

/** A component that calls `draw` again only when the width changes or it is invalidated. Long lines are truncated. */
export function cachedBlock(draw: (width: number) => string[]): Component {
  let drawn: { width: number; lines: string[] } | undefined;
  return {
    render(width) {
      if (drawn?.width !== width) drawn = { width, lines: fitToWidth(draw(width), width) };
      return drawn.lines;
    },
    invalidate() {
      drawn = undefined;
    },
  };
}

const wrapText = (text: string, width: number): string[] => wrapTextWithAnsi(sanitize(text), Math.max(4, width - 2));

export const textBlock = (text: string, style = dim): Component =>
  cachedBlock((width) => wrapText(text, width).map((line) => `  ${style(line)}`));

export const userMessageBlock = (text: string): Component =>
  cachedBlock((width) => [
    '',
    ...wrapText(text, width).map((line, index) => `${accent(index ? ' ' : '❯')} ${bold(line)}`),
  ]);

export const markdownBlock = (source: { text: string }): Component =>
  cachedBlock((width) => {
    let lines: string[];
    try {
      lines = new Markdown(sanitize(source.text), 0, 0, MARKDOWN_THEME).render(Math.max(4, width - 2));
    } catch {
      lines = wrapText(source.text, width); // The Markdown is nested too deeply for the parser.
    }
    return lines.length ? ['', ...lines.map((line) => `  ${line.trimEnd()}`), ''] : [];
  });

function colourDiffLine(line: string): string {
  const text = sanitize(line);
  if (/^(?:diff |--- |\+\+\+ )/.test(line)) return bold(text);
  if (line.startsWith('+')) return green(text);
  if (line.startsWith('-')) return red(text);
  if (line.startsWith('@')) return accent(text);
  return dim(text);
}

/** Shows all of the text: a long line is wrapped. */
export const patchBlock = (text: string): Component =>
  cachedBlock((width) =>
    text
      .trimEnd()
      .split('\n')
      .flatMap((line) => wrapTextWithAnsi(colourDiffLine(line), Math.max(4, width - 2)))
      .map((line) => `  ${line}`),
  );

/** Keeps both ends, since that is where a command's output says what it does and how it went. */
function elideMiddle(lines: string[], maxLines: number): string[] {
  const half = Math.floor(maxLines / 2);
  return lines.length > maxLines + 1
    ? [...lines.slice(0, half), `… ${pluralize(lines.length - 2 * half, 'more line')}`, ...lines.slice(-half)]
    : lines;
}

export interface DisplayedCall {
  name: string;
  input: JsonObject;
  edit?: EditPreview;
  /** The end of the call's output, while it runs. */
  liveOutput?: string;
  result?: { status: string; text: string };
}

function diffLines({ before = '', after, isWholeFile }: EditPreview): string[] {
  const { hunks = [] } = structuredPatch('', '', before, after, '', '', { context: 2, timeout: 200 }) ?? {};
  return hunks.flatMap(({ newStart, lines }) => [
    ...(isWholeFile && before ? [`@@ line ${newStart}`] : []),
    ...lines.filter((line) => !line.startsWith('\\')),
  ]);
}

function statusMark(result: DisplayedCall['result']): string {
  if (!result) return yellow('●');
  return result.status === 'ok' ? green('✓') : red('✗');
}

export const toolCallBlock = (displayed: DisplayedCall, view: { isExpanded: boolean }): Component =>
  cachedBlock((width) => {
    const { name, input, edit, liveOutput, result } = displayed;
    const isOk = result?.status === 'ok';
    const [tool, ...rest] = sanitize(formatCall(name, input, 300)).split(' ');
    const head = `${statusMark(result)} ${bold(tool ?? '')} ${rest.join(' ')}`;
    const withBody = (lines: string[], style: (line: string) => string): string[] => [
      head,
      ...lines.map((line) => `    ${style(line)}`),
    ];
    if (edit && (!result || isOk))
      return withBody(
        elideMiddle(diffLines(edit), view.isExpanded ? MAX_EXPANDED_LINES : MAX_COLLAPSED_LINES),
        colourDiffLine,
      );
    if (view.isExpanded) {
      const command = input.command ? `$ ${input.command}` : '';
      const text = [command, result?.text ?? liveOutput].filter(Boolean).join('\n');
      const lines = elideMiddle(text.split('\n'), MAX_EXPANDED_LINES);
      return withBody(
        lines.flatMap((line) => wrapText(line, width - 2)),
        dim,
      );
    }
    if (!result) return withBody(liveOutput ? sanitize(liveOutput).split('\n').slice(-MAX_LIVE_LINES) : [], dim);
    return withBody(isOk ? [] : [sanitize(summarizeError(result.text))], red);
  });
