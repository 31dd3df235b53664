// Reads the output of `cargo test`: unit, integration and doc tests.
import { compileFailure, type Findings, joinFindings, type LineReader, reasonFrom } from './runs.ts';
import type { TestResult } from './types.ts';

export const CARGO = 'cargo test';

interface Target {
  /** Such as `calc (lib)` or `parsing (test)`. */
  group: string;
  /** Tells apart targets of one name, in two packages or with other features. */
  binary: string;
  statuses: Map<string, TestResult['status']>;
  messages: Map<string, string>;
}

/** The lines from "running N tests" to "test result:". */
interface Block {
  /** Absent if cargo announced none: a test has started its own binary again, or --quiet is on. */
  target: Target | undefined;
  /** A test without a status has been named, and what it printed came before its verdict. */
  statuses: Map<string, TestResult['status'] | undefined>;
  isListingFailures: boolean;
  /** What ended while this block was open. If this block ends too, one of its tests printed that. */
  inner: Outcome[];
}

type Outcome = { target: Target; isUnfinished?: boolean; isMiscounted?: boolean } | { load: TestResult };

const groupName = (name: string, kind: string): string => `${name.replaceAll('-', '_')} (${kind})`;

function kindOf(source: string): string {
  const folder = /^(?:unittests )?(example|bench)e?s\//.exec(source)?.[1];
  if (folder) return folder;
  if (!source.startsWith('unittests')) return 'test';
  return source.endsWith('lib.rs') ? 'lib' : 'bin';
}

function announcedTarget(line: string): Target | undefined {
  const empty = () => ({ statuses: new Map(), messages: new Map() });
  const documented = /^ +Doc-tests (\S+)$/.exec(line)?.[1];
  if (documented) return { group: groupName(documented, 'doc'), binary: '', ...empty() };
  // With --verbose, cargo shows the command line and not the source file.
  const [, source, name, hash] =
    /^ {5}Running (?:(.+\.rs) \(|`(?!.*--crate-name)).*?\/([\w-]+)-([0-9a-f]{16})[)` ]/.exec(line) ?? [];
  if (!name || !hash) return undefined;
  return { group: source ? groupName(name, kindOf(source)) : name, binary: hash, ...empty() };
}

function failedTarget(line: string, firstError: string | undefined): TestResult | undefined {
  const [, crate, kind = 'lib', name] = /^error: could not compile `(.+?)`(?: \((\w+)(?: "(.+?)")?)?/.exec(line) ?? [];
  return crate ? compileFailure(groupName(name ?? crate, kind), CARGO, firstError) : undefined;
}

function readTestLine(block: Block, line: string): void {
  if (line === 'failures:' || line === 'successes:') block.isListingFailures = true;
  if (block.isListingFailures) return;
  const match = /^test (.+?) \.\.\. (.*)/.exec(line) ?? /test ([\w:]+(?: - should panic)?) \.\.\. (.*)/.exec(line);
  const [, title, rest = line] = match ?? [];
  const name = title?.replace(/ - (should panic|compile|compile fail)$/, '');
  if (name) block.statuses.set(name, undefined);
  const status = /^ignored(,|$)/.test(rest)
    ? 'skipped'
    : rest === 'FAILED'
      ? 'failed'
      : rest === 'ok'
        ? 'passed'
        : undefined;
  if (name && status) block.statuses.set(name, status);
}

/** Gives the block's results to its target. They must add up to the summary's. */
function closeBlock(block: Block, target: Target, summary: RegExpExecArray, failures: string[]): Outcome {
  const [passed = 0, failed = 0, ignored = 0, measured = 0] = summary.slice(1).map(Number);
  const failedNames = new Set(failed ? failures.slice(-failed) : []);
  for (const [name, status] of block.statuses) {
    target.statuses.set(name, failedNames.has(name) ? 'failed' : (status ?? 'passed'));
  }
  return { target, isMiscounted: block.statuses.size !== passed + failed + ignored + measured };
}

/** Doc tests are named by their line, which moves. In the order of their lines, those of one item are numbered alike in every run. */
function testsOf({ group, statuses, messages }: Target, prefix: string): TestResult[] {
  const isDoc = group.endsWith('(doc)');
  const lineOf = (name: string) => Number(/\(line (\d+)\)$/.exec(name)?.[1] ?? 0);
  const entries = [...statuses].sort(([a], [b]) => lineOf(a) - lineOf(b));
  return entries.map(([name, status]) => ({
    id: `${prefix} > ${name.replace(/( -)? \(line \d+\)$/, '')}`,
    group,
    status,
    source: CARGO,
    ...(isDoc && { kind: 'doctest' as const }),
    ...(status === 'failed' && reasonFrom(messages.get(name))),
  }));
}

function findingsOf(outcomes: Outcome[]): Findings {
  const binaries = new Map<string, string[]>();
  // The doc tests of one crate can come in two blocks.
  const distinct = new Map(outcomes.map((outcome) => ['target' in outcome ? outcome.target : outcome, outcome]));
  return joinFindings(
    [...distinct.values()].map((outcome) => {
      if ('load' in outcome) return { runs: [{ tests: [outcome.load] }], unreadable: [] };
      const { target, isUnfinished = false, isMiscounted } = outcome;
      const known = [...new Set([...(binaries.get(target.group) ?? []), target.binary])];
      binaries.set(target.group, known);
      const number = known.indexOf(target.binary) + 1;
      const tests = testsOf(target, number > 1 ? `${target.group} #${number}` : target.group);
      const why = `the tests that ${target.group} names do not add up to its summary`;
      if (isMiscounted) return { runs: [], unreadable: [{ source: CARGO, why }] };
      return { runs: [{ tests, isUnfinished }], unreadable: [] };
    }),
  );
}

export function cargoReader(): LineReader & { isInsideTests(): boolean } {
  const outcomes: Outcome[] = [];
  const open: Block[] = [];
  const record = (outcome: Outcome) => (open.at(-1)?.inner ?? outcomes).push(outcome);
  let announced: Target | undefined;
  let firstError: string | undefined;
  let failures: string[] = [];
  let failing: string | undefined;
  let previous = '';

  /** The list of failures is the last thing before the summary. A panic's message follows the line that says where it was. */
  function readFailureLine({ target }: Block, line: string): void {
    if (line === 'failures:') failures = [];
    if (/^ {4}\S/.test(line)) failures.push(line.trim().replace(/ - (should panic|compile|compile fail)$/, ''));
    failing = /^---- (.+) stdout ----$/.exec(line)?.[1] ?? failing;
    const isReason = /^thread '.* panicked at /.test(previous) || /^(Error|error(\[\w+\])?): /.test(line);
    if (failing && isReason && !target?.messages.has(failing)) target?.messages.set(failing, line);
  }

  function read(line: string): void {
    const block = open.at(-1);
    const summary = /^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured/.exec(line);
    // A process that exits in mid test leaves its last line open.
    announced = announcedTarget(line.replace(/^test .*? \.\.\. (?= +(Running|Doc-tests) )/, '')) ?? announced;
    if (/^running \d+ tests?$/.test(line) && (announced || block)) {
      open.push({ target: announced, statuses: new Map(), isListingFailures: false, inner: [] });
      if (!announced?.group.endsWith('(doc)')) announced = undefined;
    } else if (block && summary) {
      open.pop();
      const isUnannounced = block.statuses.size === 0 && block.target?.statuses.size;
      if (block.target && !isUnannounced) record(closeBlock(block, block.target, summary, failures));
      failing = undefined;
    } else if (block) {
      readTestLine(block, line);
      readFailureLine(block, line);
    }
    const load = failedTarget(line, firstError);
    if (load) record({ load });
    if (load) firstError = undefined;
    else if (!block && /^error(\[\w+\])?: /.test(line)) firstError ??= line;
    previous = line;
  }

  function finish(): Findings {
    const cutShort = open.flatMap(({ target, statuses, inner }): Outcome[] => {
      for (const [name, status] of statuses) if (status) target?.statuses.set(name, status);
      return target ? [{ target, isUnfinished: true }, ...inner] : inner;
    });
    return findingsOf([...outcomes, ...cutShort]);
  }

  return { read, finish, isInsideTests: () => open.length > 0 };
}
