import { describe, expect, test } from 'vitest';
import { suite } from '../../support/runners.ts';

const TESTS = `describe('sums', () => {
  it('zero', () => {});
  it('five', () => { throw new Error('got -1'); });
  it.skip('later', () => {});
});`;

describe.each([
  ['node --test', "const { describe, it } = require('node:test');"],
  ['vitest run --globals', ''],
])('%s', (runner, imports) => {
  const nodeSuite = (code, script = runner) =>
    suite(
      { 'a.test.js': imports + code, 'package.json': JSON.stringify({ scripts: { test: script } }) },
      {
        env: { npm_config_update_notifier: 'false' },
      },
    );

  test('names each test behind an npm script that sets NODE_OPTIONS, wherever the folder is', async () => {
    const work = nodeSuite(TESTS, `NODE_OPTIONS=--no-warnings ${runner}`);
    const { statuses, byId, isUnfinished, code } = await work.runInCopy('npm test');
    expect(statuses).toEqual({
      'a.test.js > sums > zero': 'passed',
      'a.test.js > sums > five': 'failed',
      'a.test.js > sums > later': 'skipped',
    });
    expect([byId['a.test.js > sums > five'].message, isUnfinished, code]).toEqual([
      expect.stringContaining('got -1'),
      false,
      1,
    ]);
  });

  test('a file that cannot be imported fails', async () => {
    const { tests } = await nodeSuite(`require('./missing.js'); ${TESTS}`).run(runner);
    expect(tests).toMatchObject([{ id: 'a.test.js', kind: 'load', message: expect.stringContaining('missing.js') }]);
  });
});

describe('node --test', () => {
  const HEAD = "const { test } = require('node:test');";

  test('an exit in a test leaves the run unfinished', async () => {
    const work = suite({ 'a.test.js': `${HEAD} test('a', () => process.exit(0));` });
    expect(await work.run('node --test')).toMatchObject({ code: 0, isUnfinished: true, tests: [] });
  });

  test("counts a test once beside the user's own reporters, and not the tests that it runs", async () => {
    const inner = "require('child_process').spawnSync('node', ['inner.js'])";
    const work = suite({
      'a.test.js': `${HEAD} test('outer', () => { ${inner}; });`,
      'inner.js': `${HEAD} test('inner', () => { throw 1; });`,
      'ci.sh': `node --test --test-reporter=tap --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination=junit.xml`,
    });
    expect((await work.run('sh ci.sh')).statuses).toEqual({ 'a.test.js > outer': 'passed' });
  });

  test('results that the command has spoilt are named as unreadable', async () => {
    const work = suite({ 'a.test.js': `${HEAD} test('a', () => {});` });
    const ran = await work.run('node --test && for file in "$TMPDIR"/.*/results/*; do echo junk >>"$file"; done');
    expect(ran).toMatchObject({ code: 0, unreadable: [{ source: 'node --test' }] });
  });
});

test.each([
  'rm -rf "$TMPDIR"/*; node -e 0',
  'set -eu; node -e "process.exit(3)"',
  'env -i "$(command -v node)" -e 0',
  'echo "import(\'fs\').then(() => process.exit(4))" | node --input-type=module',
  'node --experimental-permission -e 0',
])('the probes leave the exit code of `%s` as it is', async (command) => {
  const work = suite({});
  expect((await work.run(command)).code).toBe((await work.runPlain(command)).code);
});
