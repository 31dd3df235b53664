// Gathers the results of one check from the probes, the output and the JUnit reports, and counts each test once.
import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf, messageOf } from '../../util/errors.ts';
import { isOneRunner, retriesOnFailure, runsNoTests } from './command-hints.ts';
import { type OutputResults, readOutput } from './command-output.ts';
import { createDuplicateDetector } from './duplicates.ts';
import { NODE_TAP_SOURCE } from './formats/tap.ts';
import { readProbeResults } from './probe-results.ts';
import { readReportFiles } from './report-files.ts';
import { joinResults, mergeRuns, type RunnerRun, type SourceResults } from './runner-runs.ts';
import { type ScratchDir, START_FILE, type TestWatchOptions } from './scratch.ts';
import type { TestReport } from './types.ts';
import { readUntrustedText } from './untrusted-files.ts';

const NO_RESULTS: SourceResults = { runs: [], unreadable: [] };
const NO_OUTPUT: OutputResults = { runners: NO_RESULTS, tap: NO_RESULTS, upToDateFolders: [] };

const failedToRead = (source: string, error: unknown): SourceResults => ({
  runs: [],
  unreadable: [{ source, why: messageOf(error) }],
});

const testsOf = (runs: RunnerRun[]) => runs.flatMap(({ tests }) => tests);

/** Returns undefined if the prelude never ran, or if the command emptied the temp directory. */
async function readStart(scratch: ScratchDir): Promise<{ time: number; physicalRoot: string } | undefined> {
  const path = join(scratch.real, START_FILE);
  try {
    return { time: (await lstat(path)).mtimeMs, physicalRoot: (await readUntrustedText(path)).replace(/\n$/, '') };
  } catch {
    return undefined;
  }
}

/**
 * The TAP streams whose tests are not counted yet. TAP names no file, so the streams of several scripts are joined into
 * one run, in which equal names get numbers. Retries stay separate runs.
 */
function uncountedTapRuns(streams: RunnerRun[], counted: RunnerRun[], isRetry: boolean): RunnerRun[] {
  const hasNodeProbe = counted.some(({ runner }) => runner === 'node --test');
  const isRepeat = createDuplicateDetector(streams.length ? testsOf(counted) : []);
  const isFromNode = ({ tests }: RunnerRun) => tests.length === 0 || tests[0]?.source === NODE_TAP_SOURCE;
  const fresh = streams.filter((stream) => !(hasNodeProbe && isFromNode(stream)) && !isRepeat(stream));
  return isRetry ? fresh : [{ tests: testsOf(fresh), isUnfinished: fresh.some((run) => run.isUnfinished) }];
}

export async function collectReport(
  options: TestWatchOptions,
  scratch: ScratchDir,
  outputPath: string,
): Promise<TestReport> {
  const { command, root, tmp } = options;
  const start = await readStart(scratch);
  const checkPaths = { roots: start ? [root, start.physicalRoot] : [root], tmp: tmp.seen };
  const probed = await readProbeResults(scratch, checkPaths).catch((error) =>
    failedToRead("the test runners' results", error),
  );
  const runners = new Set(probed.runs.flatMap(({ runner }) => runner ?? []));

  const isRetry = retriesOnFailure(command);
  const toReport = ({ runs, unreadable }: SourceResults): TestReport => ({
    tests: mergeRuns(runs.map((run) => (run.configuration === undefined ? { ...run, isRetry } : run))),
    isUnfinished: runs.some((run) => run.isUnfinished),
    unreadable,
  });
  if (runners.size && isOneRunner(command)) return toReport(probed);

  const output = await readOutput(outputPath, runners).catch((error) => {
    // A command that prints nothing has no output file.
    if (codeOf(error) === 'ENOENT') return NO_OUTPUT;
    return { ...NO_OUTPUT, runners: failedToRead("the command's output", error) };
  });
  const direct = joinResults([probed, output.runners]);
  let reports = NO_RESULTS;
  if (start && !runsNoTests(command)) {
    const search = { startTime: start.time, upToDateFolders: output.upToDateFolders };
    reports = await readReportFiles(options, search, checkPaths);
  }
  const isRepeat = createDuplicateDetector(reports.runs.length ? testsOf(direct.runs) : []);
  const runs = [...direct.runs, ...reports.runs.filter((run) => !isRepeat(run))];
  return toReport({
    runs: [...runs, ...uncountedTapRuns(output.tap.runs, runs, isRetry)],
    unreadable: [...direct.unreadable, ...reports.unreadable],
  });
}
