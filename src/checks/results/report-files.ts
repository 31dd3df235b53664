// Finds the JUnit XML reports that a check's command has written, and reads them.
import { lstat, readdir } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { messageOf } from '../../util/errors.ts';
import { pathLikeWords } from './command-hints.ts';
import { isJunitReport, JUNIT_SOURCE, readJunitReport } from './formats/junit.ts';
import type { SourceResults } from './runner-runs.ts';
import type { TestWatchOptions } from './scratch.ts';
import { type CheckPaths, pathWithin } from './stable-paths.ts';
import { isReallyInside } from './untrusted-files.ts';

const MAX_DIRS = 20_000;
/** Directories that are not searched: dependencies, compiler output, and the build's copies of test data. */
const SKIPPED_DIRS =
  /(^|\/)(\.git|node_modules|site-packages|__pycache__|\.gradle|(test-)?classes|build\/resources|target\/(debug|release))$/;

interface XmlFile {
  path: string;
  /** The path relative to the directory that was searched. */
  name: string;
}

/** Searches breadth first, so the files nearest to `base` come first. It follows no link. */
async function findXmlFiles(base: string, start = ''): Promise<XmlFile[]> {
  const files: XmlFile[] = [];
  const folders = [start];
  for (const folder of folders) {
    for (const entry of await readdir(join(base, folder), { withFileTypes: true }).catch(() => [])) {
      const name = join(folder, entry.name);
      if (entry.isFile() && /\.xml$/i.test(name)) files.push({ path: join(base, name), name });
      if (entry.isDirectory() && folders.length < MAX_DIRS && !SKIPPED_DIRS.test(name)) folders.push(name);
    }
  }
  return files;
}

/** Tests write XML files of their own to the temp directory, so a file there counts only if the command names it. */
async function findXmlFilesInTmp({ command, tmp }: TestWatchOptions): Promise<XmlFile[]> {
  const files: XmlFile[] = [];
  for (const word of pathLikeWords(command)) {
    const path = word.replace(/^\$(TMPDIR|\{TMPDIR(:-.*?)?\})/, () => tmp.seen);
    const name = isAbsolute(path) ? pathWithin(tmp.seen, path) : undefined;
    if (!name || !(await isReallyInside(tmp.real, name))) continue;
    if (/\.xml$/i.test(name)) files.push({ path: join(tmp.real, name), name });
    else files.push(...(await findXmlFiles(tmp.real, name)));
  }
  return files;
}

/**
 * A Gradle build may start below the root, so each of `folders` is matched to the nearest directory whose path ends
 * with it.
 */
function filesInFolders(files: XmlFile[], folders: string[]): XmlFile[] {
  const folderOf = ({ name }: XmlFile) => join('/', name, '..');
  const nearest = new Set(folders.map((folder) => files.map(folderOf).find((found) => found.endsWith(`/${folder}`))));
  return files.filter((file) => nearest.has(folderOf(file)));
}

interface ReportSearch {
  /** A file that was last written before this time is left over from an earlier run. */
  startTime: number;
  /** Directories whose earlier reports are still valid, because Gradle said that their task is up to date. */
  upToDateFolders: string[];
}

async function findCandidateReports(
  options: TestWatchOptions,
  { startTime, upToDateFolders }: ReportSearch,
): Promise<XmlFile[]> {
  const fresh: (XmlFile & { time: number })[] = [];
  for (const file of [...(await findXmlFiles(options.writtenTo)), ...(await findXmlFilesInTmp(options))]) {
    const stats = await lstat(file.path).catch(() => undefined);
    // The modification time alone is not trusted, since it can be set to the future.
    const time = stats ? Math.min(stats.mtimeMs, stats.ctimeMs) : 0;
    if (time >= startTime) fresh.push({ ...file, time });
  }
  const upToDate = upToDateFolders.length ? filesInFolders(await findXmlFiles(options.root), upToDateFolders) : [];
  const all = [...upToDate, ...fresh.sort((a, b) => a.time - b.time)];
  return [...new Map(all.map((file) => [file.name, file])).values()];
}

/** Returns one run for each report, in the order in which the reports were written. */
export async function readReportFiles(
  options: TestWatchOptions,
  search: ReportSearch,
  checkPaths: CheckPaths,
): Promise<SourceResults> {
  const found: SourceResults = { runs: [], unreadable: [] };
  for (const { path, name } of await findCandidateReports(options, search)) {
    const isNamedLikeReport = /(^|\/)(TEST-|junit)[^/]*$/.test(name);
    try {
      if (await isJunitReport(path)) found.runs.push({ tests: await readJunitReport(path, checkPaths) });
      else if (isNamedLikeReport && (await lstat(path)).size === 0) throw new Error('it is empty');
    } catch (error) {
      found.unreadable.push({ source: JUNIT_SOURCE, why: `${name}: ${messageOf(error)}` });
    }
  }
  return found;
}
