// Says what kind of failure a command had and how such a one is best met: once for each kind, not every time.
import * as z from 'zod';
import { message } from '../../core/events.ts';
import { defineEvent, defineFeature } from '../../core/feature.ts';
import { errorLines } from '../../util/output.ts';
import { oneLine } from '../../util/text.ts';

const SEARCHED_BYTES = 1e6;

type Kind = { sign?: RegExp; hint: string };

/** The first that fits counts. A test run that cannot compile or import has that to mend first. */
const KINDS: Record<string, Kind> = {
  'missing program': {
    sign: /: command not found$|^(?:\/bin\/)?sh: .*: not found$|No module named|Cannot find (?:module|package)/m,
    hint: 'Something is not installed, or not on the path. See how the project sets itself up before you install anything by hand.',
  },
  compile: {
    sign: /\b(?:Syntax|Indentation)Error\b|error TS\d+|error\[E\d+\]|:\d+(?::\d+)?: (?:fatal )?error:|\.go:\d+:\d+: |undefined reference to|COMPILATION ERROR/,
    hint: 'It did not compile. Mend the first error; the later ones often follow from it.',
  },
  test: {
    sign: /\bAssertionError\b|^[ \t]*(?:--- )?FAIL(?:ED)?\b|^[ \t]*not ok\b|\b[1-9]\d* (?:failed|failing)\b|test result: FAILED/m,
    hint: 'A test failed. Compare what it expected with what it got, and run it alone while you mend the code.',
  },
  network: {
    sign: /\bE(?:CONNREFUSED|NOTFOUND|AI_AGAIN|TIMEDOUT)\b|Could not resolve host|Connection refused|Network is unreachable|failure in name resolution|Failed to connect/,
    hint: 'A connection failed. If the server is yours, wait until it listens; if not, try once more and then work without it.',
  },
  runtime: {
    sign: /^Traceback \(most|^[ \t]+at .*:\d+(?::\d+)?\)?$|^panic: |panicked at|Segmentation fault|^\[killed by SIG(?:SEGV|ABRT)/m,
    hint: "The program crashed. Start from the innermost frame that is in the project's own code.",
  },
};

const TIMEOUT: Kind = {
  hint: 'It may be waiting for input, watching files or serving. If it is only slow, run it in the background and wait with job.',
};

const given = defineEvent('hints/given', z.object({ kind: z.string() }));

export const hints = defineFeature<string[]>({
  name: 'hints',
  events: [given],
  initial: [],
  reduce: (own, event) => (given.is(event) ? [...own, event.data.kind] : own),

  afterTool({ own, host }, { tool, ref, input, result }) {
    if (result.status === 'ok' || (tool.name !== 'bash' && tool.name !== 'job')) return {};
    // The first error may be in the middle, which the model was not shown.
    const output =
      `${host.outputs.excerpt(/^c\d+$/.exec(String(input.id))?.[0] ?? ref, { limit: SEARCHED_BYTES })}\n${result.text}`.replace(
        /^(.{500}).+$/gm,
        '$1',
      );
    const [kind, { sign, hint } = TIMEOUT] =
      result.status === 'timeout'
        ? ['timeout']
        : (Object.entries(KINDS).find(([, each]) => each.sign?.test(output)) ?? []);
    if (!kind || own.includes(kind)) return {};

    const first = errorLines(output, 1)[0] ?? output.split('\n').find((line) => sign?.test(line));
    const text = `Failure of the kind "${kind}". ${hint}${first ? `\nFirst error: ${oneLine(first, 200)}` : ''}`;
    return { events: [given({ kind }), message('hints', text)] };
  },
});
