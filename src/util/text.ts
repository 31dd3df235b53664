// Formats and shortens text, both for the model and for people.
import { distance } from 'fastest-levenshtein';

/** Adds thousands separators without `Intl`: loading a locale would cost more than the rest of a step. */
export const formatNumber = (number: number): string => String(Math.round(number)).replace(/\B(?=(\d{3})+$)/g, ',');

export const pluralize = (number: number, singular: string, plural = `${singular}s`): string =>
  `${formatNumber(number)} ${number === 1 ? singular : plural}`;

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return pluralize(bytes, 'byte');
  return bytes < 1e6 ? `${Math.round(bytes / 1000)} kB` : `${Number((bytes / 1e6).toFixed(1))} MB`;
}

export const formatDollars = (amount: number): string => `$${amount.toFixed(amount < 1 ? 4 : 2)}`;

/** At most `limit` UTF-16 units and an ellipsis, never ending in half a character. */
export const clip = (text: string, limit: number): string =>
  text.length <= limit ? text : `${text.slice(0, limit).replace(/[\ud800-\udbff]$/, '')}…`;

export const oneLine = (text: string, limit: number): string =>
  clip(
    text
      .slice(0, limit * 8)
      .trim()
      .replace(/\s+/g, ' '),
    limit,
  );

export const lastLine = (text: string, limit: number): string =>
  oneLine(text.trimEnd().split('\n').at(-1) ?? '', limit);

/**
 * The line that best explains a failure. That is the last line, unless the last is only a runner's footer and an
 * earlier one names the error.
 */
export function firstErrorLine(text: string, limit: number): string {
  const last = lastLine(text, limit);
  const isFooter = /^(?:Node\.js v|# |ℹ |at |npm (?:ERR|error)|[})\]])/.test(last);
  if (!isFooter) return last;
  const error = /^[ \t]*(?:\w*Error\b|not ok |✖ ).*/m.exec(text);
  return error ? oneLine(error[0], limit) : last;
}

export function formatList(items: readonly string[], maxItems: number): string {
  const shown = items.slice(0, maxItems).join(', ');
  return items.length > maxItems ? `${shown} and ${formatNumber(items.length - maxItems)} more` : shown;
}

/** A name without its letter case and separators, so that `max-steps`, `MAX_STEPS` and `maxSteps` agree. */
export const normalizeKey = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');

/** The candidates that `name` could be a typo of, nearest first. */
export function closestMatches(name: string, candidates: readonly string[]): string[] {
  const wanted = normalizeKey(name);
  return candidates
    .map((candidate) => ({ candidate, gap: distance(wanted, normalizeKey(candidate)) }))
    .filter(({ gap }) => gap <= Math.max(2, wanted.length / 4))
    .sort((a, b) => a.gap - b.gap)
    .map(({ candidate }) => candidate);
}

/** About four characters of ASCII make a token; a Chinese character, three bytes of UTF-8, makes one by itself. */
export function estimateTokens(text: string): number {
  const extraBytes = Buffer.byteLength(text) - text.length;
  return Math.ceil(text.length / 4 + extraBytes * 0.375);
}

/** Formats rows with their columns aligned. */
export function formatTable(rows: string[][]): string {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
