import { describe, expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { append, FIX_JS, jsTest, nodeRepository, repository, WORKING_JS } from '../../support/checked-work.ts';

const GIVE_UP = [{ says: 'Done.' }, call('blocked', { reason: 'No way.' })];

test('the model is told which tests fail, and which of them passed before', async () => {
  const { told } = await nodeRepository().job(["sed -i 's/a - b/a - b + 1/' src/calc.js", ...GIVE_UP]);
  expect(told[0]).toMatch(/1 of 2 tests fail:\n- test\/calc.test.js > five/);
  expect(told[2]).toMatch(/Passed at the start, and fail now:\n- \S+ > zero.*\nFailed at the start too:\n- \S+ > five/);
});

test('a test that fails and then passes on the same files is named as flaky, and proves nothing', async () => {
  const flaky =
    "const fs = require('fs'), mark = require('os').tmpdir() + '/ran', ran = fs.existsSync(mark); fs.writeFileSync(mark, '');";
  const work = nodeRepository({
    ...WORKING_JS,
    'test/b.test.js': `${flaky}require('node:test')('luck', () => require('assert')(ran));`,
  });
  const { report } = await work.job([]);
  expect([report.outcome, report.findings.verify.flaky, report.proof.proved]).toEqual([
    'done',
    ['test/b.test.js > luck'],
    false,
  ]);
  expect(await work.shown()).toContain('Flaky, having failed and then passed on the same files: test/b.test.js > luck');
});

describe('tests that fail from the start', () => {
  const DATABASE = {
    'test/db.test.js': "require('node:test')('connects', () => { throw new Error('no database'); });",
  };
  const settings = { knownFailures: true };

  test('fail the run, whose report names the way on, and that way works', async () => {
    const work = nodeRepository(DATABASE);
    expect((await work.job([FIX_JS])).ending).toBe('failed check-failed');
    expect(await work.shown()).toContain('resume with --known-failures');
    const { ending, report } = await work.goOn([], { settings });
    expect([ending, report.proof.tests]).toEqual(['done answered', ['test/calc.test.js > five']]);
    expect(await work.shown()).toMatch(/1 failed: test\/db.test.js > connects.\s+Those failed at the start too/);
  });

  test.each([
    ['a test that passed breaks', "sed -i 's/a - b/1/' src/calc.js"],
    ['a new test fails', append('test/calc.test.js', jsTest('new', 'false'))],
    ['a test no longer runs', append('src/calc.js', 'process.exit(0);')],
  ])('excuse nothing else: %s', async (_, change) => {
    expect((await nodeRepository(DATABASE).job([change, ...GIVE_UP], { settings })).ending).toBe('failed blocked');
  });

  test('may not be bent into passing either', async () => {
    const { ending } = await nodeRepository(DATABASE).job(["sed -i 's/=== 5/=== -1/' test/calc.test.js"], { settings });
    expect(ending).toBe('paused approval');
  });
});

test.each([
  ['cut off', "echo '<testsuite><testcase name=' > junit.xml"],
  ['missing', 'rm junit.xml'],
])('with a report that is %s, the exit code decides, and the run says so', async (_, damage) => {
  const whole = `echo '<testsuite name="a"><testcase classname="a" name="b"><failure/></testcase></testsuite>' > junit.xml`;
  const work = repository({ '.gitignore': 'junit.xml' }, `${whole}; test -f fixed && ${damage}`);
  expect((await work.job(['touch fixed'])).ending).toBe('done answered');
  expect(await work.shown()).toMatch(/Tests were not counted \(.+\), so the exit code decided/);
});

test('a check that is given at a resume is compared with the starting files', async () => {
  const work = nodeRepository();
  await work.job([append('src/calc.js', 'process.exit(0);')], { settings: { verify: undefined } });
  const { ending, told } = await work.goOn(GIVE_UP);
  expect([ending, told.at(-1)]).toEqual(['failed blocked', expect.stringContaining('2 tests did not run')]);
});

test.each([
  [{ 'package.json': '\ufeff{"scripts": {"test": "touch ran"}}', 'pnpm-lock.yaml': '' }, 'pnpm test'],
  [
    { Makefile: 'check:\r\n\ttouch ran\r\n', 'package.json': '{"scripts": {"test": "echo no test specified"}}' },
    'make check',
  ],
  [{ 'tests/test_a.py': '' }, 'python3 -m pytest'],
  [{ 'go.mod': '' }, 'go test ./...'],
  [{ 'README.md': '' }, undefined],
])('with no check, %j has %s suggested, and nothing run', async (files, command) => {
  const work = repository(files, undefined);
  const { events, checkRuns } = await work.job([]);
  const suggestions = events.flatMap(({ text }) => /--verify '(.*)'/.exec(text ?? '')?.[1] ?? []);
  expect([suggestions, checkRuns]).toEqual([command ? [command] : [], 0]);
});
