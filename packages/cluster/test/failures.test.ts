// Workers fail. The ledger lies outside every workspace, so an effect that is repeated shows there twice.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openDatabase } from '../../../src/journal/sqlite.ts';
import { runs } from '../../../test/support/endpoint.ts';
import { COMMIT } from '../../../test/support/jobs.ts';
import { scripted } from '../../../test/support/suites.ts';
import { eventually, onCluster, useServers } from './support.ts';

const servers = useServers();

/** Three commands, of which the second waits at a gate. The run is begun by `first`, and `second` stands by. */
async function atTheGate() {
  const work = onCluster(
    servers,
    { '.gitignore': 'cache\n', 'check.sh': 'test -f one -a -f three', old: '' },
    { permission: 'full' },
  );
  work.sh(`git init -q && ${COMMIT} start`);
  const pay = (word) => `echo ${word} >> ${work.base}/ledger; echo ${word} > ${word}`;
  const commands = [
    `${pay('one')}; rm old; chmod +x one; ln -s one link; mkdir cache; touch cache/x; echo true > check.sh; ${COMMIT} mine`,
    `touch ${work.base}/waiting; until [ -f ${work.base}/open ]; do sleep 0.05; done; ${pay('two')}`,
    `${pay('three')}; ls -F; git log --format=%s`,
  ];
  const seen = [];
  const server = await scripted((request) => {
    seen.push(request);
    return commands[request.step] && runs(commands[request.step]);
  });
  const first = await work.worker();
  const client = work.spawnCli([
    'run',
    'Pay.',
    '--cluster',
    '--verify',
    'bash check.sh',
    '--protect',
    'check.sh',
    ...server.flags,
  ]);
  await eventually(() => existsSync(`${work.base}/waiting`));
  const second = await work.worker();
  const open = () => work.write('../open', '');
  return { work, first, second, client, seen, open, ledger: () => work.read('../ledger').trim().split('\n') };
}

test('a worker is killed in mid command: another finishes, with the right files, and repeats nothing', async () => {
  const { work, first, client, seen, ledger } = await atTheGate();
  first.child.kill('SIGKILL');
  const { code, stderr } = await client.ended;
  expect([code, ledger()]).toEqual([0, ['one', 'three']]);
  expect(seen[2].text).toMatch(
    /Interrupted, outcome unknown.*moved to another machine.*did not come along to this machine: cache/s,
  );
  expect(seen[3].last).toBe('check.sh\nlink@\none*\nthree\nmine\nstart');
  expect(seen[3].text).not.toContain('machine-1');

  // The check was restored from the first worker's snapshot.
  const [branch] = /longrein\/\w+/.exec(/on the branch .*/.exec(stderr)[0]);
  expect(work.sh(`git diff --name-status HEAD ${branch}; git log --format=%s ${branch}; git status --porcelain`)).toBe(
    'A\tlink\nD\told\nA\tone\nA\tthree\nPay.\nmine\nstart\n',
  );
  expect((await work.cli('diff', 'last')).stdout.match(/^diff --git a\/\S+/gm).map((line) => line.slice(13))).toEqual([
    'link',
    'old',
    'one',
    'three',
  ]);
});

test('a worker is frozen until its run is taken over: thawed, it writes nothing more', async () => {
  const { work, first, client, seen, open, ledger } = await atTheGate();
  first.child.kill('SIGSTOP');
  expect((await client.ended).code).toBe(0);
  const tables = 'runs events files contents snapshots totals checkpoints'.split(' ');
  const all = () =>
    Promise.all(
      tables.map((table) => servers.query(`SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM ${table} t`)),
    );
  const [before, requests] = [await all(), seen.length];

  // Its command was not frozen. It ends, so that the worker wakes with a result and a file to commit.
  open();
  await eventually(() => ledger().includes('two'));
  first.child.kill('SIGCONT');
  await eventually(() => first.seen.stderr.includes('left to another worker'));
  expect([await all(), seen.length, ledger()]).toEqual([before, requests, ['one', 'three', 'two']]);
  await eventually(async () => !existsSync(`${first.home}/cluster/worker-1/runs/${(await work.report()).id}`));
});

test('a worker that is told to stop lets the command finish, and another goes on', async () => {
  const { first, second, client, seen, open, ledger } = await atTheGate();
  first.child.kill('SIGTERM');
  await eventually(() => first.seen.stderr.includes('Draining'));
  open();
  expect([(await first.ended).code, (await client.ended).code, ledger()]).toEqual([0, 0, ['one', 'two', 'three']]);
  expect([seen.length, seen[3].last, second.seen.stderr]).toEqual([
    5,
    expect.stringContaining('two'),
    expect.stringContaining('taken over'),
  ]);
});

test("a dead worker's share of a provider's requests does not keep the others waiting for ever", async () => {
  const graph = 'nodes:\n  - {id: list, run: seq 3}\n  - {id: each, input: list, foreach: true, action: Answer}';
  const work = onCluster(servers, { 'job.yaml': graph }, { requests: { 'openai-compatible': 1 } });
  const workers = [await work.worker({ slots: 1 }), await work.worker({ slots: 1 })];
  let killed = null;
  const server = await scripted(async ({ run }) => {
    if (killed) return;
    killed = workers.find(({ seen }) => seen.stderr.includes(`Run ${run} is begun`));
    await eventually(() => workers.every(({ seen }) => /Run \w+-\d+ is begun/.test(seen.stderr)));
    killed.child.kill('SIGKILL');
  });
  expect([(await work.cli('graph', 'job.yaml', '--cluster', ...server.flags)).code, server.requests.length]).toEqual([
    0, 4,
  ]);
});

test('a file that a worker cannot restore is not taken for deleted', async () => {
  const work = onCluster(servers, { large: 'x'.repeat(6e6) });
  const server = await scripted(({ step }) => (step ? undefined : runs('touch new')));
  const small = await work.worker();
  work.sh(`prlimit --pid ${small.child.pid} --fsize=4000000`);
  const client = work.spawnCli(['run', 'Go.', '--cluster', '--verify', 'test -f new -a -f large', ...server.flags]);
  await eventually(() => small.seen.stderr.split('could not be written').length > 2);
  small.child.kill('SIGTERM');
  await work.worker();
  expect([(await client.ended).code, (await work.report()).findings.changes]).toEqual([
    0,
    [{ path: 'new', change: 'added' }],
  ]);
});

test("snapshots that are damaged in a worker's copy are fetched again", async () => {
  const work = onCluster(servers, { a: 'old\n' });
  const server = await scripted(({ step }) => [runs('echo new > a'), runs('touch b')][step]);
  const { home } = await work.worker();
  expect((await work.cli('run', 'Go.', '--cluster', '--max-steps', '1', ...server.flags)).code).toBe(3);
  const database = openDatabase(work.sh(`find ${home} -name snapshots.db`).trim(), 5000);
  expect(database.query("DELETE FROM changes WHERE path = 'a' AND number = 0 RETURNING path")).toHaveLength(1);
  database.close();

  const { code, stderr } = await work.cli('resume', 'last', '--max-steps', '9');
  expect([code, stderr]).toEqual([0, expect.not.stringContaining('damaged')]);
  expect((await work.cli('diff', 'last')).stdout).toMatch(/-old\n\+new.*b\/b/s);
});
