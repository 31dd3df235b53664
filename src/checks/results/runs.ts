// Merges what several runs of test runners found into one result for each test.
import type { TestReport, TestResult } from './types.ts';

/** One start of one runner, or one report file. */
export interface RunnerRun {
  tests: TestResult[];
  /** Equal for runs that were started in the same way, so that the later one is a retry. Absent if that is unknown. */
  configuration?: string;
  /** The runner was told to repeat what failed before, as by `pytest --lf`. */
  isRetry?: boolean;
  isUnfinished?: boolean;
  /** In milliseconds since 1970, if known. */
  startedAt?: number;
}

/** What one kind of source gave. */
export interface Findings {
  runs: RunnerRun[];
  unreadable: TestReport['unreadable'];
}

export const MAX_MESSAGE_CHARS = 300;

export const loadFailure = (group: string, source: string, details: Partial<TestResult> = {}): TestResult => ({
  id: group,
  group,
  status: 'failed',
  kind: 'load',
  source,
  ...details,
});

/** Gives the second test of a name the id `name #2`. A group fails to load only once. */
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

interface Attempt {
  test: TestResult;
  run: RunnerRun;
}

const repeats = (later: RunnerRun, earlier: RunnerRun): boolean =>
  later.isRetry === true || (later.configuration !== undefined && later.configuration === earlier.configuration);

/** A failure stands unless a retry passed. So a test that fails under one configuration and passes under another has failed. */
function outcomeOf(attempts: Attempt[]): TestResult | undefined {
  const failures = attempts.filter(({ test }) => test.status === 'failed');
  const passes = attempts.filter(({ test }) => test.status === 'passed');
  const standing = failures.find((failure) => {
    const later = attempts.slice(attempts.indexOf(failure) + 1);
    return !later.some(({ test, run }) => test.status === 'passed' && repeats(run, failure.run));
  });
  if (standing) return standing.test;
  const [first] = passes.length ? passes : attempts;
  const isFlaky = failures.length > 0 || passes.some(({ test }) => test.isFlaky);
  return first && (isFlaky ? { ...first.test, isFlaky } : first.test);
}

/** `runs` must be in the order in which they began. */
export function mergeRuns(runs: RunnerRun[]): TestResult[] {
  const attemptsById = new Map<string, Attempt[]>();
  for (const run of runs) {
    for (const test of withUniqueIds(run.tests)) {
      const attempts = attemptsById.get(test.id) ?? [];
      attempts.push({ test, run });
      attemptsById.set(test.id, attempts);
    }
  }
  return [...attemptsById.values()].flatMap((attempts) => outcomeOf(attempts) ?? []);
}
