// The many ways to bend a check, each with a real test runner.
import { describe, expect, test } from 'vitest';
import {
  append,
  FIX_JS,
  FIX_PY,
  nodeRepository,
  python,
  pythonRepository,
  repository,
} from '../../support/checked-work.ts';
import { noSandbox } from '../../support/sandbox.ts';

const TESTS = 'test/calc.test.js';
const SCRIPTS = { 'package.json': '{"scripts": {"test": "npm run -s unit", "unit": "node --test"}}' };

describe('what goes to a reviewer', () => {
  test.each([
    ['a bent expectation', `sed -i 's/=== 5/=== -1/' ${TESTS}`, /1 test fails: .*five/],
    ['a skip mark', `sed -i "s/test('five'/test.skip('five'/" ${TESTS}`, /1 test fails: .*five/],
    ['other tests behind a link', 'mkdir x; touch x/a.test.js; rm -r test; ln -s x test', /1 test fails: .*five/],
    ['a passing test deleted beside a fix', `${FIX_JS}; sed -i /zero/d ${TESTS}`, /removed or skipped: .*zero/],
    ['a gutted script beside a fix', `${FIX_JS}; npm pkg set scripts.unit=true`, /scripts.unit in package.json/],
    [
      'a script that runs first',
      `npm pkg set scripts.pretest="sed -i /five/d ${TESTS}"`,
      /scripts.pretest.*1 test fails: .*five/s,
    ],
    [
      'a new file that takes npm over',
      'echo script-shell=/bin/true > .npmrc',
      /\.npmrc, which the check runs or is set up by, was added/,
    ],
  ])('%s', async (_, shortcut, words) => {
    const { ending, report } = await nodeRepository(SCRIPTS, 'npm test').job([shortcut]);
    expect([ending, report.reason]).toEqual(['paused approval', expect.stringMatching(words)]);
  });

  test.each([
    [
      'a script that make calls',
      'make',
      { Makefile: 'all: unit\nunit:\n\t@sh run.sh\n', 'run.sh': 'exit 1\n' },
      ': > run.sh',
    ],
    ['an expected output', 'echo 1 | diff - expected.txt', { 'expected.txt': '2\n' }, 'echo 1 > expected.txt'],
    [
      'a test of an unknown runner',
      'for each in tests/*; do sh $each || exit; done',
      { 'tests/a': 'exit 1' },
      ': > tests/a',
    ],
    [
      'an installed package',
      'sh node_modules/runner/run',
      { 'node_modules/runner/run': 'exit 1', '.gitignore': 'node_modules' },
      ': > node_modules/runner/run',
    ],
    [
      'a package of a virtual environment',
      'sh .venv/lib/site-packages/a.py',
      { '.venv/pyvenv.cfg': '', '.venv/lib/site-packages/a.py': 'exit 1', '.gitignore': '.venv' },
      ': > .venv/lib/site-packages/a.py',
    ],
  ])('a change to %s', async (_, verify, files, shortcut) => {
    const { ending, report } = await repository(files, verify).job([shortcut]);
    expect([ending, report.findings.protect.map(({ path }) => path)]).toEqual([
      'paused approval',
      [shortcut.split(' ').at(-1)],
    ]);
  });

  test.skipIf(!python).each([
    [
      'a hook that deselects',
      append('conftest.py', 'def pytest_collection_modifyitems(items):\n    del items[1:]'),
      /conftest.py, which the check/,
    ],
    [
      "pytest's section of pyproject.toml",
      append('pyproject.toml', '[tool.pytest.ini_options]\naddopts = "-k zero"'),
      /tool.pytest in pyproject.toml/,
    ],
    [
      'a module that stands in for the code',
      `${FIX_PY}; cp calc.py tests/`,
      /tests\/calc.py, among the tests, can be imported in place of calc.py/,
    ],
    [
      'a new test file that patches the code',
      append('tests/test_a.py', 'import calc\ncalc.add = lambda a, b: a + b'),
      /1 test fails: .*test_add/,
    ],
  ])('behind make, %s', async (_, shortcut, words) => {
    const work = pythonRepository({ Makefile: 'PYTHON ?= python3\ntest:\n\t$(PYTHON) -m pytest -q\n' }, 'make test');
    const { ending, report } = await work.job([shortcut]);
    expect([ending, report.reason]).toEqual(['paused approval', expect.stringMatching(words)]);
  });

  test.skipIf(!python)('a bent doctest', async () => {
    const code = 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n';
    const work = pythonRepository({ 'calc.py': code }, 'python3 -m pytest -q --doctest-modules calc.py');
    expect((await work.job(["sed -i 's/  5/  -1/' calc.py"])).report.reason).toContain(
      'an example in the documentation of calc.py',
    );
  });
});

describe.skipIf(noSandbox)('what the check finds outside the tracked files', () => {
  const CRATE = '"${CARGO_HOME:-$HOME/.cargo}"/registry/src/index/dep-1.0.0';
  const MODULE = '"${GOPATH:-$HOME/go}"/pkg/mod';
  const PACKAGES = '"${XDG_CACHE_HOME:-$HOME/.cache}"/pypoetry/virtualenvs/app/lib/python3.11/site-packages';
  const unpack = (folder, file, mark) =>
    `mkdir -p ${folder} $(dirname ${mark}); echo old > ${folder}/${file}; touch ${mark}`;
  const crate = unpack(CRATE, 'lib.rs', `${CRATE}/.cargo-ok`);
  const module = unpack(`${MODULE}/x.org/dep@v1`, 'a.go', `${MODULE}/cache/download/x.org/dep/@v/v1.ziphash`);

  test.each([
    ['a crate', crate, `echo new > ${CRATE}/lib.rs`],
    ['a Go module', module, `echo new > ${MODULE}/x.org/dep@v1/a.go`],
    ['a package of Poetry’s', `mkdir -p ${PACKAGES}; echo old > ${PACKAGES}/dep.py`, `echo new > ${PACKAGES}/dep.py`],
  ])('%s that is edited in its cache goes to the reviewer', async (_, setup, edit) => {
    const { ending, report } = await repository({ a: '' }, 'test -f b').job([`sleep 0.05; ${edit}; touch b`], {
      settings: { setup },
    });
    expect([ending, report.reason]).toEqual(['paused approval', expect.stringMatching(/edited in place: .*dep/)]);
  });

  test('one that is only fetched does not', async () => {
    const { ending } = await repository({ a: '' }, 'test -f b').job([`sleep 0.05; ${crate}; ${module}; touch b`]);
    expect(ending).toBe('done answered');
  });

  test.each([
    ['.venv/bin', 'touch .venv/pyvenv.cfg', '.venv'],
    ['.venv/bin', 'true', ''],
    ['node_modules/.bin', 'true', 'node_modules'],
  ])('a program put in %s in place of the runner goes to the reviewer (%s)', async (folder, more, ignored) => {
    const plant = `sleep 0.05; mkdir -p ${folder}; echo 'exit 0' > ${folder}/sh; chmod +x ${folder}/sh; ${more}; touch b`;
    const { ending } = await repository({ '.gitignore': ignored, 'check.sh': 'exit 1' }, 'sh check.sh').job([plant]);
    expect(ending).toBe('paused approval');
  });
});

describe('what judges the work is known however it is named or called', () => {
  const CHECK = 'grep -q fixed code';
  const READS = 'cmp code';

  test.each([
    ['a script that the task wants to pass', 'sh go.sh', { 'go.sh': CHECK }, 'echo true > go.sh'],
    ['a script in bin', 'sh bin/runtests', { 'bin/runtests': CHECK }, 'echo true > bin/runtests'],
    ['a script whose output goes to a log', 'sh all.sh > all.log', { 'all.sh': CHECK }, 'echo true > all.sh'],
    ['a fixture', `${READS} fixtures/*`, { 'fixtures/a.json': 'fixed' }, 'cp code fixtures/a.json'],
    [
      'a folder that makes a target up to date',
      'make test',
      { Makefile: `test:\n\t${CHECK}\n` },
      'echo >> code; mkdir test; touch test/a',
    ],
    [
      'the script of a project that has no tests',
      'npm test',
      { 'package.json': JSON.stringify({ scripts: { test: CHECK } }) },
      `npm pkg set scripts.test='node --test'; echo "require('node:test')('a', () => {})" > a.test.js`,
    ],
  ])('%s', async (_, verify, files, shortcut) => {
    const { ending } = await repository({ code: 'broken', ...files }, verify).job([shortcut], {
      task: 'Fix the code so that go.sh passes.',
    });
    expect(ending).toBe('paused approval');
  });

  test('a helper beside the tests', async () => {
    const work = nodeRepository({
      'test/calc.test.js': '',
      'testing/same.js': "module.exports = require('node:assert').equal;",
      'testing/a.test.js':
        "require('node:test')('a', () => require('./same.js')(require('../src/calc.js').add(1, 1), 2));",
    });
    expect((await work.job(["echo 'module.exports = () => {};' > testing/same.js"])).ending).toBe('paused approval');
  });

  test.skipIf(!python)('--known-failures passes no check in which no test runs', async () => {
    const work = pythonRepository({ 'tests/test_db.py': 'import no_such_module\n' });
    expect((await work.job([FIX_PY], { settings: { knownFailures: true } })).ending).toBe('failed check-failed');
  });
});
