// Picks out what matters in a command's output, and decides how much of it fits in the context window.
import { oneLine } from './text.ts';

/**
 * Removes what differs between two runs of the same command: timings, clock times, memory addresses, pids, random names
 * and output refs.
 */
export const stripTimings = (output: string): string =>
  output.replace(
    /\b\d[\d.]{0,20} ?(?:[nµm]?s|sec(?:onds?)?)\b|duration_ms:? [\d.]+|\b\d\d?:\d\d:\d\d[\d.]*|0x[\da-f]+|\/outputs\/\w+|(?:node:|pid[ =:]+)\d+|\btmp[./-]?[\w.-]{6,}|[\da-f]{8}-[\da-f-]{27}/gi,
    '',
  );

const DEFINITE_ERROR =
  /(?:^|[\s.:])\w{0,40}(?:Error|Exception)(?::| \[)|\b(?:error|fatal|panic)(?:\[\w+\]| TS\d+)?:|panicked at|^\s*(?:FAIL(?:ED)?\b|not ok\b|E {2,}|[✗✖×●] )|: (?:command )?not found|No such file|npm (?:ERR!|error)/;
const POSSIBLE_ERROR = /\b(?:error|fail(?:ed|ure)?|fatal|cannot|denied|refused)\b/i;

/** The first lines of a log that say what went wrong. */
export function findErrorLines(output: string, maxLines: number): string[] {
  const lines = output.split('\n').map((line) => line.slice(0, 300));
  const definite = lines.filter((line) => DEFINITE_ERROR.test(line));
  const found = definite.length
    ? definite
    : lines.filter((line) => POSSIBLE_ERROR.test(line) && !/\b(?:0|no) (?:error|fail)/i.test(line));
  return [...new Set(found.slice(0, maxLines * 10).map((line) => oneLine(line, 160)))].slice(0, maxLines);
}

/**
 * Returns `maxBytes`, or less if that would fill more than about a sixth of the context window. A `window` of 0 means
 * unknown.
 */
export const outputByteLimit = ({ window }: { window: number }, maxBytes: number): number =>
  Math.min(maxBytes, Math.max(2000, Math.floor((window || Infinity) * 0.6)));
