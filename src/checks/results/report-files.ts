// Finds the JUnit XML reports that a check's command has written, and reads them.
import { lstat, readdir } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { messageOf } from '../../util/errors.ts';
import { wordsOf } from './command.ts';
import { isReallyInside } from './files.ts';
import { isJunitReport, JUNIT, readJunitReport } from './junit.ts';
import { type Places, pathWithin } from './places.ts';
import type { Findings } from './runs.ts';
import type { TestWatchOptions } from './scratch.ts';

const MAX_FOLDERS = 20_000;
/** Dependencies and compiler output, and the folders into which builds copy the data files of tests. */
const HOLDS_NO_REPORTS =
  /(^|\/)(\.git|node_modules|site-packages|__pycache__|\.gradle|(test-)?classes|build\/resources|target\/(debug|release))$/;

interface XmlFile {
  path: string;
  /** Its path from the folder that was searched. */
  name: string;
}

/** Those nearest to `base` come first. No link is followed. */
async function xmlFilesIn(base: string, start = ''): Promise<XmlFile[]> {
  const files: XmlFile[] = [];
  const folders = [start];
  for (const folder of folders) {
    for (const entry of await readdir(join(base, folder), { withFileTypes: true }).catch(() => [])) {
      const name = join(folder, entry.name);
      if (entry.isFile() && /\.xml$/i.test(name)) files.push({ path: join(base, name), name });
      if (entry.isDirectory() && folders.length < MAX_FOLDERS && !HOLDS_NO_REPORTS.test(name)) folders.push(name);
    }
  }
  return files;
}

/** In the temp folder, tests write files of their own. So only what the command names there can be a report. */
async function namedInTmp({ command, tmp }: TestWatchOptions): Promise<XmlFile[]> {
  const files: XmlFile[] = [];
  for (const word of wordsOf(command)) {
    const path = word.replace(/^\$(TMPDIR|\{TMPDIR(:-.*?)?\})/, () => tmp.seen);
    const name = isAbsolute(path) && pathWithin(tmp.seen, path);
    if (!name || !(await isReallyInside(tmp.real, name))) continue;
    files.push(...(/\.xml$/i.test(name) ? [{ path: join(tmp.real, name), name }] : await xmlFilesIn(tmp.real, name)));
  }
  return files;
}

/** Gradle's build may start below the root, so a folder that it names is the nearest one whose path ends in that way. */
function filesInFolders(files: XmlFile[], folders: string[]): XmlFile[] {
  const folderOf = ({ name }: XmlFile) => join('/', name, '..');
  const nearest = new Set(folders.map((folder) => files.map(folderOf).find((found) => found.endsWith(`/${folder}`))));
  return files.filter((file) => nearest.has(folderOf(file)));
}

interface ReportSearch {
  /** A file that was last written before this time is left over from an earlier run. */
  startTime: number;
  /** Folders whose earlier reports still hold, as Gradle says of a task that is up to date. */
  upToDateFolders: string[];
}

async function candidates(options: TestWatchOptions, { startTime, upToDateFolders }: ReportSearch): Promise<XmlFile[]> {
  const fresh: (XmlFile & { time: number })[] = [];
  for (const file of [...(await xmlFilesIn(options.writtenTo)), ...(await namedInTmp(options))]) {
    const stats = await lstat(file.path).catch(() => undefined);
    // The time of modification alone may lie in the future.
    const time = stats ? Math.min(stats.mtimeMs, stats.ctimeMs) : 0;
    if (time >= startTime) fresh.push({ ...file, time });
  }
  const kept = upToDateFolders.length ? filesInFolders(await xmlFilesIn(options.root), upToDateFolders) : [];
  const all = [...kept, ...fresh.sort((a, b) => a.time - b.time)];
  return [...new Map(all.map((file) => [file.name, file])).values()];
}

/** One run for each report, in the order in which they were written. */
export async function readReportFiles(
  options: TestWatchOptions,
  search: ReportSearch,
  places: Places,
): Promise<Findings> {
  const found: Findings = { runs: [], unreadable: [] };
  for (const { path, name } of await candidates(options, search)) {
    const isNamedLikeReport = /(^|\/)(TEST-|junit)[^/]*$/.test(name);
    try {
      if (await isJunitReport(path)) found.runs.push({ tests: await readJunitReport(path, places) });
      else if (isNamedLikeReport && (await lstat(path)).size === 0) throw new Error('it is empty');
    } catch (error) {
      found.unreadable.push({ source: JUNIT, why: `${name}: ${messageOf(error)}` });
    }
  }
  return found;
}
