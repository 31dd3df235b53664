// The connection to Postgres. Queries and transactions are retried through an outage, so each must be safe to run
// twice.

import { setTimeout as sleep } from 'node:timers/promises';
import { type ConnectionOptions, checkServerIdentity } from 'node:tls';
import pg from 'pg';
import { codeOf, messageOf, StorageError } from '../../../../src/util/errors.ts';
import type { ClusterConfig, TlsConfig } from '../config.ts';

const CONNECT_TIMEOUT_MS = 5000;
const QUERY_TIMEOUT_MS = 120_000;
const RETRY_DELAY_MS = 250;
const MAX_CONNECTIONS = 10;
/** The SQLSTATE codes of a lost connection, a server that is stopping, starting or full, and a deadlock. */
const TRANSIENT_CODES = /^(?:08|57P|53300|40|25P03)/;

export type Sql = <Row = Record<string, unknown>>(text: string, ...values: unknown[]) => Promise<Row[]>;

export interface Postgres {
  query: Sql;
  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

/** Wraps the errors of `pg`, to tell them from those that a transaction's own code throws. */
class DriverError extends Error {}

function sslOptions({ serverName, ...files }: TlsConfig): ConnectionOptions {
  if (!serverName) return files;
  return { ...files, checkServerIdentity: (_, cert) => checkServerIdentity(serverName, cert) };
}

/** `maxOutageMs` gives how long to keep retrying. */
export function connectPostgres(
  { postgres: { url, password, tls }, takeoverMs }: ClusterConfig,
  maxOutageMs: () => number,
): Postgres {
  const address = new URL(url);
  if (password) address.password = encodeURIComponent(password);
  // `pg` would let these parameters of the URL override the `ssl` option.
  if (tls) for (const name of ['ssl', 'sslmode']) address.searchParams.delete(name);
  const pool = new pg.Pool({
    connectionString: address.href,
    ...(tls ? { ssl: sslOptions(tls) } : {}),
    max: MAX_CONNECTIONS,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: QUERY_TIMEOUT_MS,
    keepAlive: true,
    allowExitOnIdle: true,
  });
  // A worker that freezes in a transaction must not block the worker that takes over. The limit is set for each
  // transaction: PgBouncer refuses it as a start-up parameter, and would hand a session's setting to other clients.
  const begin = `BEGIN; SET LOCAL idle_in_transaction_session_timeout = ${Math.ceil(takeoverMs)}`;
  // An unhandled error event would end the process. The next query reports the failure.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));

  const throwDriverError = (cause: unknown): never => {
    throw new DriverError(messageOf(cause) || String(codeOf(cause)), { cause });
  };
  const sqlOn =
    (client: Pick<pg.Pool, 'query'>): Sql =>
    (text, ...values) =>
      client.query(text, values).then(({ rows }) => rows, throwDriverError);

  async function withRetries<T>(work: () => Promise<T>): Promise<T> {
    let failingSince: number | undefined;
    while (true) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof DriverError)) throw error;
        failingSince ??= performance.now();
        const isTransient = !(error.cause instanceof pg.DatabaseError) || TRANSIENT_CODES.test(error.cause.code ?? '');
        if (!isTransient || performance.now() - failingSince >= maxOutageMs())
          throw new StorageError(
            `Postgres at ${address.host} cannot be used: ${error.message}. Look at the server, and at cluster.yaml.`,
          );
      }
      await sleep(RETRY_DELAY_MS);
    }
  }

  return {
    query: (text, ...values) => withRetries(() => sqlOn(pool)(text, ...values)),
    transaction: (work) =>
      withRetries(async () => {
        const client = await pool.connect().catch(throwDriverError);
        const sql = sqlOn(client);
        let isBroken = false;
        try {
          await sql(begin);
          const result = await work(sql);
          await sql('COMMIT');
          return result;
        } catch (error) {
          isBroken = error instanceof DriverError || !(await sql('ROLLBACK').catch(() => false));
          throw error;
        } finally {
          client.release(isBroken);
        }
      }),
    close: () => pool.end(),
  };
}
