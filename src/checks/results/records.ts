// Reads the records that the Python and Node probes write: one file of JSON lines for each run of a runner.
import { z } from 'zod';
import { parseJson } from '../../util/json.ts';
import { textOf } from './files.ts';
import { type Places, stablePath, withoutRoot } from './places.ts';
import { loadFailure, type RunnerRun, reasonFrom } from './runs.ts';
import type { TestResult } from './types.ts';

const beginRecord = z.object({
  type: z.literal('begin'),
  source: z.string().max(40),
  arguments: z.array(z.string()),
  /** A checksum of the interpreter's path, the working folder and the variables. */
  environment: z.string(),
});

const laterRecord = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('test'),
    file: z.string(),
    /** Empty if the file itself is the test. */
    name: z.string(),
    status: z.enum(['passed', 'failed', 'skipped']),
    message: z.string().nullish(),
    kind: z.literal('doctest').optional(),
    isFlaky: z.boolean().optional(),
  }),
  z.object({ type: z.literal('load'), file: z.string(), message: z.string().nullish() }),
  z.object({ type: z.literal('end') }),
]);

type ResultRecord = Exclude<z.infer<typeof laterRecord>, { type: 'end' }>;

const RETRY_OPTION = /^(--lf|--last-failed|--onlyFailures|--only-failures|--test-rerun-failures.*)$/;
/** Options that a retry may add or drop, and that change no test's outcome. */
const DISPLAY_OPTION = /^(-[vqxs]+|--verbose|--quiet|--silent|--tb=.*|--ff|--failed-first)$/;

function resultOf(record: ResultRecord, source: string, places: Places): TestResult | undefined {
  const file = stablePath(record.file, places);
  if (file === undefined) return undefined;
  const reason = reasonFrom(withoutRoot(record.message ?? '', places));
  if (record.type === 'load') {
    // Python's runners also import conftest.py, packages, and modules that may have doctests.
    const mayHaveNoTests = file.endsWith('.py') && !/(^|\/)test[^/]*$|_test\.py$/.test(file);
    return loadFailure(file, source, { file, ...reason, ...(mayHaveNoTests && { mayHaveNoTests }) });
  }
  const { name, status, kind, isFlaky } = record;
  const separator = source === 'pytest' || source === 'unittest' ? '::' : ' > ';
  return {
    id: name ? file + separator + withoutRoot(name, places) : file,
    group: file,
    file,
    status,
    source,
    ...(kind && { kind }),
    ...(status === 'failed' && reason),
    ...(status === 'passed' && isFlaky && { isFlaky }),
  };
}

/** Throws if the file is not as a probe writes it. */
export async function readRecords(path: string, places: Places): Promise<RunnerRun> {
  // What follows the last line break is a record that the end of the process cut off.
  const [first = '', ...lines] = (await textOf(path)).split('\n').slice(0, -1);
  const begin = beginRecord.safeParse(parseJson(first)).data;
  if (!begin) throw new Error('its first record is malformed');
  const options = begin.arguments.filter((argument) => !DISPLAY_OPTION.test(argument));
  const run: RunnerRun = {
    tests: [],
    configuration: JSON.stringify([begin.environment, options]),
    isRetry: options.some((option) => RETRY_OPTION.test(option)),
    isUnfinished: true,
    runner: begin.source,
  };
  for (const line of lines) {
    const record = laterRecord.safeParse(parseJson(line)).data;
    if (!record) throw new Error('a record is malformed');
    if (record.type === 'end') run.isUnfinished = false;
    const test = record.type === 'end' ? undefined : resultOf(record, begin.source, places);
    if (test) run.tests.push(test);
  }
  return run;
}
