// Reads the records that the Python and Node probes write: one file of JSON lines for each run of a runner.
import * as z from 'zod';
import { parseJson } from '../../../util/json.ts';
import { failureMessageField, loadFailure, type RunnerRun } from '../runner-runs.ts';
import { type CheckPaths, stablePath, withoutRoot } from '../stable-paths.ts';
import type { TestResult } from '../types.ts';
import { readUntrustedText } from '../untrusted-files.ts';

const beginRecord = z.object({
  type: z.literal('begin'),
  source: z.string().max(40),
  arguments: z.array(z.string()),
  /** A checksum of the interpreter's path, the working directory and the environment variables. */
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

function toTestResult(record: ResultRecord, source: string, checkPaths: CheckPaths): TestResult | undefined {
  const file = stablePath(record.file, checkPaths);
  if (file === undefined) return undefined;
  const reason = failureMessageField(withoutRoot(record.message ?? '', checkPaths));
  if (record.type === 'load') {
    // Python's runners also import conftest.py, packages, and modules that may have doctests.
    const mayHaveNoTests = file.endsWith('.py') && !/(^|\/)test[^/]*$|_test\.py$/.test(file);
    const failure = loadFailure(file, source, { file, ...reason });
    if (mayHaveNoTests) failure.mayHaveNoTests = true;
    return failure;
  }
  const { name, status, kind, isFlaky } = record;
  const separator = source === 'pytest' || source === 'unittest' ? '::' : ' > ';
  const id = name ? file + separator + withoutRoot(name, checkPaths) : file;
  const result: TestResult = { id, group: file, file, status, source };
  if (kind) result.kind = kind;
  if (status === 'failed') Object.assign(result, reason);
  if (status === 'passed' && isFlaky) result.isFlaky = true;
  return result;
}

/** Throws if the file is not as a probe writes it. */
export async function readProbeRecords(path: string, checkPaths: CheckPaths): Promise<RunnerRun> {
  // What follows the last line break is a record that the end of the process cut off.
  const [first = '', ...lines] = (await readUntrustedText(path)).split('\n').slice(0, -1);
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
    const test = record.type === 'end' ? undefined : toTestResult(record, begin.source, checkPaths);
    if (test) run.tests.push(test);
  }
  return run;
}
