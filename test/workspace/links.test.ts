import { describe, expect, test } from 'vitest';
import { endpoint, runs, says } from '../support/endpoint.ts';
import { noSandbox } from '../support/sandbox.ts';
import { COMMIT, committed } from '../support/undo.ts';

test('a run follows its folder to where a link leads, with its snapshots and ignore rules', async () => {
  const work = committed({ '.gitignore': '*.log\n', 'a.txt': 'old\n' }, 'echo mine > kept.log');
  const { flags } = await endpoint([runs('echo new > a.txt'), runs('echo two > b.txt; git add b.txt'), says('Done.')]);
  expect((await work.cli('run', 'Go.', '--max-steps', '1', ...flags)).code).toBe(3);
  work.sh(`mv ${work.folder} ${work.base}/renamed; ln -s renamed ${work.folder}`);
  const cli = (...args) => work.spawnCli(args, { cwd: `${work.base}/renamed` }).ended;

  const { code, stderr } = await cli('resume', 'last', '--max-steps', '9');
  expect([code, stderr]).toEqual([0, expect.stringContaining(`moved to ${work.base}/renamed`)]);
  expect(work.sh('git diff --cached --name-only')).toBe('b.txt\n');
  expect((await cli('diff', 'last')).stdout.match(/^\+\+\+.*/gm)).toEqual(['+++ b/a.txt', '+++ b/b.txt']);
  expect((await cli('rollback', 'last', '--to', '0')).code).toBe(0);
  expect(['a.txt', 'b.txt', 'kept.log'].map((name) => work.read(name))).toEqual(['old\n', undefined, 'mine\n']);

  work.sh(`rm ${work.folder}; mv ${work.base}/renamed ${work.folder}`);
  expect((await work.cli('rollback', 'last', '--undo')).code).toBe(0);
  expect(work.read('b.txt')).toBe('two\n');
});

test('--protect, diff and rollback take a glob through a link', async () => {
  const work = committed({ 'real/a.txt': 'old\n', 'real/b.md': 'old\n' }, 'ln -s real linked');
  const { flags } = await endpoint([runs('echo new | tee linked/*'), says('Done.'), says('Done.')]);
  await work.cli('run', 'Go.', '--protect', 'linked/*.txt', ...flags);
  expect([work.read('real/a.txt'), work.read('real/b.md')]).toEqual(['old\n', 'new\n']);
  expect((await work.cli('diff', 'last', 'linked/*.md')).stdout).toContain('+++ b/real/b.md');
  await work.cli('rollback', 'last', '--to', '0', 'linked/b.md');
  expect(work.read('real/b.md')).toBe('old\n');
});

describe.skipIf(noSandbox)('a git directory elsewhere', () => {
  const WORK = `echo work > b.txt; ${COMMIT} work; git config core.fsmonitor ./x; touch "$(git rev-parse --git-path hooks)/pre-push"`;

  test.each([
    ['a link', 'mv .git ../app.git; ln -s ../app.git .git'],
    ['a file', 'git init -q --separate-git-dir ../app.git'],
  ])('behind %s opens with the --mount that is named, but for its config and hooks', async (_, move) => {
    const work = committed({ 'a.txt': 'a\n' });
    work.sh(move);
    const { flags } = await endpoint([runs(WORK), says('Done.'), runs(WORK), says('Done.')]);
    const mount = `${work.base}/app.git:rw`;
    expect((await work.cli('run', 'Go.', ...flags)).stderr).toContain(`--mount '${mount}'`);
    expect(work.sh('git log -1 --format=%s')).not.toBe('work\n');

    expect((await work.cli('run', 'Go.', '--mount', mount, ...flags)).stderr).not.toContain('cannot commit');
    expect(work.sh('git log -1 --format=%s')).toBe('work\n');
    expect(work.read('../app.git/config')).not.toContain('fsmonitor');
    expect(work.read('../app.git/hooks/pre-push')).toBeUndefined();
  });

  test('needs no --mount if it is in the workspace', async () => {
    const work = committed({ '.gitignore': '.meta\n' });
    work.sh('mv .git .meta; ln -s .meta .git');
    const { flags } = await endpoint([runs(WORK), says('Done.')]);
    await work.cli('run', 'Go.', ...flags);
    expect(work.sh('git log -1 --format=%s')).toBe('work\n');
    expect(work.read('.meta/config')).not.toContain('fsmonitor');
  });
});
