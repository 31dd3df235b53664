// What the steps of judging are given.
import type { Host } from '../../core/host.ts';
import type { ChangeSurvey } from '../changes/survey.ts';
import type { CheckOutcome } from '../compare-runs.ts';
import type { FileReplacements } from '../replace-files.ts';
import type { CheckOptions, CleanRoomError } from '../run-check.ts';

export interface JudgingOptions {
  host: Host;
  check: CheckOptions;
  /** The check's outcome on the starting files. */
  baseline: CheckOutcome;
  /** The check's outcome on the final files. */
  final: CheckOutcome;
  /** The ids of the tests that have both failed and passed on the same files. */
  flaky: readonly string[];
  /** Whether the user has exempted the file from review. */
  isExempt(path: string): boolean;
}

export interface JudgingContext extends JudgingOptions {
  survey: ChangeSurvey;
  /** The project had no tests and has some now, so setting up the test runner was part of the work. */
  isFirstSetUp: boolean;
  /** Runs the check with `files` replaced. `label` is shown to the user while it runs. */
  runCheckWith(files: FileReplacements, label: string): Promise<CheckOutcome | CleanRoomError>;
}
