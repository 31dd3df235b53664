// Reads the Test Anything Protocol from a command's output. Only a stream with a plan or a version line counts.
import { failureMessageField, type RunnerRun, type TestOutputReader } from '../runner-runs.ts';
import type { TestResult } from '../types.ts';

const TAP_SOURCE = 'TAP';
/** The TAP that `node --test` prints, which the Node probe has usually counted already. */
export const NODE_TAP_SOURCE = 'node --test (TAP)';

const SUBTEST_INDENT = 4;
const MAX_SUBTEST_DEPTH = 20;

interface TapStream {
  hasVersion: boolean;
  plan?: number;
  /** How many test points of the top level have been read. */
  count: number;
  /** The results at each depth. Subtests are printed before their parent, and wait here until its name is known. */
  levels: TestResult[][];
  /** Tape names a test in a comment, and each of its assertions in a test point. */
  heading?: string;
  isFromNode?: boolean;
  hasBailedOut?: boolean;
}

const isComplete = ({ plan, count }: TapStream): boolean => plan !== undefined && count >= plan;

function addPoint(stream: TapStream, depth: number, isOk: boolean, text: string): TestResult {
  const [description = '', directive = ''] = text.split(/(?:^|\s)#\s*(?=skip|todo|time=)/i);
  const siblings = stream.levels[depth] ?? [];
  if (depth === 0) stream.count++;
  const title = description
    .replace(/^- ?/, '')
    .replace(/ in \d+m?s$/, '')
    .replaceAll('\\#', '#')
    .trim();
  const heading = text.startsWith('-') ? undefined : stream.heading;
  const id = [heading, title || `test ${depth ? siblings.length + 1 : stream.count}`].filter(Boolean).join(' > ');
  let status: TestResult['status'] = isOk ? 'passed' : 'failed';
  if (/^(skip|todo)/i.test(directive)) status = 'skipped';
  const test: TestResult = { id, group: TAP_SOURCE, status, source: TAP_SOURCE };
  for (const child of stream.levels.splice(depth + 1).flat()) siblings.push({ ...child, id: `${id} > ${child.id}` });
  siblings.push(test);
  stream.levels[depth] = siblings;
  return test;
}

function toRunnerRun(stream: TapStream): RunnerRun {
  const source = stream.isFromNode ? NODE_TAP_SOURCE : TAP_SOURCE;
  const tests = (stream.levels[0] ?? []).map((test) => ({ ...test, source }));
  return { tests, isUnfinished: stream.hasBailedOut === true || !isComplete(stream) };
}

export function createTapReader(): TestOutputReader {
  const streams: TapStream[] = [];
  let stream: TapStream | undefined;
  let last: TestResult | undefined;
  /** The line that will close the YAML block of the last test point. */
  let yamlEnd: string | undefined;
  let previous = '';

  function beginStream(hasVersion: boolean): TapStream {
    const begun: TapStream = { hasVersion, count: 0, levels: [] };
    streams.push(begun);
    return begun;
  }

  function readDetail(line: string): void {
    if (stream && /^ +duration_ms: /.test(line)) stream.isFromNode = true;
    const isBlockStart = /^ +(error|message): [|>]-?$/.test(previous);
    const reason = isBlockStart ? line : /^(?: +(?:error|message): |# (?!Subtest))([^|>].*)/.exec(line)?.[1];
    if (last?.status === 'failed' && !last.message) Object.assign(last, failureMessageField(reason));
  }

  function readPoint([, indent = '', not, number, text = '']: RegExpExecArray): void {
    const depth = indent.length / SUBTEST_INDENT;
    if (!Number.isInteger(depth) || depth > MAX_SUBTEST_DEPTH) return;
    const isOpen = stream && !isComplete(stream);
    // A top-level point with the number 1 starts a new stream, unless an open stream is still waiting for its first
    // point.
    if (depth === 0 && number === '1' && (!isOpen || stream?.count)) stream = beginStream(false);
    else if (!isOpen) return;
    if (stream) last = addPoint(stream, depth, !not, text);
  }

  function readLine(line: string): void {
    if (yamlEnd !== undefined && (line === '' || line.startsWith(' '))) {
      if (line === yamlEnd) yamlEnd = undefined;
      else readDetail(line);
      return;
    }
    yamlEnd = last && /^ +---$/.test(line) ? line.replace('---', '...') : undefined;
    const point = /^( *)(not )?ok(?: (\d+))?(?: (?!\s*\t)(.*))?$/.exec(line);
    const plan = /^1\.\.(\d+)(?: *#.*)?$/.exec(line)?.[1];
    if (point) readPoint(point);
    else if (/^TAP version \d+$/.test(line)) stream = beginStream(true);
    else if (plan) {
      const isTrailingPlan =
        stream && stream.plan === undefined && (stream.hasVersion || stream.count === Number(plan));
      if (!stream || !isTrailingPlan) stream = beginStream(false);
      stream.plan = Number(plan);
    } else if (stream && line.startsWith('Bail out!')) stream.hasBailedOut = true;
    else if (stream && /^# (?!Subtest)/.test(line) && (stream.heading || previous.startsWith('TAP version'))) {
      stream.heading = line.slice(2);
    } else if (line.startsWith('#')) readDetail(line);
  }

  const isTap = ({ hasVersion, plan, count }: TapStream) => hasVersion || (plan !== undefined && count > 0);
  return {
    read(line) {
      readLine(line);
      previous = line;
    },
    finish: () => ({ runs: streams.filter(isTap).map(toRunnerRun), unreadable: [] }),
  };
}
