// The servers fail, so this file has a pair of its own. The ledger lies outside every workspace, and shows a repeated effect twice.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { runs, says } from '../../../test/support/endpoint.ts';
import { times } from '../../../test/support/project.ts';
import { scripted } from '../../../test/support/suites.ts';
import { startServers } from './servers.ts';
import { eventually, onCluster } from './support.ts';

test('Postgres and Temporal restart, and then the worker with the graph is killed: it finishes with nothing lost', async () => {
  const servers = await startServers();
  onTestFinished(servers.stop);
  const work = onCluster(
    servers,
    {
      'job.yaml':
        'nodes:\n  - {id: list, run: seq 16}\n  - {id: each, input: list, foreach: true, action: Pay}\n  - {id: last, input: each, run: cat made-* | sort -n | xargs}',
    },
    { permission: 'full' },
  );
  const ledger = () => (work.read('../ledger') ?? '').split('\n').filter(Boolean);
  const server = await scripted(async ({ text, step, last }) => {
    const [, item] = /<data>\n(\d+)/.exec(text);
    await sleep(300);
    // As a model would, it looks before it repeats what was interrupted.
    const isDue =
      !step || (text.slice(text.lastIndexOf(step > 1 ? last : 'Interrupted')).startsWith('Interrupted') && step < 9);
    const pay = step ? `grep -qx ${item} ${work.base}/ledger || ` : '';
    return isDue ? runs(`${pay}echo ${item} >> ${work.base}/ledger; echo ${item} > made-${item}`) : says(item);
  });
  const workers = [await work.worker({ slots: 2 }), await work.worker({ slots: 2 })];
  const client = work.spawnCli(['graph', 'job.yaml', '--cluster', ...server.flags]);

  await eventually(() => ledger().length >= 2);
  await servers.postgres.stop('SIGQUIT');
  await sleep(1000);
  await servers.postgres.start();
  await eventually(() => ledger().length >= 6);
  await servers.temporal.stop('SIGKILL');
  await servers.temporal.start();
  await eventually(() => ledger().length >= 11);
  const [, id] = /^Run (\w+)/.exec(client.seen.stderr);
  const since = ({ seen }) =>
    seen.stderr.match(new RegExp(`^\\S+(?= Run ${id} is (?:begun|taken over))`, 'gm'))?.at(-1) ?? '';
  workers.sort((a, b) => since(b).localeCompare(since(a)))[0].child.kill('SIGKILL');

  const { code, stdout } = await client.ended;
  const items = times(16, String);
  expect([code, stdout.trim(), ledger().sort((a, b) => a - b)]).toEqual([0, items.join(' '), items]);
  expect((await work.report()).children).toBe(16);
});
