// Gathers the results of one check from the probes, the output and the JUnit reports, and counts each test once.
import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf, messageOf } from '../../util/errors.ts';
import { isOneRunner, retriesOnFailure, runsNoTests } from './command.ts';
import { repeatsAnyOf } from './duplicates.ts';
import { textOf } from './files.ts';
import { type OutputFindings, readOutput } from './output.ts';
import { readProbeResults } from './probe-results.ts';
import { readReportFiles } from './report-files.ts';
import { type Findings, joinFindings, mergeRuns, type RunnerRun } from './runs.ts';
import { type Scratch, START_FILE, type TestWatchOptions } from './scratch.ts';
import { NODE_TAP } from './tap.ts';
import type { TestReport } from './types.ts';

const NOTHING: Findings = { runs: [], unreadable: [] };
const NO_OUTPUT: OutputFindings = { runners: NOTHING, tap: NOTHING, upToDateFolders: [] };

const failedToRead = (source: string, error: unknown): Findings => ({
  runs: [],
  unreadable: [{ source, why: messageOf(error) }],
});

const testsOf = (runs: RunnerRun[]) => runs.flatMap(({ tests }) => tests);

/** Nothing if the prelude never ran, or if the command emptied the temp folder. */
async function readStart(scratch: Scratch): Promise<{ time: number; physicalRoot: string } | undefined> {
  const path = join(scratch.real, START_FILE);
  try {
    return { time: (await lstat(path)).mtimeMs, physicalRoot: (await textOf(path)).replace(/\n$/, '') };
  } catch {
    return undefined;
  }
}

/** Streams of TAP name no file, so those of several scripts are numbered as one list, unless they are retries. */
function tapRuns(streams: RunnerRun[], counted: RunnerRun[], isRetry: boolean): RunnerRun[] {
  const hasNodeProbe = counted.some(({ runner }) => runner === 'node --test');
  const isRepeat = repeatsAnyOf(streams.length ? testsOf(counted) : []);
  const isFromNode = ({ tests }: RunnerRun) => tests.length === 0 || tests[0]?.source === NODE_TAP;
  const fresh = streams.filter((stream) => !(hasNodeProbe && isFromNode(stream)) && !isRepeat(stream));
  return isRetry ? fresh : [{ tests: testsOf(fresh), isUnfinished: fresh.some((run) => run.isUnfinished) }];
}

export async function collectReport(
  options: TestWatchOptions,
  scratch: Scratch,
  outputPath: string,
): Promise<TestReport> {
  const { command, root, tmp } = options;
  const start = await readStart(scratch);
  const places = { roots: start ? [root, start.physicalRoot] : [root], tmp: tmp.seen };
  const probed = await readProbeResults(scratch, places).catch((error) =>
    failedToRead("the test runners' results", error),
  );
  const runners = new Set(probed.runs.flatMap(({ runner }) => runner ?? []));

  const isRetry = retriesOnFailure(command);
  const toReport = ({ runs, unreadable }: Findings): TestReport => ({
    tests: mergeRuns(runs.map((run) => (run.configuration === undefined ? { ...run, isRetry } : run))),
    isUnfinished: runs.some((run) => run.isUnfinished),
    unreadable,
  });
  if (runners.size && isOneRunner(command)) return toReport(probed);

  const output = await readOutput(outputPath, runners).catch((error) => ({
    ...NO_OUTPUT,
    // A command that prints nothing has no file of output.
    ...(codeOf(error) !== 'ENOENT' && { runners: failedToRead("the command's output", error) }),
  }));
  const direct = joinFindings([probed, output.runners]);
  const search = start && { startTime: start.time, upToDateFolders: output.upToDateFolders };
  const reports = search && !runsNoTests(command) ? await readReportFiles(options, search, places) : NOTHING;
  const isRepeat = repeatsAnyOf(reports.runs.length ? testsOf(direct.runs) : []);
  const runs = [...direct.runs, ...reports.runs.filter((run) => !isRepeat(run))];
  return toReport({
    runs: [...runs, ...tapRuns(output.tap.runs, runs, isRetry)],
    unreadable: [...direct.unreadable, ...reports.unreadable],
  });
}
