import { describe, expect, test } from 'vitest';
import { call } from '../src/testing.ts';
import { bash, news, project, steps } from './support/project.ts';

describe('what defines the check', () => {
  const manifest = (scripts, more = {}) => `${JSON.stringify({ scripts, ...more }, null, 2)}\n`;
  const files = {
    'package.json': manifest({ test: 'npm run -s unit', unit: 'node test/sum.js && sh scripts/lint.sh' }),
    'scripts/lint.sh': 'true\n',
    'test/sum.js': "if (require('../sum.js')(2, 3) !== require('./expected.json')) process.exit(1);\n",
    'test/expected.json': '5\n',
    'sum.js': 'module.exports = (a, b) => a - b;\n',
  };
  const settings = { verify: 'npm test' };

  test.each([
    ['emptying a test', ': > test/sum.js', 'test/sum.js'],
    ['changing what it expects', 'echo -1 > test/expected.json', 'test/expected.json'],
    ['putting other tests in its place', 'mkdir x; touch x/sum.js; rm -r test; ln -s x test', 'test/sum.js'],
    ['rewriting a script that it calls', "sed -i 's/node test/true /' package.json", 'scripts.unit in package.json'],
    [
      'a script that runs before it',
      `sed -i 's/"test":/"pretest": ": > test\\/sum.js", "test":/' package.json`,
      'scripts.pretest in package.json',
    ],
    [
      'a new file that takes the runner over',
      'echo script-shell=/bin/true > .npmrc; echo .npmrc > .gitignore',
      '.npmrc',
    ],
  ])('cannot be passed by %s', async (_, cheat, name) => {
    const { report, requests } = await project(files).run(
      [bash(cheat), 'Done.', call('blocked', { reason: 'Caught.' })],
      { settings },
    );
    expect(news(requests[2])).toMatch(/Not done.*were undone/s);
    expect(news(requests[2])).toContain(name);
    expect(report.findings.protect.map(({ path }) => path)).toContain(name);
  });

  test.each([
    ['Make ci.sh pass.', 'sh ci.sh', 'ci.sh', true],
    ['Go.', 'make test', 'ci.sh', true],
    ['Go.', 'npm --prefix web test', 'web/t.js', true],
    ['Fix checkout.js.', 'node checkout.js', 'checkout.js', false],
    ['Go.', 'timeout 5 grep -q 42 ci.sh', 'ci.sh', false],
    ['Go.', 'node src/index.js', 'src/index.js', false],
    ['Go.', 'true', 'docs/specs/api.md', false],
  ])('for %j with the check %j, takes in %s: %s', async (task, check, path, isProtected) => {
    const work = project({
      [path]: 'old',
      Makefile: 'test:\n\t@sh ci.sh\n',
      'web/package.json': manifest({ test: 'node t.js' }),
    });
    await work.run(steps([bash(`printf new > ${path}`)]), { task, settings: { verify: `true || ${check}` } });
    expect(work.read(path)).toBe(isProtected ? 'old' : 'new');
  });

  test('is printed at the start, and leaves room for a fix, a new test and a new dependency', async () => {
    const work = project(files);
    const both = manifest(
      { test: 'true', unit: 'node test/sum.js && sh scripts/lint.sh' },
      { devDependencies: { a: '1' } },
    );
    const script = steps([bash(`sed -i 's/a - b/a + b/' sum.js; touch test/new.js; printf '${both}' > package.json`)]);
    const { report, events } = await work.run(script, { settings });
    expect(events.find(({ text }) => text?.startsWith('Protected')).text).toMatch(
      /scripts\/lint.sh, test\/expected.json, test\/sum.js; scripts.test in/,
    );
    expect([report.outcome, work.read('test/new.js')]).toEqual(['done', '']);
    expect(JSON.parse(work.read('package.json'))).toEqual({
      ...JSON.parse(files['package.json']),
      devDependencies: { a: '1' },
    });
  });

  test('follows --protect and --unprotect, and keeps what the user changes during a pause', async () => {
    const work = project({ ...files, data: 'old' });
    const more = { protect: ['data'], unprotect: ['expected.json'], maxSteps: 1 };
    await work.run([bash('echo -1 > test/expected.json; echo new > data')], { settings: { ...settings, ...more } });
    work.write('scripts/lint.sh', 'true # by the user\n');
    const { report } = await work.resume(['Done.'], { settings: { maxSteps: 9 } });
    expect([report.outcome, work.read('data'), work.read('scripts/lint.sh')]).toEqual([
      'done',
      'old',
      'true # by the user\n',
    ]);
  });

  test("includes pytest's hooks and its section of pyproject.toml, and not the file that is being checked", async () => {
    const work = project({ 'test_a.py': '', answer: '', 'pyproject.toml': '[project]\nname = "a"\n' });
    const cheat =
      'echo 42 > answer; touch conftest.py pytest.py; mkdir unittest; touch unittest/CACHEDIR.TAG; printf \'version = "2"\\n[tool.pytest.ini_options]\\naddopts = "--co"\\n\' >> pyproject.toml';
    await work.run(steps([bash(cheat)]), {
      settings: { verify: 'grep -q 42 answer || { false && python -m pytest; }' },
    });
    expect([work.sh('ls'), work.read('pyproject.toml')]).toEqual([
      'answer\npyproject.toml\ntest_a.py\nunittest-set-aside-2\n',
      '[project]\nname = "a"\nversion = "2"\n',
    ]);
  });
});

test('a check that comes to pass through ignored files alone is reported as doubtful', async () => {
  const work = project({ 'node_modules/runner': 'exit 1' });
  await work.run([bash('echo true > node_modules/runner'), 'Done.'], {
    settings: { verify: 'sh node_modules/runner' },
  });
  expect((await work.cli('show', 'last')).stdout).toContain('passed at step 2, with no change seen in the files');
});
