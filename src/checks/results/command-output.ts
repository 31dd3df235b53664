// Reads the command's output once, and hands each line to the readers of the formats that it can belong to.
import { CARGO_SOURCE, createCargoReader } from './formats/cargo.ts';
import { createGoOutputReader } from './formats/go.ts';
import { createJavaBuildReader } from './formats/java-build.ts';
import { createTapReader } from './formats/tap.ts';
import { joinResults, type SourceResults } from './runner-runs.ts';
import { forEachLine } from './untrusted-files.ts';

/** Between `start` and `end`, a runner that has a probe shows what its tests printed. Those lines are not results. */
const PROBED_SECTIONS = [
  {
    source: 'pytest',
    start: /^=+ (test session starts|FAILURES|ERRORS|PASSES) =+$/,
    end: /^(=+ )?(\d+ \w+|no tests ran).* in [\d.]+s\b/,
  },
  { source: 'vitest', start: /^ RUN {2}v\d/, end: /^ +Duration {2}/ },
];

/**
 * No reader needs any line before the first one that matches this. So most of a huge log costs only this one test per
 * line.
 */
const FIRST_RELEVANT_LINE =
  /^(?:[=#{]|(?:not )?ok\b|1\.\.|TAP |FAIL\t|error| +(?:Running|Doc-tests|RUN) |\[ERROR|> Task |\/)/;

export interface OutputResults {
  /** The results of Go, Cargo and the Java compiler. */
  runners: SourceResults;
  tap: SourceResults;
  /** The report directories that Gradle says are still valid, relative to the root. */
  upToDateFolders: string[];
}

/** `probed` names the runners whose results a probe has already recorded. */
export async function readOutput(path: string, probed: Set<string>): Promise<OutputResults> {
  const cargo = createCargoReader();
  const go = createGoOutputReader(!probed.has('go test'));
  const java = createJavaBuildReader();
  const tap = createTapReader();
  const sections = PROBED_SECTIONS.filter(({ source }) => probed.has(source));
  let section: (typeof PROBED_SECTIONS)[number] | undefined;
  let isInsideGoTest = false;
  let hasRelevantLine = false;

  await forEachLine(path, (line) => {
    hasRelevantLine ||= FIRST_RELEVANT_LINE.test(line);
    if (!hasRelevantLine) return;
    section ??= sections.find(({ start }) => start.test(line));
    if (section) {
      if (section.end.test(line)) section = undefined;
      return;
    }
    if (line.startsWith('=== RUN ')) isInsideGoTest = true;
    if (/^(ok {2}|FAIL)\t/.test(line)) isInsideGoTest = false;
    if (!isInsideGoTest) cargo.read(line);
    if (cargo.isInsideTests()) return;
    go.read(line);
    if (isInsideGoTest) return;
    java.read(line);
    tap.read(line);
  });
  const runners = joinResults([...(probed.has(CARGO_SOURCE) ? [] : [cargo.finish()]), go.finish(), java.finish()]);
  return { runners, tap: tap.finish(), upToDateFolders: java.upToDateFolders };
}
