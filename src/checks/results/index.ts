// Learns the result of each test that a check's command runs, without changing the command.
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
  /** For after the command has ended. Never throws. Removes the scratch folder. */
  collect(run: { outputPath: string }): Promise<TestReport>;
}

export async function watchTests(options: TestWatchOptions): Promise<TestWatch> {
  // The dot keeps it from a script's `rm -rf "$TMPDIR"/*`, after which no Node process could start.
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
