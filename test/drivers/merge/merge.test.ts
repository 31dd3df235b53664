import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { endpoint, refuse, runs, says } from '../../support/endpoint.ts';
import { repository } from '../../support/merges.ts';
import { bash, COMMON_JS, until } from '../../support/project.ts';

const testFile = (name) => `require('node:test')('${name}', () => {});\n`;

/** Nothing of a merge is left in the repository but its commits. */
function expectTidy(work, branch) {
  expect(work.sh('git status --porcelain -uno')).toBe('');
  expect(work.sh("git branch --format='%(refname:short)'").trim().split('\n')).toEqual([branch, 'main']);
  expect(readdirSync(`${work.home}/worktrees`)).toHaveLength(1);
}

describe('merge', () => {
  test('lands a branch that passes on the merged result, once, with no key and beside untracked files', async () => {
    const work = repository({ '.gitignore': 'made\n' });
    const branch = await work.branchWith('touch a', { verify: 'test -f a -a -f made', setup: 'touch made' });
    work.commit('touch mine');
    work.write('tasks.md', '- A list.\n');
    expect(await work.mergeAsJson('last')).toMatchObject({ code: 0, branches: [{ branch, status: 'landed' }] });
    expect(work.sh('ls')).toBe('a\nmine\nreadme.txt\ntasks.md\n');
    expectTidy(work, branch);

    const head = work.head();
    expect(await work.mergeAsJson('last')).toMatchObject({ code: 0, branches: [{ status: 'merged' }] });
    work.sh(`git worktree remove --force ${work.home}/worktrees/* && git branch -d ${branch}`);
    expect(await work.mergeAsJson('last')).toMatchObject({ code: 0, branches: [{ status: 'merged' }] });
    expect(work.head()).toBe(head);
  });

  test.each([
    ['conflicts', 'echo mine > readme.txt', 'conflicts in readme.txt'],
    ['fails', 'touch mine', 'Not with mine'],
  ])('leaves a branch that %s, and says why', async (_, mine, words) => {
    const work = repository();
    const verify = 'grep -q two readme.txt && if [ -f mine ]; then echo Not with $(ls mine); false; fi';
    const branch = await work.branchWith('echo two > readme.txt', { verify });
    work.commit(mine);
    const head = work.head();
    const { code, stderr } = await work.merge('last');
    expect([code, work.head()]).toEqual([1, head]);
    expect(stderr).toMatch(new RegExp(`${branch}: left[\\s\\S]*${words}`));
    expectTidy(work, branch);
  });

  test('counts the tests that either side loses, but not those that the branch itself renamed', async () => {
    const settings = { verify: 'bash check.sh' };
    const files = { ...COMMON_JS, 'check.sh': 'node --test *.test.js', 'old.test.js': testFile('old') };
    const narrow = 'echo "node --test old.test.js" > check.sh';

    const narrowing = repository(files);
    await narrowing.branchWith(narrow, settings);
    narrowing.write('mine.test.js', testFile('mine'));
    narrowing.commit('true');
    expect((await narrowing.mergeAsJson('last')).branches[0].note).toMatch(/no longer runs[\s\S]*mine\.test\.js/);

    const narrowed = repository(files);
    await narrowed.branchWith(
      `touch a; echo "require('node:test')('new', () => void require('fs').statSync('a'))" > new.test.js`,
      settings,
    );
    narrowed.commit(narrow);
    expect((await narrowed.mergeAsJson('last')).branches[0].note).toMatch(/no longer runs[\s\S]*new\.test\.js/);

    const renaming = repository(files);
    await renaming.branchWith('sed -i s/old/renamed/ old.test.js', settings);
    renaming.commit('touch mine');
    expect((await renaming.merge('last')).code).toBe(0);
  });

  test('lets tests that failed before go on failing only with --known-failures', async () => {
    const work = repository({ ...COMMON_JS, 'old.test.js': testFile('old') });
    await work.branchWith('touch a', { verify: 'node --test' });
    work.write('bad.test.js', "require('node:test')('bad', () => { throw 1; });");
    work.commit('true');
    expect((await work.mergeAsJson('last')).branches[0].note).toContain('fails on main without this branch too');
    expect((await work.merge('last', '--known-failures')).code).toBe(0);
  });

  test('says that a branch has no check, and takes one from --verify', async () => {
    const work = repository();
    await work.branchWith('touch a');
    expect((await work.merge('last', '--verify', 'test -f b')).code).toBe(1);
    expect((await work.mergeAsJson('last')).branches).toMatchObject([
      { status: 'landed', note: expect.stringContaining('no check') },
    ]);
  });

  test('checks the merged files, even where the check names the checkout or a build is left over', async () => {
    const work = repository({ '.gitignore': 'built\n', source: '' });
    const verify = `{ [ ! -f source ] || touch built; } && test -f built -a -f ${work.folder}/readme.txt`;
    await work.branchWith('rm source', { verify });
    expect((await work.merge('last')).code).toBe(1);
    expect((await work.merge('last', '--verify', `test ! -f ${work.folder}/source`)).code).toBe(0);
  });

  test('refuses a checkout that is not ready, and a run without a finished branch', async () => {
    const work = repository();
    await work.branchWith('touch a');
    const head = work.head();
    for (const [change, undo, words] of [
      ['echo x >> readme.txt', 'git checkout -q .', 'uncommitted changes to readme.txt'],
      ['git checkout -q --detach', 'git checkout -q main', 'HEAD is detached'],
      ['git rev-parse HEAD > .git/MERGE_HEAD', 'git merge --abort', 'A merge is in progress'],
    ]) {
      work.sh(change);
      expect(await work.merge('last')).toMatchObject({ code: 2, stderr: expect.stringContaining(words) });
      work.sh(undo);
    }
    await work.run([bash('touch b')], { settings: { worktree: true, maxSteps: 1 } });
    expect(await work.mergeAsJson('last')).toMatchObject({ code: 1, branches: [{ status: 'unfinished' }] });
    await work.run(['Done.']);
    expect(await work.merge('last')).toMatchObject({ code: 2, stderr: expect.stringContaining('no branch to merge') });
    expect(work.head()).toBe(head);
  });

  test.each([
    ['untracked', ''],
    ['ignored', 'a'],
  ])('never overwrites an %s file', async (_, rule) => {
    const work = repository();
    await work.branchWith('echo theirs > a');
    work.write('.git/info/exclude', rule);
    work.write('a', 'mine');
    expect((await work.merge('last')).code).toBe(1);
    expect(work.read('a')).toBe('mine');
  });

  test('follows a branch that was renamed and amended, and knows one that was squashed or deleted', async () => {
    const work = repository();
    const branch = await work.branchWith('touch a');
    work.sh(
      `cd ${work.home}/worktrees/* && touch b && git add b && git commit -q --amend -m B && git branch -m ${branch} other`,
    );
    work.sh('git merge -q --squash other && git commit -qm Squashed');
    expect((await work.mergeAsJson('last')).branches).toMatchObject([{ branch: 'other', status: 'merged' }]);
    work.sh('git reset -q --hard HEAD~');
    expect([(await work.merge('last')).code, work.read('b')]).toEqual([0, '']);
    work.sh('git reset -q --hard HEAD~ && git update-ref -d refs/heads/other');
    expect(await work.mergeAsJson('last')).toMatchObject({ code: 1, branches: [{ status: 'left' }] });
  });

  test('checks the commits of submodules too', async () => {
    const work = repository();
    work.sh('git init -q ../lib && cd ../lib && echo 1 > n && git add n && git commit -qm One');
    work.commit('git -c protocol.file.allow=always submodule add -q ../lib lib');
    await work.branchWith('echo 2 > lib/n', { verify: 'grep -q 2 lib/n' });
    work.commit('touch mine');
    const { code, branches } = await work.mergeAsJson('last');
    expect([code, branches[0].note]).toEqual([0, expect.stringContaining('git submodule update')]);
    expect(work.sh('git submodule -q update && cat lib/n')).toBe('2\n');
  });

  test.runIf(process.platform === 'linux')(
    'killed before its run is on record, leaves nothing that the next merge does not remove',
    async () => {
      const work = repository({ '.gitattributes': 'readme.txt filter=gate\n' });
      const branch = await work.branchWith('touch a');
      const [reached, open] = [`${work.base}/reached`, `${work.base}/open`];
      work.sh(`git config filter.gate.smudge 'touch ${reached}; until [ -f ${open} ]; do sleep 0.05; done; cat'`);
      const { child, ended } = work.spawnCli(['merge', 'last'], { through: ['setsid'] });
      await until(() => work.read(reached) !== undefined);
      process.kill(-Number(child.pid), 'SIGKILL');
      await ended;
      work.write(open, '');
      expect((await work.merge('last')).code).toBe(0);
      expectTidy(work, branch);
    },
  );

  describe('while its check is running', () => {
    /** Starts a merge whose check of the merged files waits until `release` is called. */
    async function startHeld() {
      const work = repository();
      const branch = await work.branchWith('touch a');
      const gate = `${work.base}/gate`;
      work.sh(`mkdir ${gate}`);
      const verify = `test -f a && touch ${gate}/reached && until [ -f ${gate}/open ]; do sleep 0.05; done`;
      const held = work.spawnCli(['merge', 'last', '--verify', verify, '--mount', `${gate}:rw`]);
      await until(() => work.read(`${gate}/reached`) !== undefined);
      return { work, branch, held, release: () => work.write(`${gate}/open`, '') };
    }

    test('a kill leaves the checkout as it was, and the next merge tidies up', async () => {
      const { work, branch, held } = await startHeld();
      expect(await work.merge('last')).toMatchObject({ code: 2, stderr: expect.stringContaining('Another merge') });
      held.child.kill('SIGKILL');
      await held.ended;
      expect([work.sh('git status --porcelain'), work.read('a')]).toEqual(['', undefined]);
      expect([(await work.merge('last')).code, work.read('a')]).toEqual([0, '']);
      expectTidy(work, branch);
    });

    test('a commit of the user is kept, and the merge is made anew on it', async () => {
      const { work, held, release } = await startHeld();
      work.commit('touch mine');
      release();
      expect((await held.ended).code).toBe(0);
      expect(work.sh('git ls-tree --name-only main')).toBe('a\nmine\nreadme.txt\n');
    });

    test('a switch to another branch changes neither', async () => {
      const { work, held, release } = await startHeld();
      work.sh('git switch -qc other');
      release();
      expect((await held.ended).code).toBe(2);
      expect(work.sh('git rev-list --count main other')).toBe('1\n');
    });
  });
});

describe('merge --fix', () => {
  async function conflicting() {
    const work = repository();
    const settings = { verify: 'grep -q two readme.txt', setup: 'echo made > by-setup' };
    const branch = await work.branchWith('echo two > readme.txt', settings, 'Count to two.');
    work.commit('echo mine > readme.txt');
    return { work, branch };
  }

  test('lands what the model has resolved, and sends conflict markers back', async () => {
    const { work, branch } = await conflicting();
    const replies = [
      runs('touch tried'),
      says('Done.'),
      runs('rm tried; printf "mine\\ntwo\\n" > readme.txt'),
      says('Done.'),
    ];
    const { flags, requests } = await endpoint(replies);
    const result = await work.mergeAsJson('last', '--fix', ...flags);
    expect(result).toMatchObject({ code: 0, branches: [{ status: 'landed', fixedBy: expect.any(String) }] });
    expect(requests[0].raw).toMatch(/conflicts in readme\.txt.*Count to two/);
    expect([work.read('readme.txt'), work.sh('git ls-files')]).toEqual(['mine\ntwo\n', 'readme.txt\n']);
    expect(work.sh('git rev-parse HEAD^2')).toBe(work.sh(`git rev-parse ${branch}`));
    expectTidy(work, branch);
  });

  test('leaves the branch if the model does not fix it', async () => {
    const { work, branch } = await conflicting();
    const { flags } = await endpoint(() => says('Done.'));
    const { code, branches } = await work.mergeAsJson('last', '--fix', ...flags);
    expect([code, branches[0].note, work.read('readme.txt')]).toEqual([
      1,
      expect.stringContaining('did not fix'),
      'mine\n',
    ]);
    expectTidy(work, branch);
  });

  test('goes on with a fix that has paused', async () => {
    const { work, branch } = await conflicting();
    const noCredit = refuse(402, { error: { message: 'No credit.' } });
    const { flags } = await endpoint([runs('echo mine two > readme.txt'), noCredit, says('Done.')]);
    expect((await work.merge('last', '--fix', ...flags)).code).toBe(3);
    work.commit('touch later');
    expect((await work.merge('last', '--fix', ...flags)).code).toBe(0);
    expect([work.read('readme.txt'), work.read('later')]).toEqual(['mine two\n', '']);
    expectTidy(work, branch);
  });
});
