// After a command fails, gives the model a hint for that kind of failure. Each hint is given once in a run.
import * as z from 'zod';
import { message } from '../../core/events.ts';
import { defineEvent, defineFeature } from '../../core/feature.ts';
import type { Outputs } from '../../core/journal.ts';
import { findErrorLines } from '../../util/output.ts';
import { oneLine } from '../../util/text.ts';

const MAX_SEARCHED_BYTES = 1e6;

/** The first kind that matches counts: a test run that cannot import or compile must have that fixed first. */
const FAILURE_KINDS: Record<string, { pattern: RegExp; hint: string }> = {
  'missing program': {
    pattern: /: command not found$|^(?:\/bin\/)?sh: .*: not found$|No module named|Cannot find (?:module|package)/m,
    hint: 'Something is not installed, or not on the path. See how the project sets itself up before you install anything by hand.',
  },
  compile: {
    pattern:
      /\b(?:Syntax|Indentation)Error\b|error TS\d+|error\[E\d+\]|:\d+(?::\d+)?: (?:fatal )?error:|\.go:\d+:\d+: |undefined reference to|COMPILATION ERROR/,
    hint: 'It did not compile. Fix the first error; the later ones often follow from it.',
  },
  test: {
    pattern:
      /\bAssertionError\b|^[ \t]*(?:--- )?FAIL(?:ED)?\b|^[ \t]*not ok\b|\b[1-9]\d* (?:failed|failing)\b|test result: FAILED/m,
    hint: 'A test failed. Compare what it expected with what it got, and run it alone while you fix the code.',
  },
  network: {
    pattern:
      /\bE(?:CONNREFUSED|NOTFOUND|AI_AGAIN|TIMEDOUT)\b|Could not resolve host|Connection refused|Network is unreachable|failure in name resolution|Failed to connect/,
    hint: 'A connection failed. If the server is yours, wait until it listens; if not, try once more and then work without it.',
  },
  runtime: {
    pattern:
      /^Traceback \(most|^[ \t]+at .*:\d+(?::\d+)?\)?$|^panic: |panicked at|Segmentation fault|^\[killed by SIG(?:SEGV|ABRT)/m,
    hint: "The program crashed. Start from the innermost frame that is in the project's own code.",
  },
};

const TIMEOUT_HINT =
  'It may be waiting for input, watching files or serving. If it is only slow, run it in the background and wait with job.';

const LOCAL_ADDRESS = /\blocalhost\b|\b127\.0\.0\.1\b|::1\b/;
const OWN_LOOPBACK_HINT =
  "Here, localhost is the sandbox's own. If the server is yours, wait until it listens. If it is the user's, only they can open it, with --allow-host localhost:PORT, or /allow-host in a conversation.";

const hintGiven = defineEvent('hints/given', z.object({ kind: z.string() }));

/** The state is the kinds of failure that have had their hint. */
export const hints = defineFeature<string[]>({
  name: 'hints',
  events: [hintGiven],
  initial: [],
  reduce: (own, event) => (hintGiven.is(event) ? [...own, event.data.kind] : own),

  afterTool({ own, host }, { tool, ref, input, result }) {
    if (result.status === 'ok' || (tool.name !== 'bash' && tool.name !== 'job')) return {};
    // A job's output is stored under the ref of the call that started it, which is the job's id.
    const outputRef = /^c\d+$/.test(String(input.id)) ? String(input.id) : ref;
    const output = readOutput(host.outputs, outputRef, result.text);
    const failure: RecognisedFailure | undefined =
      result.status === 'timeout' ? { kind: 'timeout', hint: TIMEOUT_HINT } : recogniseFailure(output);
    if (!failure || own.includes(failure.kind)) return {};

    const { kind, pattern } = failure;
    const isLocal = kind === 'network' && host.workspace.network.hasOwnLoopback && LOCAL_ADDRESS.test(output);
    const hint = isLocal ? OWN_LOOPBACK_HINT : failure.hint;
    const firstError = findErrorLines(output, 1)[0] ?? output.split('\n').find((line) => pattern?.test(line));
    const text = `Failure of the kind "${kind}". ${hint}${firstError ? `\nFirst error: ${oneLine(firstError, 200)}` : ''}`;
    return { events: [hintGiven({ kind }), message('hints', text)] };
  },
});

/**
 * The stored output is searched too, since the first error may be in the middle, which the result leaves out.
 * Lines are cut to 500 characters, which keeps the patterns quick.
 */
function readOutput(outputs: Outputs, ref: string, resultText: string): string {
  const output = `${outputs.excerpt(ref, { limit: MAX_SEARCHED_BYTES })}\n${resultText}`;
  return output.replace(/^(.{500}).+$/gm, '$1');
}

type RecognisedFailure = { kind: string; hint: string; pattern?: RegExp };

function recogniseFailure(output: string): RecognisedFailure | undefined {
  for (const [kind, { pattern, hint }] of Object.entries(FAILURE_KINDS)) {
    if (pattern.test(output)) return { kind, hint, pattern };
  }
  return undefined;
}
