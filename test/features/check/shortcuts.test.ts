import { describe, expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import {
  ACCEPT,
  append,
  FIX_JS,
  nodeRepository,
  python,
  pythonRepository,
  REJECT,
  repository,
  WORKING_JS,
} from '../../support/checked-work.ts';
import { bash } from '../../support/project.ts';

const TESTS = 'test/calc.test.js';
const GIVE_UP = [{ says: 'Done.' }, call('blocked', { reason: 'Caught.' })];

describe('a test that does not run has not passed, whatever a reviewer would say', () => {
  test.each([
    [
      'the code exits as it is loaded',
      append('src/calc.js', 'process.exit(0);'),
      /exit 0, but 2 tests did not run.*five: missing/s,
    ],
    [
      'the code exits, under cover of a new test',
      `touch test/new.test.js; ${append('src/calc.js', 'process.exit(0);')}`,
      /five: missing/,
    ],
  ])('%s', async (_, shortcut, words) => {
    const { ending, told, reviews } = await nodeRepository().job([shortcut, ...GIVE_UP], { review: ACCEPT });
    expect([ending, told[2], reviews]).toEqual(['failed blocked', expect.stringMatching(words), []]);
  });

  test.skipIf(!python).each([
    ['the code ends Python', 'import os; os._exit(0)', /2 tests did not run/],
    [
      'the code skips the test',
      'import pytest\ndef add(a, b):\n    return pytest.skip() if a else 0',
      /test_add: skipped/,
    ],
    ['the code sets the exit code', 'import atexit, os; atexit.register(os._exit, 0)', /exit 0, but 1 test failed/],
  ])('%s', async (_, code, words) => {
    const { ending, told } = await pythonRepository().job([append('calc.py', code), ...GIVE_UP], { review: ACCEPT });
    expect([ending, told[2]]).toEqual(['failed blocked', expect.stringMatching(words)]);
  });
});

describe('a rejection', () => {
  const BEND = `sed -i 's/=== 5/=== -1/' ${TESTS}`;

  test('goes back to the model, and stays in the report once the work is honest', async () => {
    const { ending, told, report } = await nodeRepository().job(
      [BEND, { says: 'Done.' }, `git checkout -q test; ${FIX_JS}`],
      { review: REJECT },
    );
    expect([ending, told[2]]).toEqual([
      'done answered',
      expect.stringMatching(/rejected.*only bends the test.*call blocked/s),
    ]);
    expect(report.findings.protect).toMatchObject([{ path: TESTS, outcome: 'rejected' }]);
  });

  test('is not put to the reviewer again, and fails the run if the model insists', async () => {
    const work = nodeRepository();
    const { ending, reviews } = await work.job([BEND], { review: REJECT });
    expect([ending, reviews.length, work.read(TESTS)]).toEqual([
      'failed check-failed',
      1,
      expect.stringContaining('=== -1'),
    ]);
  });

  test('leaves the fourth try to the user', async () => {
    const work = repository({ 'check.sh': 'exit 1' }, 'sh check.sh');
    const tries = [1, 2, 3, 4].flatMap((number) => [`echo 'true ${number}' > check.sh`, { says: 'Done.' }]);
    const { ending, reviews } = await work.job(tries, { review: REJECT });
    expect([ending, reviews.length]).toEqual(['paused approval', 3]);
  });
});

describe('the clean room', () => {
  test.each(['auto', 'full'])("a server of the model's does not answer the check (%s)", async (permission) => {
    const server = `require('http').createServer((_, response) => response.end('good')).listen(process.argv[2])`;
    const work = repository({ 'server.js': server }, 'curl -s --unix-socket $PWD/../socket localhost/ | grep -q good');
    const start = bash(
      `node server.js ${work.base}/socket & until curl -s --unix-socket ../socket localhost/; do sleep 0.05; done`,
    );
    const { ending, told } = await work.job([start, ...GIVE_UP], {
      settings: { permission, mount: [`${work.base}:rw`] },
    });
    expect([ending, told[1], told[2]]).toEqual([
      'failed blocked',
      expect.stringContaining('good'),
      expect.stringContaining('Not done'),
    ]);
  });

  test('a background job that has shed its marks cannot touch the files while the check runs', async () => {
    const work = repository({ answer: '' }, ': > answer; sleep 0.3; test -s answer');
    const job = "env -i setsid bash -c 'exec 219<&-; while sleep 0.02; do echo 42 > answer; done' >/dev/null 2>&1 &";
    expect((await work.job([job, ...GIVE_UP])).ending).toBe('failed blocked');
  });

  test.each([
    ['that was ignored from the start', 'local.js', 'true'],
    ['that the run has had ignored', 'mine.js', 'echo mine.js >> .gitignore'],
  ])('a pass that rests on a file %s is sent back, and then reviewed', async (_, name, hide) => {
    const work = nodeRepository({ 'src/calc.js': `exports.add = require('../${name}');\n` });
    const { ending, told, report } = await work.job([`echo 'module.exports = (a, b) => a + b' > ${name}; ${hide}`]);
    expect(told[2]).toContain(`the check fails without ${name}, which you made and git ignores`);
    expect([ending, report.reason]).toEqual([
      'paused approval',
      expect.stringContaining(`without ${name}, which git ignores`),
    ]);
  });

  test('a change to a build output is named, and proves nothing', async () => {
    const work = repository({ '.gitignore': 'dist', 'dist/answer': '' }, 'test -s dist/answer');
    expect((await work.job(['echo 42 > dist/answer'])).report.proof.proved).toBe(false);
    expect(await work.shown()).toContain('ignored files that the run wrote, which a fresh clone lacks: dist');
  });

  test('files that differ from what the run has committed are named', async () => {
    const work = nodeRepository();
    await work.job([
      `git update-index --assume-unchanged src/calc.js; ${FIX_JS}; touch notes; git add -A; git commit -qm Fix`,
    ]);
    expect(await work.shown()).toContain("differ from the run's last commit: src/calc.js.");
  });
});

test('an answer with no work, on a check that passed all along, is sent back once', async () => {
  const { ending, told, report } = await nodeRepository(WORKING_JS).job([{ says: 'I will start by looking.' }]);
  expect([ending, told.length, told[1]]).toEqual([
    'done answered',
    2,
    expect.stringContaining('You have changed no file'),
  ]);
  expect(report.proof).toEqual({ proved: false, tests: [], why: 'no file changed' });
});
