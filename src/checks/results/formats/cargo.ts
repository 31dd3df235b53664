// Reads the output of `cargo test`: unit, integration and doc tests.
import {
  compileFailure,
  failureMessageField,
  joinResults,
  type SourceResults,
  type TestOutputReader,
} from '../runner-runs.ts';
import type { TestResult } from '../types.ts';

export const CARGO_SOURCE = 'cargo test';

interface CargoTarget {
  /** Such as `calc (lib)` or `parsing (test)`. */
  group: string;
  /** The binary's hash. It tells apart targets with the same name, in two packages or with different features. */
  binary: string;
  statuses: Map<string, TestResult['status']>;
  messages: Map<string, string>;
}

/** The lines from "running N tests" to "test result:". */
interface TestBlock {
  /** Absent if cargo announced no target: a test has started its own binary again, or --quiet is on. */
  target: CargoTarget | undefined;
  /** The status is undefined if the test's own output came between its name and its result. */
  statuses: Map<string, TestResult['status'] | undefined>;
  isListingFailures: boolean;
  /**
   * The outcomes that ended while this block was open. If this block ends too, one of its tests printed them, and they
   * are dropped.
   */
  inner: TargetOutcome[];
}

type TargetOutcome = { target: CargoTarget; isUnfinished?: boolean; isMiscounted?: boolean } | { load: TestResult };

const groupName = (name: string, kind: string): string => `${name.replaceAll('-', '_')} (${kind})`;

function targetKind(source: string): string {
  const folder = /^(?:unittests )?(example|bench)e?s\//.exec(source)?.[1];
  if (folder) return folder;
  if (!source.startsWith('unittests')) return 'test';
  return source.endsWith('lib.rs') ? 'lib' : 'bin';
}

function parseAnnouncedTarget(line: string): CargoTarget | undefined {
  const empty = () => ({ statuses: new Map(), messages: new Map() });
  const documented = /^ +Doc-tests (\S+)$/.exec(line)?.[1];
  if (documented) return { group: groupName(documented, 'doc'), binary: '', ...empty() };
  // With --verbose, cargo shows the command line and not the source file.
  const [, source, name, hash] =
    /^ {5}Running (?:(.+\.rs) \(|`(?!.*--crate-name)).*?\/([\w-]+)-([0-9a-f]{16})[)` ]/.exec(line) ?? [];
  if (!name || !hash) return undefined;
  return { group: source ? groupName(name, targetKind(source)) : name, binary: hash, ...empty() };
}

function parseCompileFailure(line: string, firstError: string | undefined): TestResult | undefined {
  const [, crate, kind = 'lib', name] = /^error: could not compile `(.+?)`(?: \((\w+)(?: "(.+?)")?)?/.exec(line) ?? [];
  return crate ? compileFailure(groupName(name ?? crate, kind), CARGO_SOURCE, firstError) : undefined;
}

function parseStatus(text: string): TestResult['status'] | undefined {
  if (text === 'ok') return 'passed';
  if (text === 'FAILED') return 'failed';
  return /^ignored(,|$)/.test(text) ? 'skipped' : undefined;
}

function readTestLine(block: TestBlock, line: string): void {
  if (line === 'failures:' || line === 'successes:') block.isListingFailures = true;
  if (block.isListingFailures) return;
  const match = /^test (.+?) \.\.\. (.*)/.exec(line) ?? /test ([\w:]+(?: - should panic)?) \.\.\. (.*)/.exec(line);
  const [, title, rest = line] = match ?? [];
  const name = title?.replace(/ - (should panic|compile|compile fail)$/, '');
  if (name) block.statuses.set(name, undefined);
  const status = parseStatus(rest);
  if (name && status) block.statuses.set(name, status);
}

/**
 * Copies the block's results to its target. Their number must match the summary's, or the outcome is marked as
 * miscounted.
 */
function closeBlock(
  block: TestBlock,
  target: CargoTarget,
  summary: RegExpExecArray,
  failures: string[],
): TargetOutcome {
  const [passed = 0, failed = 0, ignored = 0, measured = 0] = summary.slice(1).map(Number);
  const failedNames = new Set(failed ? failures.slice(-failed) : []);
  for (const [name, status] of block.statuses) {
    target.statuses.set(name, failedNames.has(name) ? 'failed' : (status ?? 'passed'));
  }
  return { target, isMiscounted: block.statuses.size !== passed + failed + ignored + measured };
}

/**
 * Cargo names a doc test by its line, which moves with every edit. So the line is dropped from the id, and the tests
 * are sorted by it: several tests of one item then get the same numbers in every run.
 */
function toTestResults({ group, statuses, messages }: CargoTarget, prefix: string): TestResult[] {
  const isDoc = group.endsWith('(doc)');
  const lineOf = (name: string) => Number(/\(line (\d+)\)$/.exec(name)?.[1] ?? 0);
  const entries = [...statuses].sort(([a], [b]) => lineOf(a) - lineOf(b));
  return entries.map(([name, status]) => {
    const id = `${prefix} > ${name.replace(/( -)? \(line \d+\)$/, '')}`;
    const result: TestResult = { id, group, status, source: CARGO_SOURCE };
    if (isDoc) result.kind = 'doctest';
    if (status === 'failed') Object.assign(result, failureMessageField(messages.get(name)));
    return result;
  });
}

function toSourceResults(outcomes: TargetOutcome[]): SourceResults {
  const binaries = new Map<string, string[]>();
  // The doc tests of one crate can come in two blocks.
  const distinct = new Map(outcomes.map((outcome) => ['target' in outcome ? outcome.target : outcome, outcome]));
  return joinResults(
    [...distinct.values()].map((outcome) => {
      if ('load' in outcome) return { runs: [{ tests: [outcome.load] }], unreadable: [] };
      const { target, isUnfinished = false, isMiscounted } = outcome;
      const known = [...new Set([...(binaries.get(target.group) ?? []), target.binary])];
      binaries.set(target.group, known);
      const number = known.indexOf(target.binary) + 1;
      const tests = toTestResults(target, number > 1 ? `${target.group} #${number}` : target.group);
      const why = `the tests that ${target.group} names do not add up to its summary`;
      if (isMiscounted) return { runs: [], unreadable: [{ source: CARGO_SOURCE, why }] };
      return { runs: [{ tests, isUnfinished }], unreadable: [] };
    }),
  );
}

export function createCargoReader(): TestOutputReader & { isInsideTests(): boolean } {
  const outcomes: TargetOutcome[] = [];
  const openBlocks: TestBlock[] = [];
  const record = (outcome: TargetOutcome) => (openBlocks.at(-1)?.inner ?? outcomes).push(outcome);
  let announced: CargoTarget | undefined;
  let firstError: string | undefined;
  let failures: string[] = [];
  let failing: string | undefined;
  let previous = '';

  /**
   * The list of failures is the last thing before the summary. A panic's message follows the line that says where it
   * was.
   */
  function readFailureLine({ target }: TestBlock, line: string): void {
    if (line === 'failures:') failures = [];
    if (/^ {4}\S/.test(line)) failures.push(line.trim().replace(/ - (should panic|compile|compile fail)$/, ''));
    failing = /^---- (.+) stdout ----$/.exec(line)?.[1] ?? failing;
    const isReason = /^thread '.* panicked at /.test(previous) || /^(Error|error(\[\w+\])?): /.test(line);
    if (failing && isReason && !target?.messages.has(failing)) target?.messages.set(failing, line);
  }

  function read(line: string): void {
    const block = openBlocks.at(-1);
    const summary = /^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured/.exec(line);
    // A process that exits during a test leaves its line unfinished, so the next announcement may be on the same line.
    announced = parseAnnouncedTarget(line.replace(/^test .*? \.\.\. (?= +(Running|Doc-tests) )/, '')) ?? announced;
    if (/^running \d+ tests?$/.test(line) && (announced || block)) {
      openBlocks.push({ target: announced, statuses: new Map(), isListingFailures: false, inner: [] });
      if (!announced?.group.endsWith('(doc)')) announced = undefined;
    } else if (block && summary) {
      openBlocks.pop();
      const isUnannounced = block.statuses.size === 0 && block.target?.statuses.size;
      if (block.target && !isUnannounced) record(closeBlock(block, block.target, summary, failures));
      failing = undefined;
    } else if (block) {
      readTestLine(block, line);
      readFailureLine(block, line);
    }
    const load = parseCompileFailure(line, firstError);
    if (load) {
      record({ load });
      firstError = undefined;
    } else if (!block && /^error(\[\w+\])?: /.test(line)) firstError ??= line;
    previous = line;
  }

  function finish(): SourceResults {
    const cutShort = openBlocks.flatMap(({ target, statuses, inner }): TargetOutcome[] => {
      for (const [name, status] of statuses) if (status) target?.statuses.set(name, status);
      return target ? [{ target, isUnfinished: true }, ...inner] : inner;
    });
    return toSourceResults([...outcomes, ...cutShort]);
  }

  return { read, finish, isInsideTests: () => openBlocks.length > 0 };
}
