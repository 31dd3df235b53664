// Parses and formats durations as people write them: 90s, 5m, 1h30m. A bare number is in seconds.
import * as z from 'zod';

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const AMOUNT_AND_UNIT = /(\d+(?:\.\d+)?) ?(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|$) ?/giy;

/** `setTimeout` overflows a little above this. */
const MAX_DURATION_MS = 24 * UNIT_MS.d;

/** Returns milliseconds, or NaN if `text` is not a duration. */
export function parseDuration(text: string): number {
  let total = 0;
  let parsedChars = 0;
  for (const [whole, amount, word = ''] of text.toLowerCase().matchAll(AMOUNT_AND_UNIT)) {
    const unit = word === 'ms' ? word : (word[0] ?? 's');
    total += Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
    parsedChars += whole.length;
  }
  return parsedChars > 0 && parsedChars === text.length ? total : Number.NaN;
}

/** Kept as text, so that a setting is recorded and shown as it was written. */
export const durationSchema = z
  .string()
  .refine(
    (text) => parseDuration(text) > 0 && parseDuration(text) <= MAX_DURATION_MS,
    'expected a length of time such as 90s, 5m or 2h, up to 24d',
  );

export function formatDuration(ms: number): string {
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const hours = Math.floor(seconds / 3600);
  const minutes = Math.floor(seconds / 60) % 60;
  const padded = (number: number): string => String(number).padStart(2, '0');
  if (hours) return `${hours}h${padded(minutes)}m`;
  return minutes ? `${minutes}m${padded(seconds % 60)}s` : `${seconds}s`;
}
