// Talking to Postgres, and waiting out its restarts. Whatever goes through here may be run twice.

import { setTimeout as sleep } from 'node:timers/promises';
import { checkServerIdentity } from 'node:tls';
import pg from 'pg';
import { codeOf, messageOf, StorageError } from '../../../../src/util/errors.ts';
import type { Config } from '../config.ts';

const [CONNECT_MS, QUERY_MS, RETRY_MS] = [5000, 120_000, 250];
const MOST_CONNECTIONS = 10;
/** A lost connection, a server that is stopping, starting or full, and a deadlock. */
const PASSING = /^(?:08|57P|53300|40|25P03)/;

export type Sql = <Row = Record<string, unknown>>(text: string, ...values: unknown[]) => Promise<Row[]>;

export interface Postgres {
  query: Sql;
  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** Marks what the driver throws, as against what the work in a transaction does. */
class Trouble extends Error {}

export function connect({ postgres: { url, password, tls }, takeoverMs }: Config, patienceMs: () => number): Postgres {
  const address = new URL(url);
  if (password) address.password = encodeURIComponent(password);
  // The driver would let these replace `ssl`.
  if (tls) for (const name of ['ssl', 'sslmode']) address.searchParams.delete(name);
  const { serverName, ...files } = tls ?? {};
  const pool = new pg.Pool({
    connectionString: address.href,
    ...(tls && {
      ssl: { ...files, ...(serverName && { checkServerIdentity: (_, cert) => checkServerIdentity(serverName, cert) }) },
    }),
    max: MOST_CONNECTIONS,
    connectionTimeoutMillis: CONNECT_MS,
    query_timeout: QUERY_MS,
    keepAlive: true,
    allowExitOnIdle: true,
    // A worker that freezes in a transaction must not keep its locks from the one that takes over.
    idle_in_transaction_session_timeout: takeoverMs,
  });
  // The next query is told.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));

  const troubled = (cause: unknown): never => {
    throw new Trouble(messageOf(cause) || String(codeOf(cause)), { cause });
  };
  const sqlOn =
    (client: Pick<pg.Pool, 'query'>): Sql =>
    (text, ...values) =>
      client.query(text, values).then(({ rows }) => rows, troubled);

  async function patiently<T>(work: () => Promise<T>): Promise<T> {
    for (let since: number | undefined; ; await sleep(RETRY_MS)) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof Trouble)) throw error;
        since ??= performance.now();
        const mayPass = !(error.cause instanceof pg.DatabaseError) || PASSING.test(error.cause.code ?? '');
        if (!mayPass || performance.now() - since >= patienceMs())
          throw new StorageError(
            `Postgres at ${address.host} cannot be used: ${error.message}. Look at the server, and at cluster.yaml.`,
          );
      }
    }
  }

  return {
    query: (text, ...values) => patiently(() => sqlOn(pool)(text, ...values)),
    transaction: (work) =>
      patiently(async () => {
        const client = await pool.connect().catch(troubled);
        const sql = sqlOn(client);
        let isBroken = false;
        try {
          await sql('BEGIN');
          const result = await work(sql);
          await sql('COMMIT');
          return result;
        } catch (error) {
          isBroken = error instanceof Trouble || !(await sql('ROLLBACK').catch(() => false));
          throw error;
        } finally {
          client.release(isBroken);
        }
      }),
    close: () => pool.end(),
  };
}
