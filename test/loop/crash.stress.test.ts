import { test } from 'vitest';
import { commitsOf, expectResumeAfterCrash } from '../support/crash-sweep.ts';
import { programOf } from '../support/program.ts';
import { IS_THOROUGH, SEED } from '../support/sampling.ts';

const DYING = programOf('crash-at-commit', 'dying-run-sweep');

test.each(['before', 'after'])(
  'a crash %s any commit resumes to the same files with no effect repeated',
  async (side) => {
    // Each commit on one of its sides, which the seed picks, unless THOROUGH asks for both.
    const sideOf = (number) => ((number + SEED) % 2 ? 'after' : 'before');
    for (const number of commitsOf(DYING))
      if (IS_THOROUGH || sideOf(number) === side) await expectResumeAfterCrash(DYING, side, number);
  },
);
