import { expect, test } from 'vitest';
import { endpoint, runs, says } from '../support/endpoint.ts';
import { processesOf } from '../support/leftovers.ts';
import { project, until } from '../support/project.ts';

const WAIT = 'touch began; until [ -e go ]; do sleep 0.02; done';
const NOTIFY = ['--notify-command', 'echo "$RUN_OUTCOME" >> ../told'];

test('under nohup a run outlives the hang-up that its process group gets', async () => {
  const work = project();
  const { flags } = await endpoint([runs(WAIT), says('Done.')]);
  const { child, ended } = work.spawnCli(['run', 'Go.', ...flags], { through: ['setsid', 'nohup'] });
  await until(() => work.read('began') === '');
  process.kill(-child.pid, 'SIGHUP');
  work.write('go', '');
  expect(await ended).toMatchObject({ code: 0, stdout: 'Done.\n' });
});

test('a detached run that is killed sends its notice', async () => {
  // A command in a sandbox would not know the id of Longrein's process.
  const work = project({}, 'full');
  const { flags } = await endpoint([runs(`echo $PPID > pid; ${WAIT}`)]);
  await work.cli('run', 'Go.', '--detach', ...NOTIFY, ...flags);
  await until(() => work.read('began') === '');
  process.kill(-Number(work.read('pid')), 'SIGKILL');
  await until(() => work.read('../told'));
  expect(work.read('../told')).toBe('crashed\n');
});

test.each([
  ['ends', (work) => work.write('go', ''), 'done\n'],
  ['is interrupted', (_, child) => child.kill('SIGINT'), undefined],
])('a run that %s sends no notice of a crash', async (_, end, told) => {
  const work = project();
  const { flags } = await endpoint([runs(WAIT), says('Done.')]);
  const { child, ended } = work.spawnCli(['run', 'Go.', ...NOTIFY, ...flags]);
  await until(() => work.read('began') === '');
  end(work, child);
  await ended;
  await until(() => !processesOf(work.folder).length);
  expect(work.read('../told')).toBe(told);
});
