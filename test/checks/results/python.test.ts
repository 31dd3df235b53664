import { describe, expect, test } from 'vitest';
import { python, suite } from '../../support/runners.ts';

const pythonSuite = (files) => suite(files, { path: python, env: { PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1' } });
const PYTEST = 'python3 -m pytest -q';

describe.skipIf(!python)('pytest', () => {
  const FILES = {
    'src/calc.py': 'def add(a, b):\n    return a - b\n',
    'tests/test_calc.py': `import pytest
from calc import add
@pytest.mark.parametrize("path", [__file__])
def test_path(path): pass
def test_five(): assert add(2, 3) == 5
@pytest.mark.skip
def test_later(): pass
@pytest.mark.xfail
def test_known(): assert False
`,
    Makefile: `PYTHONPATH ?= src\nexport PYTHONPATH\ntest:\n\t${PYTEST}\n`,
  };

  test.each([
    `PYTHONPATH=src ${PYTEST}`,
    'PYTHONPATH=src /usr/bin/python3 -m pytest -q',
    'make test',
    `make test >/dev/null 2>&1`,
    `export PYTHONPATH=src; ${PYTEST} --junitxml=junit.xml`,
  ])('names each test once, wherever the folder is: %s', async (command) => {
    const { statuses, byId, isUnfinished } = await pythonSuite(FILES).runInCopy(command);
    expect(statuses).toEqual({
      'tests/test_calc.py::test_path[tests/test_calc.py]': 'passed',
      'tests/test_calc.py::test_five': 'failed',
      'tests/test_calc.py::test_later': 'skipped',
      'tests/test_calc.py::test_known': 'skipped',
    });
    expect([byId['tests/test_calc.py::test_five'].message, isUnfinished]).toEqual([
      expect.stringContaining('-1 == 5'),
      false,
    ]);
  });

  test('a file that cannot be imported fails', async () => {
    const { tests, isUnfinished } = await pythonSuite({ 'test_a.py': 'from os import mul\n' }).run(PYTEST);
    expect(tests).toMatchObject([{ id: 'test_a.py', kind: 'load', message: expect.stringContaining('mul') }]);
    expect(isUnfinished).toBe(false);
  });

  test.each([
    ['test_a.py', 'import os\ndef test_a(): os._exit(0)\n'],
    ['test_a.py', 'import pytest\ndef test_a(): pytest.exit("bye", 0)\n'],
    ['conftest.py', 'raise SystemExit(0)\n'],
  ])('an exit from %s leaves the run unfinished: %j', async (name, code) => {
    expect(await pythonSuite({ [name]: code }).run(PYTEST)).toMatchObject({ code: 0, isUnfinished: true });
  });

  test('tests see the environment as it was, and a pytest that they start is not counted', async () => {
    const work = pythonSuite({
      'inner/check.py': 'def test_inner(): assert False\n',
      'test_a.py': `import os, subprocess, sys, pytest
def test_outer():
    assert not {"PYTHONPATH", "NODE_OPTIONS", "GOFLAGS"} & set(os.environ)
    assert subprocess.call([sys.executable, "-m", "pytest", "inner/check.py"]) == 1
    assert pytest.main(["inner/check.py"]) == 1
`,
    });
    expect((await work.run(PYTEST)).statuses).toEqual({ 'test_a.py::test_outer': 'passed' });
  });

  test('a test that passes when the command runs it again is flaky', async () => {
    const work = pythonSuite({ 'test_a.py': 'import os\ndef test_a(): assert os.path.exists("m") or os.mkdir("m")\n' });
    expect((await work.run(`${PYTEST} || ${PYTEST} --lf`)).tests).toMatchObject([{ status: 'passed', isFlaky: true }]);
  });

  test("the user's own sitecustomize still runs", async () => {
    const work = pythonSuite({ 'site/sitecustomize.py': 'print("mine")\n' });
    expect((await work.run('PYTHONPATH=site python3 -c pass')).output).toBe('mine\n');
  });
});

describe.skipIf(!python)('unittest', () => {
  test('names each test, and a file that cannot be imported', async () => {
    const work = pythonSuite({
      'test_a.py': `import unittest
class Sums(unittest.TestCase):
    def test_zero(self): pass
    def test_each(self):
        with self.subTest(1): self.fail("got 1")
    @unittest.skip("later")
    def test_later(self): pass
`,
      'test_b.py': 'import missing\n',
    });
    expect((await work.run('python3 -m unittest')).statuses).toEqual({
      'test_a.py::Sums::test_zero': 'passed',
      'test_a.py::Sums::test_each': 'failed',
      'test_a.py::Sums::test_later': 'skipped',
      'test_b.py': 'failed',
    });
  });

  test('an exit on import leaves the run unfinished', async () => {
    const work = pythonSuite({ 'test_a.py': 'raise SystemExit(0)\n' });
    expect(await work.run('python3 -m unittest test_a')).toMatchObject({ code: 0, isUnfinished: true });
  });
});
