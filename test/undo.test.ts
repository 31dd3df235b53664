import { rmSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { rollBack } from '../src/runtime/rollback.ts';
import { findRun, siteOf } from '../src/runtime/runs.ts';
import { endpoint, runs } from './support/endpoint.ts';
import { bash, news, project, steps, times, until } from './support/project.ts';
import { IS_THOROUGH } from './support/thorough.ts';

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
  await fc.assert(property, { seed: 4, numRuns: IS_THOROUGH ? 12 : 4, endOnFailure: true });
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
