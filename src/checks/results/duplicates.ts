// Recognises a report of tests that were counted already, such as the JUnit XML of a runner that has a probe.
import type { RunnerRun } from './runner-runs.ts';
import type { TestResult } from './types.ts';

/** Formats join a test's file, suites and name in different ways, but every id ends with the name. */
const wordsOf = (id: string): string[] => id.replace(/ #\d+$/, '').match(/[\p{L}\p{N}_]+/gu) ?? [];

const MAX_NAME_WORDS = 40;

/**
 * Returns a predicate: whether a run repeats the `counted` tests, which it does if more than half of its tests end with
 * the name of a counted one.
 */
export function createDuplicateDetector(counted: TestResult[]): (run: RunnerRun) => boolean {
  const nameOf = ({ id, group }: TestResult) =>
    id
      .slice(group.length)
      .split(/ > |::/)
      .at(-1) || id;
  const names = new Set(counted.map((test) => wordsOf(nameOf(test)).slice(-MAX_NAME_WORDS).join(' ')));
  const hasLoadFailure = counted.some(({ kind }) => kind === 'load');
  function isCounted({ id, kind }: TestResult): boolean {
    if (kind === 'load') return hasLoadFailure;
    const words = wordsOf(id).slice(-MAX_NAME_WORDS);
    return words.some((_, start) => names.has(words.slice(start).join(' ')));
  }
  return ({ tests }) => names.size > 0 && tests.filter(isCounted).length * 2 > tests.length;
}
