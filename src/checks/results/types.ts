// The result of each test after one run of a check. Reports are stored as JSON, so the field names must not change.

export interface TestResult {
  /** A readable name, such as `tests/test_calc.py::test_add`. It is unique in a report, and the same in every run. */
  id: string;
  /** The unit that the test is loaded or compiled with: its file, Go package, Cargo target or class. */
  group: string;
  /** The file that defines the test, relative to the workspace's root. Absent if the runner does not report it. */
  file?: string;
  /** An expected failure counts as skipped. */
  status: 'passed' | 'failed' | 'skipped';
  /**
   * A `load` result is not a test. It stands for a whole group that failed to import or compile, and its id is the
   * group.
   */
  kind?: 'doctest' | 'load';
  /** Only for a `load` result: the group may be plain code or set-up, which reports no test once it loads. */
  mayHaveNoTests?: boolean;
  /** One line on why the test failed. */
  message?: string;
  /** The test failed and then passed within this run, for example because the runner retried it. */
  isFlaky?: boolean;
  /** The runner or format that the result was read from. */
  source: string;
}

export interface TestReport {
  /** Empty if no tests could be counted. */
  tests: TestResult[];
  /**
   * A runner began, and its process ended before the runner had finished, as after `exit(0)` in the code under test.
   */
  isUnfinished: boolean;
  /** Reports that were cut off, malformed or too large. None of their tests is in `tests`. */
  unreadable: { source: string; why: string }[];
}
