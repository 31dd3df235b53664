// Recognises a report of tests that were counted already, such as the JUnit XML of a runner that has a probe.
import type { RunnerRun } from './runs.ts';
import type { TestResult } from './types.ts';

/** Formats join a test's file, suites and name in different ways, but all end with the name. */
const wordsOf = (id: string): string[] => id.replace(/ #\d+$/, '').match(/[\p{L}\p{N}_]+/gu) ?? [];

const MAX_NAME_WORDS = 40;

/** Returns whether a run repeats the `counted` tests: more than half of its tests end with the name of one of them. */
export function repeatsAnyOf(counted: TestResult[]): (run: RunnerRun) => boolean {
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
