import { rmSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { rollBack } from '../src/runtime/rollback.ts';
import { findRun, siteOf } from '../src/runtime/runs.ts';
import { call } from '../src/testing.ts';
import { endpoint, runs } from './support/endpoint.ts';
import { bash, news, project, steps, times, until } from './support/project.ts';

const treeOf = (work) =>
  work.sh(
    "find . -mindepth 1 -name .git -prune -o -printf '%p %y %m %l\\n' | sort; find . -name .git -prune -o -type f -print0 | sort -z | xargs -0r cksum",
  );

test.each([
  ['walked', 0],
  ['watched', 250],
])('after random changes to a tree that is %s, a rollback to each step gives its tree exactly', async (_, padding) => {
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
  const operation = fc.tuple(fc.constantFrom(...forms), path, path, fc.nat(99)).map(([form, ...args]) => form(...args));
  const property = fc.asyncProperty(
    fc.array(fc.array(operation, { minLength: 1, maxLength: 5 }), { minLength: 4, maxLength: 7 }),
    async (script) => {
      const work = project({
        'a/a': 'start',
        b: 'start',
        ...Object.fromEntries(times(padding, (number) => [`pad/${number}`, ''])),
      });
      const trees = [];
      await work.run(() => {
        const commands = script[trees.push(treeOf(work)) - 1];
        return commands ? bash(`${commands.join('; ')}; echo ${trees.length}`) : 'Done.';
      });
      const site = siteOf(work);
      for (const to of [0, ...[...trees.keys()].reverse(), 2, 0, 3]) {
        expect(await rollBack(site, await findRun(site, 'last'), { to })).toMatchObject({
          kind: 'done',
          uncovered: [],
        });
        expect(treeOf(work), `step ${to}`).toBe(trees[to]);
      }
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 12, endOnFailure: true });
});

describe('rollback', () => {
  test("never touches git's state or what was ignored, even once the run has emptied .gitignore", async () => {
    const work = project({ '.gitignore': 'cache/\n*.log\n', kept: 'old', staged: 'old' });
    work.sh(
      'git init -q; git add -A; git -c user.name=n -c user.email=n@example.com commit -qm one; echo new > staged; git add staged; mkdir cache; echo mine | tee cache/data a.log',
    );
    const state = () => treeOf(work) + work.sh('cksum .git/index; git for-each-ref; git count-objects');
    const before = state();
    await work.run(steps([bash('rm kept; echo x > added; : > .gitignore')]));
    expect((await work.cli('rollback', 'last', '--to', '0')).code).toBe(0);
    expect(state()).toBe(before);
  });

  test('stops where the user has changed a file since, leaves their other work, and can be undone', async () => {
    const work = project({ both: 'old', mine: 'old', theirs: 'old' });
    await work.run(steps([bash('printf run | tee both mine')]));
    for (const name of ['both', 'theirs', 'new']) work.write(name, 'user');
    const files = () => ['both', 'mine', 'theirs', 'new'].map((name) => work.read(name)).join(' ');
    const { code, stderr } = await work.cli('rollback', 'last', '--to', '0');
    expect([code, stderr, files()]).toEqual([1, expect.stringContaining('\n  both\n'), 'user run user user']);
    await work.cli('rollback', 'last', '--to', '0', '--force');
    expect(files()).toBe('old old user user');
    expect(news((await work.resume(['Done.'], { message: 'Again.' })).requests[0])).toContain(
      'rolled the files back to step 0',
    );
    await work.cli('rollback', 'last', '--undo');
    expect([(await work.cli('rollback', 'last', '--to', '0')).code, files()]).toEqual([1, 'user run user user']);
  });

  test('undoes what a killed command had done, and knows it from what the user did afterwards', async () => {
    const work = project({ gone: 'old' });
    const { child, ended } = work.spawnCli([
      'run',
      'Go.',
      ...(await endpoint([runs('rm gone; sleep 0.1; touch made; sleep 100')])).flags,
    ]);
    await until(() => work.read('made') === '');
    child.kill('SIGKILL');
    await ended;
    await until(() => work.sh('ls "$LONGREIN_HOME"/runs/*').includes('died'));
    work.write('sub/theirs', '');
    rmSync(work.path('sub'), { recursive: true });
    work.write('theirs', '');
    await work.cli('rollback', 'last', '--to', '0');
    expect(work.sh('ls')).toBe('gone\ntheirs\n');
  });

  test('brings back a deleted repository, and a file that git tracks although it is ignored', async () => {
    const work = project({ '.gitignore': 'lib/\n', 'lib/x': 'old', 'lib/built': 'old' });
    work.sh('git init -q; git add -f lib/x; git -c user.name=n -c user.email=n@example.com commit -qm one');
    await work.run(steps([bash('rm -rf .git; echo new | tee lib/*')]));
    await work.cli('rollback', 'last', '--to', '0');
    expect(work.sh('git log --format=%s; cat lib/x lib/built')).toBe('one\noldnew\n');
  });

  test('does not delete ignored files that the run has moved', async () => {
    const work = project({ '.gitignore': 'data/\n', 'data/x': 'mine' });
    await work.run(steps([bash('mv data old-data')]));
    expect([(await work.cli('rollback', 'last', '--to', '0')).code, work.read('old-data/x')]).toEqual([1, 'mine']);
  });

  test('names what is too large to cover, at the start and at the rollback, and leaves it', async () => {
    const work = project({ big: 'x'.repeat(5000) });
    const { events } = await work.run(steps([bash('echo >> big; head -c 5000 /dev/zero > bigger; touch small')]), {
      settings: { snapshotFileSize: '4kB' },
    });
    expect(events.some(({ text }) => /does not cover.*: big$/.test(text))).toBe(true);
    expect([(await work.cli('rollback', 'last', '--to', '0')).stderr, work.sh('ls')]).toEqual([
      expect.stringContaining('\n  big\n  bigger'),
      'big\nbigger\n',
    ]);
  });
});

test('diff prints a patch that git applies', async () => {
  const files = {
    'a b.txt': 'one\r\ntwo\r\n',
    gone: 'x\n',
    'run.sh': 'echo',
    latin: Buffer.from('caf\xe9\n', 'latin1'),
  };
  const [work, copy] = [project(files), project(files)];
  await work.run(
    steps([
      bash(
        "sed -i s/one/1/ 'a b.txt'; rm gone; chmod +x run.sh; echo >> run.sh; mkdir d; echo new > d/é; ln -s run.sh link; touch empty; echo x >> latin",
      ),
    ]),
  );
  copy.sh(
    `LONGREIN_HOME=${work.home} node ${process.cwd()}/dist/cli/main.cjs diff $(ls ${work.home}/runs) | git apply --whitespace=nowarn`,
  );
  expect(treeOf(copy)).toBe(treeOf(work));
});

test('gc deletes what is over, by age or quota, and leaves a paused run with its snapshots', async () => {
  const work = project({ a: 'old' });
  await work.run(steps([bash('head -c 3000000 /dev/urandom > big'), bash('rm big')]));
  const paused = await work.run([bash('echo new > a')], { settings: { maxSteps: 1 } });
  const kilobytes = () => Number.parseInt(work.sh('du -sk "$LONGREIN_HOME"'), 10);
  const before = kilobytes();
  expect((await work.cli('gc')).stdout).toBe('');
  await work.cli('gc', '--quota', '1kB');
  expect([work.sh('ls "$LONGREIN_HOME/runs"').trim(), kilobytes() < before - 2500]).toEqual([paused.report.id, true]);
  await work.cli('rollback', 'last', '--to', '0');
  expect(work.read('a')).toBe('old');
});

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
