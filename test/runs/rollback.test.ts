import { renameSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { endpoint, runs } from '../support/endpoint.ts';
import { bash, news, project, steps, times, until } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';
import { back, committed, damage, treeOf, UNCONFINED } from '../support/undo.ts';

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

  test('shows and undoes what a killed command had done, and knows it from what the user did afterwards', async () => {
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
    const named = async (...flags) => (await work.cli('diff', 'last', ...flags)).stdout.match(/(?<=--git a\/)\S+/g);
    expect([await named(), await named('--to', '0')]).toEqual([['gone', 'made'], null]);
    await work.cli('rollback', 'last', '--to', '0');
    expect(await named()).toEqual(['gone', 'made']);
    expect(work.sh('ls')).toBe('gone\ntheirs\n');
  });

  test('brings back a deleted repository, and the files of an ignored folder, tracked or not', async () => {
    const work = project({ '.gitignore': 'lib/\n', 'lib/x': 'old', 'lib/built': 'old' });
    work.sh('git init -q; git add -f lib/x; git -c user.name=n -c user.email=n@example.com commit -qm one');
    await work.run(steps([bash('rm -rf .git; echo new | tee lib/*')]), UNCONFINED);
    await work.cli('rollback', 'last', '--to', '0');
    expect(work.sh('git log --format=%s; cat lib/x lib/built')).toBe('one\noldold');
  });

  test.each([
    ['far from the run’s', 's/^2$/mine/', 0],
    ['next to the run’s', 's/^9$/mine/', 0],
    ['that adds a line after the run’s', '/^run$/a mine', 0],
    ['of the same line', 's/^run$/mine/', 1],
  ])('with a later edit %s', async (_, edit, code) => {
    const work = committed({ list: `${times(20, (number) => number).join('\n')}\n`, other: 'old' });
    await damage(work, 'sed -i s/^10$/run/ list; echo new > other');
    work.sh(`sed -i '${edit}' list; chmod +x list`);
    const wanted = code ? work.read('list') : work.read('list').replace('run', '10');
    expect([(await back(work)).code, work.read('list'), work.read('other')]).toEqual([
      code,
      wanted,
      code ? 'new\n' : 'old',
    ]);
    expect([(await back(work)).code, work.read('list'), work.sh('test -x list && echo yes')]).toEqual([
      code,
      wanted,
      'yes\n',
    ]);
  });

  test.each([
    ['walked', 0],
    ['watched', 250],
  ])('keeps what the user saves between two calls, in a tree that is %s', async (_, padding) => {
    const work = project({
      list: 'a\nb\nc\n',
      old: '',
      ...Object.fromEntries(times(padding, (number) => [`pad/${number}`, ''])),
    });
    const replies = [bash('sed -i s/a/run/ list'), bash('sed -i s/b/run/ list'), 'Done.'];
    const { report } = await work.run(async () => {
      await sleep(300);
      if (replies.length === 2) work.sh('sed -i s/c/mine/ list; echo mine > notes; rm old');
      if (replies.length === 1) work.write('late', '');
      return replies.shift();
    });
    expect(report.findings.changes).toEqual([{ path: 'list', change: 'modified' }]);
    expect([(await back(work)).code, work.sh('cat list; ls | grep -v pad')]).toEqual([
      0,
      'a\nb\nmine\nlate\nlist\nnotes\n',
    ]);
  });

  test.each(['full', 'auto'])(
    'takes back what a process of the run’s writes between two calls (%s)',
    async (permission) => {
      const work = project({}, noSandbox ? 'full' : permission);
      const replies = [bash('setsid sh -c "sleep 0.3; touch made" >/dev/null 2>&1 &'), bash('true'), 'Done.'];
      await work.run(async () => {
        if (replies.length === 2) await until(() => work.read('made') === '');
        return replies.shift();
      });
      await back(work);
      expect(work.sh('ls')).toBe('');
    },
  );

  test('with --dry-run says what it would do, and with paths does only that', async () => {
    const work = project({ 'src/a': 'old', 'src/[b]': 'old', 'docs/c.md': 'old' });
    await damage(work, 'echo new | tee src/a docs/c.md src/d; rm src/?b?');
    const after = treeOf(work);
    expect([(await back(work, '--dry-run')).stdout, treeOf(work)]).toEqual([
      'restore  docs/c.md\nrestore  src/[b]\nrestore  src/a\ndelete   src/d\n',
      after,
    ]);
    await back(work, '--', './src/[b]', '*.md');
    expect(
      work
        .sh('cat src/* docs/*')
        .match(/old|new/g)
        .sort()
        .join(),
    ).toBe('new,new,old,old');
    await back(work, 'src/');
    expect([work.sh('cat src/* docs/*'), (await back(work, '../x')).code]).toEqual(['oldoldold', 2]);
  });

  test('a workspace that moves pauses the run, which goes on once it is back', async () => {
    const work = project({ a: 'old' });
    const replies = [bash('echo new > a'), bash('touch b')];
    const { report } = await work.run(() => {
      if (replies.length === 1) renameSync(work.path(''), work.path('../elsewhere'));
      return replies.shift();
    });
    renameSync(work.path('../elsewhere'), work.path(''));
    expect([report.outcome, report.cause, work.sh('ls')]).toEqual(['paused', 'moved', 'a\n']);
    await work.resume(['Done.']);
    await back(work);
    expect(work.sh('ls; cat a')).toBe('a\nold');
  });
});

test('diff takes paths and --stat, and shows an ignored file only by its name', async () => {
  const work = committed({ a: '1\n2\n', 'd/b': '--\n', '.gitignore': '.env\n', '.env': 'old\n' });
  await damage(work, "echo 3 > a; echo ++ >> d/b; printf '\\0' > bin; echo new > .env");
  const diff = async (...args) => (await work.cli('diff', 'last', ...args)).stdout;
  expect(await diff('--stat')).toBe('a   | +1 -2\nbin | binary\nd/b | +1 -0\n3 files changed, +2 -2\n');
  const named = async (...paths) => (await diff('--', ...paths)).match(/(?<=^diff --git a\/)\S+/gm);
  expect([await named('d'), await named('.'), await named('.env')]).toEqual([['d/b'], ['a', 'bin', 'd/b'], ['.env']]);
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

test('after a rollback, show and diff both say that the files have been rolled back', async () => {
  const work = project({ 'a.txt': 'old\n' });
  await work.calls(['bash', { command: 'echo new > a.txt' }]);
  await work.cli('rollback', 'last', '--to', '0');
  expect((await work.cli('show', 'last')).stdout).toContain('You have rolled the files back to step 0 (a.txt)');
  expect(await work.cli('diff', 'last')).toMatchObject({
    stdout: expect.stringContaining('+new'),
    stderr: expect.stringContaining('You have rolled the files back to step 0'),
  });
  expect((await work.cli('rollback', 'last', '--undo')).stderr).toContain('The last rollback is undone, in 1 file.');
});
