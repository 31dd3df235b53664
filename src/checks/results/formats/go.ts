// Reads the verbose output of Go tests: from the probe's logs, or else from the command's own output.
import { join } from 'node:path';
import { isObject, parseJson } from '../../../util/json.ts';
import {
  compileFailure,
  failureMessageField,
  loadFailure,
  type RunnerRun,
  type TestOutputReader,
} from '../runner-runs.ts';
import { type CheckPaths, stablePath, withoutRoot } from '../stable-paths.ts';
import type { TestResult } from '../types.ts';
import { forEachLine } from '../untrusted-files.ts';

const GO_SOURCE = 'go test';
/** With -test.v=test2json, Go puts this character before each line that the runner itself prints. */
const MARK = '\x16';
const STATUSES = { PASS: 'passed', FAIL: 'failed', SKIP: 'skipped' } as const;

interface GoTest {
  status?: TestResult['status'];
  isRunning: boolean;
  lastLog?: string;
}

/** What one test binary has printed so far. */
interface GoPackage {
  tests: Map<string, GoTest>;
  current?: GoTest | undefined;
  /** The output has `MARK`s, so a line without one was printed by a test. */
  isMarked?: boolean;
  hasSummary?: boolean;
  panic?: string;
}

const functionOf = (testName: string): string => testName.split('/')[0] ?? '';

function readLine(state: GoPackage, raw: string): void {
  const markAt = raw.lastIndexOf(MARK);
  state.isMarked ||= markAt >= 0;
  if (/^(panic|fatal error): /.test(raw)) state.panic ??= raw;
  if (state.current && /^ +\S+\.go:\d+: /.test(raw)) state.current.lastLog = raw;
  if (state.isMarked && markAt < 0) return;
  const line = raw.slice(markAt + 1);
  if (line === 'PASS' || line === 'FAIL') state.hasSummary = true;

  const [, event, name = ''] = /=== (RUN|CONT|NAME|PAUSE) +(\S*)$/.exec(line) ?? [];
  if (event === 'RUN' && !state.tests.has(name)) state.tests.set(name, { isRunning: true });
  if (event) state.current = state.tests.get(name);
  if (event && event !== 'NAME' && state.current) state.current.isRunning = event !== 'PAUSE';

  const [, word, ended = ''] = /--- (PASS|FAIL|SKIP): (\S+) \(/.exec(line) ?? [];
  const test = state.tests.get(ended);
  if (!test) return;
  test.isRunning = false;
  // With -count, a test runs several times, and one failure fails it.
  if (test.status !== 'failed') test.status = STATUSES[word as keyof typeof STATUSES];
}

function toRunnerRun(
  state: GoPackage,
  group: string,
  hasFailed: boolean,
  files = new Map<string, string>(),
): RunnerRun {
  const tests: TestResult[] = [];
  for (const [name, test] of state.tests) {
    // A test that was running when its process crashed or timed out has failed.
    const status = test.isRunning && hasFailed ? 'failed' : test.status;
    if (!status) continue;
    const result: TestResult = { id: `${group}.${name}`, group, status, source: GO_SOURCE };
    const file = files.get(functionOf(name));
    if (file) result.file = file;
    if (status === 'failed') Object.assign(result, failureMessageField(test.lastLog ?? state.panic));
    tests.push(result);
  }
  if (hasFailed && !tests.some(({ status }) => status === 'failed')) {
    tests.push(
      loadFailure(group, GO_SOURCE, failureMessageField(state.panic ?? 'The package failed outside its tests')),
    );
  }
  return { tests, isUnfinished: !state.hasSummary && (!hasFailed || state.tests.size > 0) };
}

/**
 * Reads a log that `goProbeScript` wrote: `key value` lines up to the line `output`, then the tests' output and the
 * exit code.
 */
export async function readGoLog(path: string, checkPaths: CheckPaths): Promise<RunnerRun> {
  const state: GoPackage = { tests: new Map() };
  const header = new Map<string, string>();
  const files = new Map<string, string>();
  let hasFailed = false;
  await forEachLine(path, (line) => {
    if (line.startsWith(`${MARK}exit `)) hasFailed = line !== `${MARK}exit 0`;
    else if (header.has('output')) readLine(state, line);
    else {
      const [, file, test] = /^(.+_test\.go):func (\S+)/.exec(line) ?? [];
      const [key = '', ...value] = line.split(' ');
      const stable = file && stablePath(join(header.get('folder') ?? '', file), checkPaths);
      if (!test) header.set(key, value.join(' '));
      else if (stable) files.set(test, stable);
    }
  });
  const group = header.get('package');
  if (!group) throw new Error('it names no package');
  // Without marks, the output of a `go test -v` that a test started looks like this package's own.
  if (!state.isMarked && files.size) {
    for (const name of state.tests.keys()) if (!files.has(functionOf(name))) state.tests.delete(name);
  }
  const run = toRunnerRun(state, group, hasFailed, files);
  const tests = run.tests.map((test) => ({ ...test, id: withoutRoot(test.id, checkPaths) }));
  return { ...run, tests, runner: GO_SOURCE, configuration: header.get('configuration') ?? '' };
}

/** The line of output that an event of `go test -json` carries. Any other line is returned unchanged. */
function textOfEvent(line: string): string {
  const event = line.startsWith('{"') && line.includes('"Output":') ? parseJson(line) : undefined;
  return isObject(event) && typeof event.Output === 'string' ? event.Output.trimEnd() : line;
}

/**
 * Finds the packages that did not compile, which the probe never sees. With `countsTests` it also counts the tests of
 * `go test -v`, for a command whose own -exec option has replaced the probe.
 */
export function createGoOutputReader(countsTests: boolean): TestOutputReader {
  const runs: RunnerRun[] = [];
  const firstErrors = new Map<string, string>();
  let compiling: string | undefined;
  let state: GoPackage = { tests: new Map() };
  return {
    read(raw) {
      const line = textOfEvent(raw);
      if (compiling) firstErrors.set(compiling, line);
      compiling = /^# (\S+?)(?:_test)?(?: \[\S+\])?$/.exec(line)?.[1];
      const broken = /^FAIL\t(\S+) \[(?:build|setup) failed\]$/.exec(line)?.[1];
      if (broken) {
        const reason = firstErrors.get(broken) ?? firstErrors.values().next().value;
        runs.push({ tests: [compileFailure(broken, GO_SOURCE, reason)] });
      }
      // JSON events are not counted, since those of several packages are interleaved.
      if (!countsTests || line !== raw) return;
      const [, verdict, group] = /^(ok {2}|FAIL)\t(\S+)\t/.exec(line) ?? [];
      if (!group) return readLine(state, line);
      if (state.tests.size) runs.push(toRunnerRun(state, group, verdict === 'FAIL'));
      state = { tests: new Map() };
    },
    finish: () => ({ runs, unreadable: [] }),
  };
}
