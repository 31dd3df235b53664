// What is known of each test after one run of a check.

export interface TestResult {
  /** What a person would call it, such as `tests/test_calc.py::test_add`. Unique in a report, and the same in every run. */
  id: string;
  /** What it is loaded or compiled with: its file, Go package, Cargo target or class. */
  group: string;
  /** The file that defines it, from the workspace's root, if the runner says. */
  file?: string;
  /** An expected failure counts as skipped. */
  status: 'passed' | 'failed' | 'skipped';
  /** A `load` result is no test. It stands for a whole group that failed to import or compile, and its id is the group. */
  kind?: 'doctest' | 'load';
  /** Of a `load` result: the group may be plain code or set-up, which has no test to show once it loads. */
  mayHaveNoTests?: boolean;
  /** One line on why it failed. */
  message?: string;
  /** It failed and then passed within this run, as under a runner's retries. */
  isFlaky?: boolean;
  /** Which runner or format it was read from. */
  source: string;
}

export interface TestReport {
  /** Empty if no tests could be counted. */
  tests: TestResult[];
  /** A runner began, and its process ended before the runner had finished, as after `exit(0)` in the code under test. */
  isUnfinished: boolean;
  /** Reports that were cut off, malformed or too large. None of their tests is in `tests`. */
  unreadable: { source: string; why: string }[];
}
