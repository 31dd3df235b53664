// What one run of a test runner found, and how several such runs merge into one result for each test.
import { stripVTControlCharacters } from 'node:util';
import { oneLine } from '../../util/text.ts';
import type { TestReport, TestResult } from './types.ts';

/** One start of one runner, or one report file. */
export interface RunnerRun {
  tests: TestResult[];
  /** The runner's name. Only a probe sets it, and does so even if the runner ran no test. */
  runner?: string;
  /** Equal for runs that were started in the same way, so that the later one is a retry. Absent if that is unknown. */
  configuration?: string;
  /** The runner was told to repeat what failed before, as by `pytest --lf`. */
  isRetry?: boolean;
  isUnfinished?: boolean;
}

/** The results from one kind of source, such as the probes, the command's output or the JUnit reports. */
export interface SourceResults {
  runs: RunnerRun[];
  unreadable: TestReport['unreadable'];
}

/** Picks one runner's results out of a log, line by line. */
export interface TestOutputReader {
  read(line: string): void;
  finish(): SourceResults;
}

export const joinResults = (all: SourceResults[]): SourceResults => ({
  runs: all.flatMap(({ runs }) => runs),
  unreadable: all.flatMap(({ unreadable }) => unreadable),
});

const MAX_MESSAGE_CHARS = 300;

/** Builds a result's `message` field, to be spread into the result: one line, without the stack trace. */
export function failureMessageField(text: string | null | undefined): Pick<TestResult, 'message'> {
  const start = stripVTControlCharacters((text ?? '').slice(0, MAX_MESSAGE_CHARS * 8));
  const message = oneLine(start.replace(/\n[ \t]+at .*/s, ''), MAX_MESSAGE_CHARS);
  return message ? { message } : {};
}

export const loadFailure = (group: string, source: string, details: Partial<TestResult> = {}): TestResult => ({
  id: group,
  group,
  status: 'failed',
  kind: 'load',
  source,
  ...details,
});

export const compileFailure = (group: string, source: string, reason: string | undefined): TestResult =>
  loadFailure(group, source, { mayHaveNoTests: true, ...failureMessageField(reason) });

/** Gives the second test with the same name the id `name #2`. Only a group's first load failure is kept. */
function withUniqueIds(tests: TestResult[]): TestResult[] {
  const byId = new Map<string, TestResult>();
  const lastNumbers = new Map<string, number>();
  for (const test of tests) {
    if (test.kind === 'load' && byId.has(test.id)) continue;
    let id = test.id;
    let number = lastNumbers.get(id) ?? 1;
    while (byId.has(id)) id = `${test.id} #${++number}`;
    lastNumbers.set(test.id, number);
    byId.set(id, { ...test, id });
  }
  return [...byId.values()];
}

interface TestAttempt {
  test: TestResult;
  run: RunnerRun;
}

const isRetryOf = (later: RunnerRun, earlier: RunnerRun): boolean =>
  later.isRetry === true || (later.configuration !== undefined && later.configuration === earlier.configuration);

/**
 * A failure stands unless a retry passed. So a test that fails under one configuration and passes under another has
 * failed.
 */
function mergeAttempts(attempts: TestAttempt[]): TestResult | undefined {
  let failures: TestAttempt[] = [];
  for (const attempt of attempts) {
    if (attempt.test.status === 'failed') failures.push(attempt);
    if (attempt.test.status === 'passed') failures = failures.filter(({ run }) => !isRetryOf(attempt.run, run));
  }
  if (failures[0]) return failures[0].test;
  const tests = attempts.map(({ test }) => test);
  const passed = tests.find(({ status }) => status === 'passed');
  const isFlaky = tests.some((test) => test.isFlaky || test.status === 'failed');
  if (!passed) return tests[0];
  return isFlaky ? { ...passed, isFlaky } : passed;
}

/** `runs` must be in the order in which they ran. */
export function mergeRuns(runs: RunnerRun[]): TestResult[] {
  const attemptsById = new Map<string, TestAttempt[]>();
  for (const run of runs) {
    for (const test of withUniqueIds(run.tests)) {
      const attempts = attemptsById.get(test.id) ?? [];
      attempts.push({ test, run });
      attemptsById.set(test.id, attempts);
    }
  }
  return [...attemptsById.values()].flatMap((attempts) => mergeAttempts(attempts) ?? []);
}
