// Learns the result of each test that a check's command runs, without changing the command.
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { messageOf } from '../../core/errors.ts';
import { textOf } from './files.ts';
import { installProbes } from './prelude.ts';
import { readRecords } from './records.ts';
import { type Findings, mergeRuns } from './runs.ts';
import { RESULTS_FOLDER, type Scratch, START_FILE } from './scratch.ts';
import type { TestReport } from './types.ts';

export interface TestWatch {
  /** Shell lines, ending in a newline, that bash runs just before the user's command, in the same shell. */
  prelude: string;
  /** For after the command has ended. Never throws. Removes the scratch folder. */
  collect(run: { outputPath: string }): Promise<TestReport>;
}

export interface TestWatchOptions {
  /** The user's command, unchanged. */
  command: string;
  /** The folder that the command runs in, as the command sees it. Ids and files are relative to it. */
  root: string;
  /** Where files that the command writes under `root` are on this machine: `root`, a copy, or an overlay's upper folder. */
  writtenTo: string;
  /** An existing, writable temp folder: as the command sees it, and on this machine. */
  tmp: { seen: string; real: string };
}

async function readReport(options: TestWatchOptions, scratch: Scratch): Promise<TestReport> {
  const physicalRoot = (await textOf(join(scratch.real, START_FILE))).replace(/\n$/, '');
  const places = { roots: [options.root, physicalRoot], tmp: options.tmp.seen };
  const { runs, unreadable }: Findings = { runs: [], unreadable: [] };
  for (const name of await readdir(join(scratch.real, RESULTS_FOLDER))) {
    try {
      runs.push(await readRecords(join(scratch.real, RESULTS_FOLDER, name), places));
    } catch (error) {
      unreadable.push({ source: "a test runner's results", why: messageOf(error) });
    }
  }
  runs.sort((a, b) => (a.startedAt ?? 0) - (b.startedAt ?? 0));
  return { tests: mergeRuns(runs), isUnfinished: runs.some((run) => run.isUnfinished), unreadable };
}

export async function watchTests(options: TestWatchOptions): Promise<TestWatch> {
  // The dot keeps it from a script's `rm -rf "$TMPDIR"/*`, after which no Node process could start.
  const real = await mkdtemp(join(options.tmp.real, '.longrein-tests-'));
  const scratch = { real, seen: join(options.tmp.seen, basename(real)) };
  return {
    prelude: await installProbes(scratch),
    async collect() {
      try {
        return await readReport(options, scratch);
      } catch (error) {
        return { tests: [], isUnfinished: false, unreadable: [{ source: 'the test results', why: messageOf(error) }] };
      } finally {
        await rm(real, { recursive: true, force: true }).catch(() => {});
      }
    },
  };
}
