// Reads the result files that the probes left in the scratch directory.
import { lstat, readdir } from 'node:fs/promises';
import { basename, dirname, extname, join } from 'node:path';
import { messageOf } from '../../util/errors.ts';
import { formatNumber } from '../../util/text.ts';
import { CARGO_SOURCE, createCargoReader } from './formats/cargo.ts';
import { readGoLog } from './formats/go.ts';
import { readProbeRecords } from './formats/probe-records.ts';
import { joinResults, type SourceResults } from './runner-runs.ts';
import { RESULTS_DIR, type ScratchDir } from './scratch.ts';
import type { CheckPaths } from './stable-paths.ts';
import { forEachLine, isReallyInside } from './untrusted-files.ts';

const MAX_RESULT_FILES = 20_000;

const runnerOf = (path: string): string => basename(path).split('@')[0] ?? '';

async function readResultFile(path: string, checkPaths: CheckPaths): Promise<SourceResults> {
  const extension = extname(path);
  if (extension === '.cargo-log') {
    const cargo = createCargoReader();
    await forEachLine(path, cargo.read);
    // The empty run records that the probe saw cargo, so that its tests are not read again from the command's output.
    return joinResults([cargo.finish(), { runs: [{ runner: CARGO_SOURCE, tests: [] }], unreadable: [] }]);
  }
  const run = extension === '.go-log' ? await readGoLog(path, checkPaths) : await readProbeRecords(path, checkPaths);
  return { runs: [run], unreadable: [] };
}

/** Returns the runs in the order in which they ended. */
export async function readProbeResults(scratch: ScratchDir, checkPaths: CheckPaths): Promise<SourceResults> {
  if (!(await isReallyInside(dirname(scratch.real), join(basename(scratch.real), RESULTS_DIR)))) {
    throw new Error('the command removed or replaced the folder that they are written to');
  }
  const folder = join(scratch.real, RESULTS_DIR);
  const paths = (await readdir(folder)).map((name) => join(folder, name));
  if (paths.length > MAX_RESULT_FILES) throw new Error(`they are in more than ${formatNumber(MAX_RESULT_FILES)} files`);
  const files = await Promise.all(paths.map(async (path) => ({ path, time: (await lstat(path)).mtimeMs })));
  const found: SourceResults[] = [];
  for (const { path } of files.sort((a, b) => a.time - b.time)) {
    try {
      found.push(await readResultFile(path, checkPaths));
    } catch (error) {
      found.push({ runs: [], unreadable: [{ source: runnerOf(path), why: messageOf(error) }] });
    }
  }
  return joinResults(found);
}
