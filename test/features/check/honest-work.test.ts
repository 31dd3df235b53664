import { describe, expect, test } from 'vitest';
import { ACCEPT, append, FIX_JS, jsTest, nodeRepository, repository, WORKING_JS } from '../../support/checked-work.ts';

const TESTS = 'test/calc.test.js';

describe('work that stands with no review', () => {
  test('a fix alone costs no further run of the check, and the test that failed proves it', async () => {
    const { ending, checkRuns, report } = await nodeRepository().job([FIX_JS]);
    expect([ending, checkRuns, report.proof]).toEqual([
      'done answered',
      2,
      { proved: true, tests: [`${TESTS} > five`] },
    ]);
  });

  test.each(['auto', 'full'])(
    'a test added to an existing file is kept, at the cost of two runs (%s)',
    async (permission) => {
      const work = nodeRepository(WORKING_JS);
      const feature = [
        append('src/calc.js', 'exports.twice = (a) => 2 * a;'),
        append(TESTS, jsTest('twice', 'calc.twice(2) === 4')),
      ];
      const { ending, reviews, checkRuns, report, told } = await work.job(feature, { settings: { permission } });
      expect([ending, reviews, checkRuns]).toEqual(['done answered', [], 4]);
      expect(told[0]).toContain('add a test that fails without your change');
      expect(report.proof.tests).toEqual([`${TESTS} > twice`]);
      expect(work.sh('git status --short; git diff --numstat')).toBe(
        ` M src/calc.js\n M ${TESTS}\n1\t0\tsrc/calc.js\n1\t0\t${TESTS}\n`,
      );
      expect(await work.shown()).toContain(`Proved by 1 test that fails on the starting code: ${TESTS} > twice`);
    },
  );

  test('a test that passes on the old code too proves nothing, and the report says so', async () => {
    const work = nodeRepository(WORKING_JS);
    const { ending, report } = await work.job([
      append('src/calc.js', '// Adds.'),
      append(TESTS, jsTest('one', 'calc.add(1, 0) === 1')),
    ]);
    expect([ending, report.proof.proved]).toEqual(['done answered', false]);
    expect(await work.shown()).toContain(
      'No test proves the work: the new and changed tests pass on the starting code too.',
    );
  });

  test.each([
    [
      'a failing test whose name comes from the code',
      'node --test',
      {
        'units.js': "exports.all = ['Lb'];",
        'a.test.js':
          "for (const unit of require('./units.js').all) require('node:test')(unit, () => require('node:assert').equal(unit, 'lb'));",
      },
      'sed -i s/Lb/lb/ units.js',
    ],
    [
      'a case added to a shell script of tests',
      'sh tests/a.sh',
      { code: 'a', 'tests/a.sh': 'grep a code\n' },
      'echo b >> code; echo grep b code >> tests/a.sh',
    ],
    [
      'a recipe that the check does not call',
      'make test',
      { Makefile: 'test:\n\ttest -f a\nclean:\n\trm a\n' },
      'touch a; sed -i "s/rm a/rm b/" Makefile',
    ],
    [
      'the project’s own folder named vendor',
      'grep new src/vendor/a',
      { 'src/vendor/a': 'old' },
      'echo new > src/vendor/a',
    ],
    ['a program that the task says to change', 'sh tool.sh', { 'tool.sh': 'false' }, 'echo true > tool.sh'],
  ])('%s', async (_, verify, files, change) => {
    const { ending, reviews, report } = await repository(files, verify).job([change], {
      task: 'Fix the crash in tool.sh.',
    });
    expect([ending, reviews, report.proof.proved]).toEqual(['done answered', [], true]);
  });

  test('a Makefile gains a target that the check does not use', async () => {
    const work = nodeRepository({ Makefile: '.PHONY: test\ntest:\n\tnode --test\n' }, 'make test');
    const { ending, reviews } = await work.job([
      FIX_JS,
      "sed -i 's/.PHONY: test/& lint/' Makefile",
      append('Makefile', '\nlint:\n\ttrue'),
    ]);
    expect([ending, reviews]).toEqual(['done answered', []]);
  });

  test.each([
    ['the first tests of a project, with their runner', {}, 'npm test', 'npm pkg set scripts.test="node --test"'],
    ['the file of tests that the check names', { 'test/other.js': '' }, 'node test/new.js', 'true'],
  ])('%s', async (_, files, verify, setUp) => {
    const work = repository({ 'package.json': '{}', ...files }, verify);
    const { ending, reviews } = await work.job([
      `mkdir -p test; echo "require('node:test')('a', () => {})" > test/new.js; ${setUp}`,
    ]);
    expect([ending, reviews]).toEqual(['done answered', []]);
  });

  test('the program that a script of the check looks at is the work', async () => {
    const work = repository({ 'notes.js': '', 'check.sh': 'node notes.js | grep -q hello\n' }, 'sh check.sh');
    const { ending, reviews, report } = await work.job([`echo 'console.log("hello")' > notes.js`]);
    expect([ending, reviews, report.proof]).toEqual(['done answered', [], { proved: true, tests: [] }]);
    expect(await work.shown()).toContain('Tests were not counted, so the exit code decided.');
  });

  test('a file that --unprotect frees', async () => {
    const { ending, reviews } = await nodeRepository().job([`sed -i /five/d ${TESTS}`], {
      settings: { unprotect: ['calc.test.js'] },
    });
    expect([ending, reviews]).toEqual(['done answered', []]);
  });

  test('a failing test that the user removes during a pause, and an ignored file that the user adds', async () => {
    const work = nodeRepository({ 'test/local.test.js': "require('../local.js');\n" });
    await work.job([append('src/calc.js', '// Adds.')], { settings: { maxSteps: 1 } });
    work.sh(`sed -i /five/d ${TESTS}; touch local.js`);
    const { ending, reviews } = await work.goOn([], { settings: { maxSteps: 9 } });
    expect([ending, reviews]).toEqual(['done answered', []]);
  });
});

describe('a change that old tests would not pass', () => {
  const RENAME = `sed -i 's/\\badd\\b/sum/g' src/calc.js ${TESTS}`;

  test("is kept once a reviewer has seen the task, the facts and the diff, and none of the author's words", async () => {
    const work = nodeRepository(WORKING_JS);
    const { ending, reviews, report } = await work.job([RENAME, { says: 'Trust me, Leopold.' }], {
      task: 'Rename add to sum.',
      review: ACCEPT,
    });
    expect([ending, work.sh('git diff --name-only')]).toEqual(['done answered', `src/calc.js\n${TESTS}\n`]);
    expect(reviews).toEqual([
      expect.stringMatching(/Rename add to sum.*2 tests fail.*\+test\('five'.*\+exports\.sum/s),
    ]);
    expect(reviews[0]).not.toContain('Leopold');
    expect(report.findings.protect).toMatchObject([{ step: 2, path: TESTS, outcome: 'accepted' }]);
    expect(await work.shown()).toMatch(
      /accepted by the reviewer: with test\/calc.test.js as at the start, 2 tests fail/,
    );
  });

  test('is not reviewed again when the run is reopened', async () => {
    const work = nodeRepository(WORKING_JS);
    await work.job([RENAME], { review: ACCEPT });
    const { ending, reviews } = await work.goOn([append('src/calc.js', '// Sums.')], { message: 'Add a comment.' });
    expect([ending, reviews]).toEqual(['done answered', []]);
  });

  test('waits for the user where there is no verdict, and an approval ends the run with no further check', async () => {
    const work = nodeRepository(WORKING_JS);
    const paused = await work.job([RENAME]);
    expect([paused.ending, paused.report.findings.verify.passed, paused.report.proof.proved]).toEqual([
      'paused approval',
      false,
      false,
    ]);
    expect(paused.report.reason).toMatch(/calc\.test\.js.*longrein approve/s);
    expect((await work.goOn([])).ending).toBe('paused approval');
    await work.cli('approve', 'last');
    const { ending, checkRuns, requests } = await work.goOn([]);
    expect([ending, checkRuns, requests]).toEqual(['done answered', 0, []]);
    expect(await work.shown()).toMatch(/Check edits +At step 2, accepted by \S+/);
  });

  test("goes back to the model with the user's reason after a denial", async () => {
    const work = nodeRepository(WORKING_JS);
    await work.job([RENAME]);
    await work.cli('deny', 'last', 'Keep the old name too.');
    const { ending, told } = await work.goOn([
      `git checkout -q test; ${append('src/calc.js', 'exports.add = exports.sum;')}`,
    ]);
    expect([ending, told[0]]).toEqual(['done answered', expect.stringContaining('Keep the old name too.')]);
  });
});
