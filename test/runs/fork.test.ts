import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { endpoint, runs, says } from '../support/endpoint.ts';
import { COMMIT } from '../support/jobs.ts';
import { bash, project } from '../support/project.ts';

const COUNT = [1, 2, 3].map((number) => bash(`echo ${number} >> log; echo said-${number * 11}`));
const sent = ({ requests }, index = 0) => JSON.stringify(requests[index].body.messages);

describe('fork', () => {
  const forked = (work, name) => readFileSync(join(work.base, 'fork', name), 'utf8');
  const fork = (work, server, ...args) => work.cli('fork', 'last', '--into', '../fork', ...server.flags, ...args);

  test('has the files, the folder of bash and the protected check of its step, and can be undone and steered', async () => {
    const work = project({ '.gitignore': 'installed\n', installed: 'yes', 'check.sh': 'test -f sub/made' });
    await work.run([bash('mkdir sub; echo true > check.sh; cd sub'), bash('touch later made'), 'Done.', 'Done.'], {
      settings: { verify: 'sh check.sh', protect: ['check.sh'] },
    });
    const server = await endpoint([says('Done.'), runs('touch made'), says('Done.')]);
    const { code, stderr } = await fork(work, server, '--at', '1');
    expect([code, forked(work, 'installed'), forked(work, 'sub/made'), forked(work, 'check.sh')]).toEqual([
      0,
      'yes',
      '',
      'test -f sub/made',
    ]);
    expect(existsSync(join(work.base, 'fork/sub/later'))).toBe(false);
    expect(sent(server)).toContain(`Workspace: ${work.base}/fork`);
    expect(stderr).toContain('Restored, since they are protected');

    const there = (...args) => work.spawnCli(args, { cwd: join(work.base, 'fork') }).ended;
    expect((await there('diff', 'last', '--to', '1')).stdout).toContain('+true');
    expect((await there('replay', 'last', '--check')).code).toBe(0);
    expect((await there('rollback', 'last', '--to', '0')).code).toBe(0);
    expect([existsSync(join(work.base, 'fork/sub')), work.read('sub/later')]).toEqual([false, '']);
  });

  test('has what the user changed before its step, nothing that came later, and no way back to the old folder', async () => {
    const work = project({ a: 'old', 'real/f': 'old' });
    work.sh('ln -s "$PWD/real" link');
    await work.run([bash('touch first'), 'Done.']);
    work.write('a', 'mine');
    await work.resume([call('read', { path: 'a' }), bash('echo LATER'), 'Done.'], { message: 'More.' });
    const server = await endpoint([runs('echo fork > link/f'), says('Done.')]);
    await fork(work, server, '--at', '3');
    expect([forked(work, 'a'), forked(work, 'real/f'), work.read('real/f')]).toEqual(['mine', 'fork\n', 'old']);
    expect(sent(server, 1)).not.toMatch(/LATER|crashed/);
  });

  test('of a run in a worktree works in its own folder', async () => {
    const work = project({ a: '' });
    work.sh(`git init -q; ${COMMIT} Start`);
    await work.run([...COUNT, 'Done.'], { settings: { worktree: true } });
    expect([(await fork(work, await endpoint([says('Done.')]), '--at', '1')).code, forked(work, 'log')]).toEqual([
      0,
      '1\n',
    ]);
  });

  test('replaces a result, and new words take the place of what the user said then', async () => {
    const work = project();
    await work.run(COUNT, { settings: { maxSteps: 1 } });
    await work.resume([...COUNT.slice(1), 'Done.'], { message: 'Old words.', settings: { maxSteps: null } });
    const server = await endpoint([says('Done.')]);
    expect((await fork(work, server, '--at', '1', '--result', 'Disk full.', 'New words.')).code).toBe(0);
    expect(sent(server)).toMatch(/Disk full.*New words/);
    expect(sent(server)).not.toMatch(/"said-11"|Old words/);
  });

  test.each([
    [['--at', '9'], 'has steps 0 to 4'],
    [['--at', '4', '--result', 'x'], 'Step 4 has no call'],
    [['--at', '1', '--model', 'nobody/x'], 'known provider'],
    [['--at', '1', '--into', 'inside'], "inside the run's own folder"],
    [['--at', '1', '--into', '..'], 'is not empty'],
  ])('%j is refused, and leaves nothing behind', async (args, why) => {
    const work = project();
    await work.run([...COUNT, 'Done.']);
    expect(await fork(work, { flags: [] }, ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(why) });
    expect([existsSync(join(work.base, 'fork')), work.sh('ls "$LONGREIN_HOME/runs" | wc -l').trim()]).toEqual([
      false,
      '1',
    ]);
  });
});
