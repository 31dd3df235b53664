// Reads the command's output once, and hands each line to the readers of the formats that it can belong to.
import { CARGO, cargoReader } from './cargo.ts';
import { forEachLine } from './files.ts';
import { goOutputReader } from './go.ts';
import { javaBuildReader } from './java.ts';
import { type Findings, joinFindings } from './runs.ts';
import { tapReader } from './tap.ts';

/** Between these lines, a runner that has a probe shows what its tests printed. */
const SPANS = [
  {
    source: 'pytest',
    start: /^=+ (test session starts|FAILURES|ERRORS|PASSES) =+$/,
    end: /^(=+ )?(\d+ \w+|no tests ran).* in [\d.]+s\b/,
  },
  { source: 'vitest', start: /^ RUN {2}v\d/, end: /^ +Duration {2}/ },
];

/** A line without any of these means nothing to a reader that has seen none yet. Most of a huge log costs only this test. */
const FIRST_SIGN = /^(?:[=#{]|(?:not )?ok\b|1\.\.|TAP |FAIL\t|error| +(?:Running|Doc-tests|RUN) |\[ERROR|> Task |\/)/;

export interface OutputFindings {
  /** Of Go, Cargo and the Java compiler. */
  runners: Findings;
  tap: Findings;
  /** Folders of reports that Gradle says are still valid, from the root. */
  upToDateFolders: string[];
}

/** `probed` has the sources of the results that probes have recorded. */
export async function readOutput(path: string, probed: Set<string>): Promise<OutputFindings> {
  const [cargo, go, java, tap] = [
    cargoReader(),
    goOutputReader(!probed.has('go test')),
    javaBuildReader(),
    tapReader(),
  ];
  const spans = SPANS.filter(({ source }) => probed.has(source));
  let span: (typeof SPANS)[number] | undefined;
  let isInsideGoTest = false;
  let hasSign = false;

  await forEachLine(path, (line) => {
    hasSign ||= FIRST_SIGN.test(line);
    if (!hasSign) return;
    span ??= spans.find(({ start }) => start.test(line));
    if (span) {
      if (span.end.test(line)) span = undefined;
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
  const runners = joinFindings([...(probed.has(CARGO) ? [] : [cargo.finish()]), go.finish(), java.finish()]);
  return { runners, tap: tap.finish(), upToDateFolders: java.upToDateFolders };
}
