// Reads one JUnit XML report, as Maven, Gradle and most other runners can write it.
import { Parser } from 'htmlparser2';
import { failureMessageField, loadFailure } from '../runner-runs.ts';
import { type CheckPaths, stablePath, withoutRoot } from '../stable-paths.ts';
import type { TestResult } from '../types.ts';
import { readChunks } from '../untrusted-files.ts';

export const JUNIT_SOURCE = 'JUnit XML';

interface JunitTestCase {
  attributes: Record<string, string>;
  suites: string[];
  status: TestResult['status'];
  reason: string;
  isFlaky?: boolean;
}

const MAX_REASON_CHARS = 2000;
/**
 * The test names under which Surefire and Gradle report a failed set-up or tear-down of a class. Surefire may also use
 * the class's name.
 */
const CLASS_FAILURE = /^(classMethod|initializationError|executionError|)$/;
/** Java names a parameter without a `toString` by its address, which differs in every run. */
const ADDRESS = /(?<=[\w;])@[0-9a-f]{5,8}\b|(?<=\$\$Lambda)(\$\d+)?\/0x[0-9a-f]+/g;

function toTestResult(
  { attributes, suites, status, reason, isFlaky }: JunitTestCase,
  checkPaths: CheckPaths,
): TestResult {
  const { name = '', classname } = attributes;
  const group = withoutRoot(classname || suites.join(' > '), checkPaths) || JUNIT_SOURCE;
  const file = attributes.file && stablePath(attributes.file, checkPaths);
  const details: Partial<TestResult> = {};
  if (file) details.file = file;
  if (status === 'failed') Object.assign(details, failureMessageField(withoutRoot(reason, checkPaths)));
  const isWholeClass = CLASS_FAILURE.test(name) || (name === classname && name === suites.at(-1));
  if (status === 'failed' && isWholeClass) return loadFailure(group, JUNIT_SOURCE, details);
  const id = `${group} > ${withoutRoot(name, checkPaths).replace(ADDRESS, '')}`;
  if (status === 'passed' && isFlaky) details.isFlaky = true;
  return { id, group, status, source: JUNIT_SOURCE, ...details };
}

/** Whether the file's root element is that of a JUnit report. Only its start is read, so it may be of any size. */
export async function isJunitReport(path: string): Promise<boolean> {
  let root: string | undefined;
  const parser = new Parser({ onopentagname: (name) => (root ??= name) }, { xmlMode: true });
  for await (const start of readChunks(path, Number.POSITIVE_INFINITY)) {
    parser.write(start);
    break;
  }
  return root === 'testsuite' || root === 'testsuites';
}

/**
 * Throws if the report is cut off or too large. The parser is lenient, since runners copy control characters into
 * reports.
 */
export async function readJunitReport(path: string, checkPaths: CheckPaths): Promise<TestResult[]> {
  const tests: TestResult[] = [];
  const suites: string[] = [];
  let current: JunitTestCase | undefined;
  let depth = 0;
  let hasEnded = false;
  let isInsideReason = false;

  function onopentag(tag: string, attributes: Record<string, string>): void {
    depth++;
    hasEnded = false;
    if (tag === 'testsuite') suites.push(attributes.name ?? '');
    if (tag === 'testcase') {
      // GoogleTest and CTest mark a disabled test with an attribute.
      const isDisabled = /^(notrun|disabled|skipped)$/.test(attributes.status ?? '');
      current = { attributes, suites: suites.filter(Boolean), status: isDisabled ? 'skipped' : 'passed', reason: '' };
    }
    if (!current || current.status === 'failed') return;
    if (tag === 'skipped') current.status = 'skipped';
    if (tag === 'flakyFailure' || tag === 'flakyError') current.isFlaky = true;
    if (tag === 'failure' || tag === 'error') {
      Object.assign(current, { status: 'failed', reason: attributes.message ?? '' });
      isInsideReason = !attributes.message;
    }
  }

  function ontext(text: string): void {
    if (current && isInsideReason && current.reason.length < MAX_REASON_CHARS) current.reason += text;
  }

  function onclosetag(tag: string): void {
    depth--;
    hasEnded = depth === 0;
    isInsideReason = false;
    if (tag === 'testsuite') suites.pop();
    if (tag !== 'testcase' || !current) return;
    tests.push(toTestResult(current, checkPaths));
    current = undefined;
  }

  // The parser is never ended, since it would then close the elements that were left open.
  const parser = new Parser({ onopentag, ontext, onclosetag }, { xmlMode: true });
  for await (const chunk of readChunks(path)) parser.write(chunk);
  if (!hasEnded) throw new Error('it is cut off');
  return tests;
}
