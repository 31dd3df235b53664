// What a new worktree gets from the checkout, and what its branch gets from the worktree.
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { COMMIT, cast, of } from '../../support/jobs.ts';
import { bash, news, steps } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { checkout, fingerprint } from '../../support/worktrees.ts';

const inWorktree = (work, command, settings = {}) =>
  work.run(steps([bash(command)]), { settings: { worktree: true, ...settings } });
const LIST = 'find . -name .git -prune -o -type f ! -name .gitignore -print | LC_ALL=C sort';
const namesIn = (text) => text.trim().replaceAll('./', '').split('\n');
const onBranch = (work, { findings }) => namesIn(work.sh(`git ls-tree -r --name-only ${findings.worktree}`));
const notices = (events) => events.flatMap(({ type, text }) => (type === 'notice' ? text : [])).join('\n');

const RULES = { '.gitignore': 'node_modules\n.env\ndist\ndata\n*.local\n*.log\n' };
const IGNORED = {
  'node_modules/dep/index.js': 'dep',
  '.env': 'MODE=mine',
  'settings.local': 'small',
  'program.local': 'built\0',
  'server.log': 'up',
  'dist/out.js': 'built',
  'data/rows.csv': 'rows',
};

describe('a worktree', () => {
  test('has the dependencies and the small ignored files, and nothing that was built', async () => {
    const { results } = await inWorktree(checkout(RULES, IGNORED), LIST);
    expect(namesIn(results[0].text)).toEqual(['.env', 'node_modules/dep/index.js', 'settings.local']);
  });

  test('has what .worktreeinclude names, as an editor on Windows saves it', async () => {
    const work = checkout({ ...RULES, '.worktreeinclude': '\uFEFFdata/*.csv\r\n\r\n!node_modules\r\n' }, IGNORED);
    expect(namesIn((await inWorktree(work, LIST)).results[0].text)).toEqual([
      '.env',
      '.worktreeinclude',
      'data/rows.csv',
    ]);
  });

  test('has no copy of a file that the run may not read', async () => {
    const { report } = await inWorktree(checkout(RULES, IGNORED), 'true', { deny: ['read(.env)'] });
    expect(['.env', 'settings.local'].map((name) => existsSync(`${report.folder}/${name}`))).toEqual([false, true]);
  });

  test("has its own copy of what a link leads to, so that the user's stays as it is", async () => {
    const work = checkout(RULES, { '../store/dep.js': 'mine', '../secrets.env': 'mine' });
    work.sh('ln -s ../store node_modules; ln -s ../secrets.env .env');
    const { results } = await inWorktree(work, 'for f in .env node_modules/dep.js; do cat $f; echo changed > $f; done');
    expect([results[0].text, work.sh('cat .env node_modules/dep.js')]).toEqual(['minemine', 'minemine']);
  });
});

describe.for(['full', 'auto'])('with --permission %s', (permission) => {
  const each = test.skipIf(permission === 'auto' && noSandbox);
  const EDIT = 'cat .env node_modules/dep/index.js; echo changed | tee .env node_modules/dep/index.js > work.txt';

  each("the branch has the work and none of the copies, and the user's files stay as they are", async () => {
    const work = checkout({ ...RULES, old: '' }, IGNORED, permission);
    const before = fingerprint(work);
    const { report } = await inWorktree(work, `${EDIT}; rm old .gitignore; git add -f .env node_modules`);
    expect([onBranch(work, report), fingerprint(work)]).toEqual([['work.txt'], before]);
  });

  each("a helper has the copies, and its changes to them are not its parent's", async () => {
    const work = checkout(RULES, IGNORED, permission);
    const script = cast({ 'Do the job': [call('agent', { task: 'Help.' })], 'Help.': [bash(EDIT)] });
    const { requests } = await work.run(script);
    expect(news(of(requests, 'Help.')[1])).toContain('MODE=minedep');
    expect(work.sh('cat .env node_modules/dep/index.js work.txt')).toBe('MODE=minedepchanged\n');
  });

  each('a relative --mount names a folder beside the checkout', async () => {
    const work = checkout(RULES, { '../shared/file': 'shared' }, permission);
    const { results } = await inWorktree(work, `cat ${work.path('../shared/file')}`, { mount: ['../shared:ro'] });
    expect(results[0].text).toBe('shared');
  });

  each("what a helper installs does not reach the user's dependencies, and its other ignored files do", async () => {
    const work = checkout({ '.gitignore': 'env*\nvendor\nout\n.*_cache\n' }, { 'vendor/dep': '' }, permission);
    work.sh('python3 -m venv --without-pip env');
    const install = `python3 -m venv --without-pip env2; mkdir out .pytest_cache
      touch env/bin/new vendor/new out/new .pytest_cache/new`;
    await work.run(cast({ 'Do the job': [call('agent', { task: 'Help.' })], 'Help.': [bash(install)] }));
    expect(work.sh('find . -name new -o -name env2')).toBe('./out/new\n');
  });

  function withSubmodule() {
    const work = checkout({ a: '' }, { '../lib/code': 'old\n' }, permission);
    work.sh(`(cd ../lib; git init -q; ${COMMIT} Lib)
      git -c protocol.file.allow=always submodule -q add ../lib lib; ${COMMIT} Add; rm -rf ../lib`);
    return work;
  }

  each('a change in a submodule is on the branch, and not in the checkout', async () => {
    const work = withSubmodule();
    const { report, results } = await inWorktree(work, 'cat lib/code; echo new > lib/code');
    const commit = work.sh(`git rev-parse ${report.findings.worktree}:lib`).trim();
    expect([results[0].text.trim(), work.sh(`git -C lib show ${commit}:code`)]).toEqual(['old', 'new\n']);
    expect([work.read('lib/code'), work.sh('git status --short')]).toEqual(['old\n', '']);
  });

  each("a helper's change in a submodule is merged", async () => {
    const work = withSubmodule();
    await work.run(
      cast({ 'Do the job': [call('agent', { task: 'Help.' })], 'Help.': [bash('echo new >> lib/code; pwd > where')] }),
    );
    expect([work.read('lib/code'), work.read('where')]).toEqual(['old\nnew\n', expect.stringContaining('/annex/')]);
  });
});

describe('the branch', () => {
  test('has a file that the model hid from git', async () => {
    const work = checkout({ a: 'old' });
    const hide = 'git update-index --assume-unchanged a; echo new > a; echo b > b; echo b > .gitignore';
    const { report, events } = await inWorktree(work, hide);
    expect(work.sh(`git show ${report.findings.worktree}:a ${report.findings.worktree}:b`)).toBe('new\nb\n');
    expect(notices(events)).toMatch(/Committed although git would ignore them.*: b/);
  });

  test('has the files of a repository that the model made inside it', async () => {
    const work = checkout({ a: '' });
    const { report } = await inWorktree(work, 'git init -q app; touch app/main.js');
    expect(onBranch(work, report)).toEqual(['a', 'app/main.js']);
  });

  test('has what the set-up wrote only where the model went on to change it', async () => {
    const work = checkout({ a: '' });
    const setup = 'touch made edited; python3 -m venv --without-pip env';
    const { report } = await inWorktree(work, 'echo more >> edited', { setup });
    expect(onBranch(work, report)).toEqual(['a', 'edited']);
  });

  test('has no dependencies that the model installed where nothing ignores them', async () => {
    const work = checkout({ a: '' });
    const install =
      'mkdir node_modules; touch node_modules/dep.js b; python3 -m venv --without-pip venv; rm -f venv/.gitignore';
    expect(onBranch(work, (await inWorktree(work, install)).report)).toEqual(['a', 'b']);
  });

  test('gets its commit from a git that takes longer than other features may take to close', async () => {
    const work = checkout({ '.gitattributes': 'b filter=slow\n' });
    work.sh(`git config filter.slow.clean 'test -f "$HOME/waited" || { touch "$HOME/waited"; sleep 4.2; }; cat'`);
    expect(onBranch(work, (await inWorktree(work, 'echo b > b')).report)).toContain('b');
  });
});

test("gc removes a worktree that holds only the set-up's files, and keeps one with the user's edit", async () => {
  const work = checkout({ a: '' });
  const leave = async () => (await inWorktree(work, 'touch b', { setup: 'touch made' })).report;
  const [untouched, edited] = [await leave(), await leave()];
  work.write(`${edited.folder}/made`, 'mine');
  await work.cli('gc', '--older-than', '0s');
  expect([untouched, edited].map(({ folder }) => existsSync(folder))).toEqual([false, true]);
  expect(onBranch(work, untouched)).toEqual(['a', 'b']);
});
