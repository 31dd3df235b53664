import { expect, onTestFinished, test } from 'vitest';
import { engine } from '../../../src/engine.ts';
import { journalContract } from '../../../test/support/journal-contract.ts';
import { project } from '../../../test/support/project.ts';
import { openCluster } from '../src/cluster.ts';
import { readClusterConfig } from '../src/config.ts';
import { createPostgresJournal } from '../src/postgres/journal.ts';
import { onCluster, useServers } from './support.ts';

const servers = useServers();

async function opened() {
  const work = onCluster(servers);
  const cluster = await openCluster(
    engine,
    await readClusterConfig(engine, work.path('../.config/longrein/cluster.yaml'), {}),
    work.home,
    {},
    false,
  );
  onTestFinished(cluster.postgres.close);
  return cluster;
}

test('workers that start together migrate once', async () => {
  await Promise.all([opened(), opened(), opened()]);
  expect(await servers.query('SELECT version FROM longrein_format')).toEqual([{ version: 1 }]);
});

test('the limit on an idle transaction is set for that transaction alone, as PgBouncer needs it', async () => {
  const { postgres } = await opened();
  const read = (sql) => sql("SELECT current_setting('idle_in_transaction_session_timeout') AS value");
  expect([await postgres.transaction(read), await read(postgres.query)]).toEqual([[{ value: '4s' }], [{ value: '0' }]]);
});

journalContract(async () => {
  const set = (change, { id }) => servers.query(`UPDATE runs SET ${change} WHERE id = $1`, id);
  return {
    journal: createPostgresJournal(await opened()),
    drive: (header) => set('is_live = true', header).then(() => () => set('is_live = false', header)),
    fenceOut: (header) => set('fence = fence + 1', header),
  };
});

test('a database of a newer format is refused', async () => {
  await servers.query('UPDATE longrein_format SET version = version + 1');
  await expect(opened()).rejects.toThrow(/newer Longrein/);
  await servers.query('UPDATE longrein_format SET version = version - 1');
});

const read = (text, env = {}) => readClusterConfig(engine, project({ 'cluster.yaml': text }).path('cluster.yaml'), env);

test('cluster.yaml reads as people save it, and takes secrets from variables', async () => {
  const text =
    '\ufeffPostgres: $DB\r\n\r\ntemporal:\r\n  address: t:7233\r\n  api_key: ${KEY}\r\nrequests: {Anthropic: "8"}\r\ntakeover: 45\r\n';
  expect(await read(text, { DB: 'postgres://u@db/x', KEY: 'k' })).toMatchObject({
    postgres: { url: 'postgres://u@db/x' },
    temporal: { apiKey: 'k', tls: {} },
    requests: { anthropic: 8 },
    takeoverMs: 45_000,
    secrets: { variables: ['DB', 'KEY'] },
  });
});

test.each([
  ['postgres: db\ntemporal: t:1', /cluster.yaml:1: url: expected a URL such as postgres/],
  ['postgres: postgres://db', /temporal.address is needed/],
  ['postgres: postgres://db\ntemporal: $WHERE', /cluster.yaml:2: the variable WHERE is not set/],
  ['postgres: postgres://db\ntemporal:\n  address: t:1\n  tls: {ca: none.pem}', /cluster.yaml:4: there is no file at/],
  ['postgress: postgres://db', /Did you mean postgres\?/],
])('a fault in cluster.yaml has its line and cause: %j', (text, error) => expect(read(text)).rejects.toThrow(error));
