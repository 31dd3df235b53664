import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bytesFreedBy } from '../../src/workspace/files/folders.ts';
import { bash, project, steps } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';

test('a hard-linked file counts once, and not at all while it has a link elsewhere', () => {
  const work = project({ 'a/both': 'x'.repeat(100), 'a/kept': 'x'.repeat(1000), 'b/own': 'x'.repeat(10) });
  work.sh('ln a/both b/both; ln a/both b/again; ln a/kept b/kept; ln a/kept outside; truncate -s 1G b/sparse');
  expect(bytesFreedBy([work.path('a'), work.path('b')])).toEqual([100, 10]);
});

test.skipIf(noSandbox)('gc frees a disk that is full to the last byte', async () => {
  const work = project({ '../disk/.keep': '' });
  for (const name of ['a', 'b']) await work.run(steps([bash(`seq 100000 | tee ${name}`)]));
  const kept = await work.run(steps([bash('echo c > c')]), { settings: { maxSteps: 1 } });
  const disk = work.path('../disk');
  const fill = `cp -a ${work.home}/runs ${work.home}/folders ${disk}; cat /dev/zero > ${disk}/filler 2> /dev/null`;
  const script = `${fill}; "$@" && ls ${disk}/runs`;
  const through = ['bwrap', '--dev-bind', '/', '/', '--size', '16000000', '--tmpfs', disk, 'sh', '-c', script, 'sh'];
  const gc = await work.spawnCli(['gc', '--quota', '1kB'], { through, env: { LONGREIN_HOME: disk } }).ended;
  expect(gc).toMatchObject({ code: 0, stderr: expect.stringContaining('2 runs deleted') });
  expect(gc.stdout.trim().split('\n').slice(2)).toEqual([kept.report.id]);
});

test.skipIf(noSandbox)("the sandbox's /tmp stays for a resume, and goes when the run is done", async () => {
  const work = project({}, 'auto');
  const { report } = await work.run(steps([bash('echo kept > /tmp/note')]), { settings: { maxSteps: 1 } });
  const tmp = `${work.home}/runs/${report.id}/tmp`;
  expect(readdirSync(tmp)).toContain('note');
  const { results } = await work.resume(steps([bash('cat /tmp/note')]), { settings: { maxSteps: 9 } });
  expect([results[0].text, existsSync(tmp)]).toEqual([expect.stringContaining('kept'), false]);
  const reopened = await work.resume(steps([bash('touch /tmp/new')]), { message: 'More.' });
  expect(reopened.results[0].status).toBe('ok');
});
