// Reads the files that the probes left in the scratch folder.
import { lstat, readdir } from 'node:fs/promises';
import { basename, dirname, extname, join } from 'node:path';
import { messageOf } from '../../util/errors.ts';
import { grouped } from '../../util/text.ts';
import { CARGO, cargoReader } from './cargo.ts';
import { forEachLine, isReallyInside } from './files.ts';
import { readGoLog } from './go.ts';
import type { Places } from './places.ts';
import { readRecords } from './records.ts';
import { type Findings, joinFindings } from './runs.ts';
import { RESULTS_FOLDER, type Scratch } from './scratch.ts';

const MAX_RESULT_FILES = 20_000;

const runnerOf = (path: string): string => basename(path).split('@')[0] ?? '';

async function readResultFile(path: string, places: Places): Promise<Findings> {
  if (extname(path) !== '.cargo-log') {
    const run = await (extname(path) === '.go-log' ? readGoLog(path, places) : readRecords(path, places));
    return { runs: [run], unreadable: [] };
  }
  const cargo = cargoReader();
  await forEachLine(path, cargo.read);
  return joinFindings([cargo.finish(), { runs: [{ runner: CARGO, tests: [] }], unreadable: [] }]);
}

/** The runs come in the order in which they ended. */
export async function readProbeResults(scratch: Scratch, places: Places): Promise<Findings> {
  if (!(await isReallyInside(dirname(scratch.real), join(basename(scratch.real), RESULTS_FOLDER)))) {
    throw new Error('the command removed or replaced the folder that they are written to');
  }
  const folder = join(scratch.real, RESULTS_FOLDER);
  const paths = (await readdir(folder)).map((name) => join(folder, name));
  if (paths.length > MAX_RESULT_FILES) throw new Error(`they are in more than ${grouped(MAX_RESULT_FILES)} files`);
  const files = await Promise.all(paths.map(async (path) => ({ path, time: (await lstat(path)).mtimeMs })));
  const found: Findings[] = [];
  for (const { path } of files.sort((a, b) => a.time - b.time)) {
    const unreadable = (error: unknown) => [{ source: runnerOf(path), why: messageOf(error) }];
    found.push(await readResultFile(path, places).catch((error) => ({ runs: [], unreadable: unreadable(error) })));
  }
  return joinFindings(found);
}
