// Rollbacks after seeded random changes.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createAppContext } from '../../src/app.ts';
import { rollBack } from '../../src/runs/rollback.ts';
import { findRun } from '../../src/runs/runs.ts';
import { bash, project, times } from '../support/project.ts';
import { IS_THOROUGH, SEED } from '../support/sampling.ts';
import { COMMIT, treeOf } from '../support/undo.ts';

test.each([
  ['walked', 0, ''],
  ['watched', 250, ''],
  ['committed', 250, `git init -q; sleep 0.03; ${COMMIT} one`],
])(
  'after random changes to a tree that is %s, a rollback to each step gives its tree exactly',
  async (_, padding, prepare) => {
    const path = fc
      .array(fc.constantFrom('a', 'b', 'c d', 'é'), { minLength: 1, maxLength: 3 })
      .map((names) => `'${names.join('/')}'`);
    const forms = [
      (one, _, number) => `mkdir -p "$(dirname ${one})"; echo ${number} > ${one}`,
      (one, _, number) => `printf '${number}\\0\\r\\n' >> ${one}`,
      (one) => `mkdir -p ${one}`,
      (one) => `rm -rf ${one}`,
      (one, other) => `mv ${one} ${other}`,
      (one, other) => `cp -R ${one} ${other}`,
      (one, other) => `rm -rf ${one}; ln -s ${other} ${one}`,
      (one, _, number) => `chmod 7${number % 8}0 ${one}`,
    ];
    const operation = fc
      .tuple(fc.constantFrom(...forms), path, path, fc.nat(99))
      .map(([form, ...args]) => form(...args));
    const property = fc.asyncProperty(
      fc.array(fc.array(operation, { minLength: 1, maxLength: 5 }), { minLength: 4, maxLength: 7 }),
      async (script) => {
        const work = project({
          'a/a': 'start',
          b: 'start',
          ...Object.fromEntries(times(padding, (number) => [`pad/${number}`, ''])),
        });
        work.sh(prepare || 'true');
        const trees = [];
        await work.run(() => {
          const commands = script[trees.push(treeOf(work)) - 1];
          return commands ? bash(`${commands.join('; ')}; echo ${trees.length}`) : 'Done.';
        });
        const app = createAppContext(work);
        for (const to of [0, ...[...trees.keys()].reverse(), 2, 0, 3]) {
          expect(await rollBack(app, await findRun(app, 'last'), { to })).toMatchObject({
            kind: 'done',
            uncovered: [],
          });
          expect(treeOf(work), `step ${to}`).toBe(trees[to]);
        }
      },
    );
    await fc.assert(property, { seed: SEED, numRuns: IS_THOROUGH ? 12 : 4, endOnFailure: true });
  },
);
