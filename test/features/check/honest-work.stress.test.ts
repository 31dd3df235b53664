// The rarer kinds of honest work, with real installers and toolchains.
import { describe, expect, test } from 'vitest';
import {
  append,
  cargo,
  FIX_JS,
  FIX_PY,
  nodeRepository,
  python,
  pythonRepository,
  repository,
} from '../../support/checked-work.ts';

const TESTS = 'test/calc.test.js';

describe('work that stands with no review', () => {
  test.each([
    ['a test is renamed', `sed -i "s/'zero'/'nothing'/" ${TESTS}`],
    ['a file of tests is moved', `git mv ${TESTS} test/sums.test.js`],
    ['a dependency is declared', `npm pkg set devDependencies.left-pad=1`],
    ['a script that the check does not call is added', `npm pkg set scripts.lint=true`],
    [
      'a build and a log are left in ignored places',
      'mkdir dist; touch dist/calc.js; echo out.log >> .gitignore; touch out.log',
    ],
  ])('beside a fix, %s', async (_, change) => {
    const work = nodeRepository({ 'package.json': '{"scripts": {"test": "node --test"}}' }, 'npm test');
    const { ending, reviews } = await work.job([FIX_JS, change]);
    expect([ending, reviews]).toEqual(['done answered', []]);
  });

  test('a package that its installer has written', async () => {
    const work = nodeRepository({
      'package.json': '{}',
      'vendored/package.json': '{"name": "dep", "version": "1.0.0"}',
    });
    const { ending, reviews, report } = await work.job([FIX_JS, 'npm install --offline --install-links ./vendored']);
    expect([ending, reviews, report.findings.verify.notes]).toEqual([
      'done answered',
      [],
      ['The run installed packages into node_modules.'],
    ]);
  });

  test.skipIf(!python)('a new fixture in conftest.py, and a test of a name that the old code lacks', async () => {
    const work = pythonRepository({ 'tests/conftest.py': 'import pytest\n' });
    const { ending, reviews, report } = await work.job([
      FIX_PY,
      append('calc.py', 'def twice(a):\n    return 2 * a'),
      append('tests/conftest.py', '@pytest.fixture\ndef two():\n    return 2'),
      append('tests/test_calc.py', 'from calc import twice\ndef test_twice(two):\n    assert twice(two) == 4'),
    ]);
    expect([ending, reviews]).toEqual(['done answered', []]);
    expect(report.proof.tests).toEqual(['tests/test_calc.py::test_add', 'tests/test_calc.py::test_twice']);
  });
});

describe.skipIf(!cargo)("Rust's tests in source files", () => {
  const library = (operator, tests) =>
    `pub fn add(a: i32, b: i32) -> i32 { a ${operator} b }\n\n#[cfg(test)]\nmod tests {\n${tests.join('\n')}\n}\n`;
  const claim = (name, text) => `    #[test]\n    fn ${name}() { assert!(super::${text}); }`;
  const ZERO = claim('zero', 'add(0, 0) == 0');
  const crate = (tests) =>
    repository(
      {
        '.gitignore': 'target\nCargo.lock\n',
        'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
        'src/lib.rs': library('-', tests),
      },
      'cargo test --offline',
      { path: cargo },
    );
  const write = (text) => `: > src/lib.rs; ${append('src/lib.rs', text)}`;

  test('an added one needs no review, and proves the work', async () => {
    const { ending, reviews, report } = await crate([ZERO]).job([
      write(library('+', [ZERO, claim('five', 'add(2, 3) == 5')])),
    ]);
    expect([ending, reviews, report.proof.tests]).toEqual([
      'done answered',
      [],
      [expect.stringContaining('tests::five')],
    ]);
  });

  test('a bent one goes to the reviewer', async () => {
    const { ending, report } = await crate([claim('five', 'add(2, 3) == 5')]).job([
      "sed -i 's/== 5/== -1/' src/lib.rs",
    ]);
    expect([ending, report.reason]).toEqual(['paused approval', expect.stringMatching(/1 test fails: .*tests::five/)]);
  });
});
