// Reading commands' output for what matters in it, and how much of it there is room for.
import { oneLine } from './text.ts';

/** Without what differs between two runs of the same thing: timings, clock times, addresses, random names and where it was stored. */
export const steady = (output: string): string =>
  output.replace(
    /\b\d[\d.]{0,20} ?(?:[nµm]?s|sec(?:onds?)?)\b|duration_ms:? [\d.]+|\b\d\d?:\d\d:\d\d[\d.]*|0x[\da-f]+|\/outputs\/\w+|(?:node:|pid[ =:]+)\d+|\btmp[./-]?[\w.-]{6,}|[\da-f]{8}-[\da-f-]{27}/gi,
    '',
  );

const NAMES_AN_ERROR =
  /(?:^|[\s.:])\w{0,40}(?:Error|Exception)(?::| \[)|\b(?:error|fatal|panic)(?:\[\w+\]| TS\d+)?:|panicked at|^\s*(?:FAIL(?:ED)?\b|not ok\b|E {2,}|[✗✖×●] )|: (?:command )?not found|No such file|npm (?:ERR!|error)/;
const HINTS_AT_ONE = /\b(?:error|fail(?:ed|ure)?|fatal|cannot|denied|refused)\b/i;

/** The first lines of a log that say what went wrong. */
export function errorLines(output: string, most: number): string[] {
  const lines = output.split('\n').map((line) => line.slice(0, 300));
  const clear = lines.filter((line) => NAMES_AN_ERROR.test(line));
  const found = clear.length
    ? clear
    : lines.filter((line) => HINTS_AT_ONE.test(line) && !/\b(?:0|no) (?:error|fail)/i.test(line));
  return [...new Set(found.slice(0, most * 10).map((line) => oneLine(line, 160)))].slice(0, most);
}

/** In bytes: `most`, or less where that would take more than about a sixth of the model's window, if that is known. */
export const roomIn = ({ window }: { window: number }, most: number): number =>
  Math.min(most, Math.max(2000, Math.floor((window || Infinity) * 0.6)));
