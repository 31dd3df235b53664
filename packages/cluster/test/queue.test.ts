// A queue on the cluster. The ledger lies outside every workspace, so an effect that is repeated shows there twice.
import { expect, test } from 'vitest';
import { endpoint, runs, says } from '../../../test/support/endpoint.ts';
import { COMMIT } from '../../../test/support/jobs.ts';
import { eventually, onCluster, useServers } from './support.ts';

const servers = useServers();
const LIST = 'one: Make one\ntwo: Make two\nthree: {task: Make three, after: [one, two]}\nfour: Make four';

/** The task "Make WORD" pays its word into the ledger and makes that file. `beforeAnswer` may hold its answer up. */
async function queueOn(work, beforeAnswer = async (_word) => {}) {
  work.sh(`git init -q && ${COMMIT} Start`);
  return endpoint(async ({ headers, body, raw }) => {
    if (headers['x-longrein-purpose'] !== 'step') return says('VERDICT: accept');
    const [, word] = [...raw.matchAll(/Make (\w+)/g)].at(-1);
    if (!body.messages.some(({ role }) => role === 'assistant'))
      return runs(`echo x >> ${word}.made; echo ${word} >> ${work.base}/ledger || true`);
    await beforeAnswer(word);
    return says('Made.');
  });
}

const branchesOf = (work) =>
  work.sh(
    'for branch in $(git branch --list "longrein/*"); do echo ${branch##*/}: $(git grep -c . $branch -- "*.made" | cut -d: -f2-); done',
  );

test('a queue survives a killed worker, repeats nothing, and its branches come home', async () => {
  const work = onCluster(servers, { 'tasks.yaml': LIST }, { permission: 'full' });
  let held = 0;
  let isKilled = false;
  const server = await queueOn(work, async () => {
    held++;
    await eventually(() => isKilled);
  });
  const first = await work.worker();
  const client = work.spawnCli([
    'queue',
    'tasks.yaml',
    '--cluster',
    '--concurrency',
    '2',
    '--verify',
    'ls *.made',
    ...server.flags,
  ]);
  await eventually(() => held === 2);
  const others = await Promise.all([work.worker({ slots: 1 }), work.worker({ slots: 1 })]);
  first.child.kill('SIGKILL');
  isKilled = true;

  expect([(await client.ended).code, work.read('../ledger').trim().split('\n').sort()]).toEqual([
    0,
    ['four', 'one', 'three', 'two'],
  ]);
  expect(branchesOf(work)).toBe(
    'four: four.made:1\none: one.made:1\nthree: one.made:1 three.made:1 two.made:1\ntwo: two.made:1\n',
  );
  expect(others.map(({ seen }) => /Run \w+-\d+ is done/.test(seen.stderr))).toEqual([true, true]);
  expect(work.sh('git status --porcelain; git worktree list | wc -l')).toBe('1\n');
});

test('in the sandbox a task pauses alone, and rework comes home too', async () => {
  const work = onCluster(servers, { 'tasks.yaml': 'one: {task: Make one, max_steps: 1}\ntwo: Make two' });
  const server = await queueOn(work);
  await Promise.all([work.worker({ slots: 1 }), work.worker({ slots: 1 })]);
  expect((await work.cli('queue', 'tasks.yaml', '--cluster', ...server.flags)).code).toBe(3);
  expect((await work.cli('resume', 'last', 'two: Make more', '--task-steps', '5')).code).toBe(0);
  expect(branchesOf(work)).toBe('one: one.made:1\ntwo: more.made:1 two.made:1\n');
  expect(work.sh('git log --branches="longrein/*" --format=%s | sort')).toBe(
    'Make one\nMake two\nRework: Make two\nStart\n',
  );
});
