// Collects the result of each test that a check's command runs, without changing the command. A probe is a small script
// that a test runner loads through an environment variable, and that records each result in a scratch directory.
// Runners without a probe are read from their output or their JUnit XML reports.
import { mkdtemp, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { messageOf } from '../../util/errors.ts';
import { collectReport } from './collect.ts';
import { installProbes } from './prelude.ts';
import type { TestWatchOptions } from './scratch.ts';
import type { TestReport } from './types.ts';

export interface TestWatch {
  /** Shell lines, ending in a newline, that bash runs just before the user's command, in the same shell. */
  prelude: string;
  /** Call this once the command has ended. It removes the scratch directory, and never throws. */
  collect(run: { outputPath: string }): Promise<TestReport>;
}

export async function watchTests(options: TestWatchOptions): Promise<TestWatch> {
  // The leading dot protects the directory from a script's `rm -rf "$TMPDIR"/*`. Without its probe, Node could not
  // start.
  const real = await mkdtemp(join(options.tmp.real, '.longrein-tests-'));
  const scratch = { real, seen: join(options.tmp.seen, basename(real)) };
  return {
    prelude: await installProbes(options.command, scratch),
    async collect({ outputPath }) {
      try {
        return await collectReport(options, scratch, outputPath);
      } catch (error) {
        return { tests: [], isUnfinished: false, unreadable: [{ source: 'the test results', why: messageOf(error) }] };
      } finally {
        await rm(real, { recursive: true, force: true }).catch(() => {});
      }
    },
  };
}
