// Temporal's client: it starts the workflow that finds a worker for a run.

import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { depthOf } from '../../../../src/core/children.ts';
import { messageOf, StorageError } from '../../../../src/util/errors.ts';
import { type ClusterConfig, MAX_OUTAGE_MS } from '../config.ts';
import type { ScheduledTurn } from './workflow.ts';

const CALL_TIMEOUT_MS = 5000;
const RETRY_DELAY_MS = 500;

export interface Scheduler {
  /** Throws at once if Temporal cannot be used. */
  check(): Promise<void>;
  /** Idempotent: a turn never has two workflows running. */
  start(turn: ScheduledTurn): Promise<void>;
}

/**
 * A parent keeps its slot while it waits for its children. Each depth has its own queue and slots, so parents cannot
 * starve them.
 */
export const queueFor = ({ temporal }: ClusterConfig, depth: number): string => `${temporal.queue}-${depth}`;

export function connectionOptions({ temporal: { address, apiKey, tls, namespace } }: ClusterConfig) {
  const { ca: serverRootCACertificate, cert: crt, key, serverName: serverNameOverride } = tls ?? {};
  const clientCertPair = crt && key ? { crt, key } : undefined;
  return {
    address,
    apiKey,
    metadata: { 'temporal-namespace': namespace },
    tls: tls ? { serverRootCACertificate, serverNameOverride, clientCertPair } : false,
  };
}

export const temporalUnreachable = ({ temporal }: ClusterConfig, error: unknown): StorageError =>
  new StorageError(
    `Temporal at ${temporal.address} cannot be used: ${messageOf(error)}. Look at the server, and at cluster.yaml.`,
  );

export function openScheduler(config: ClusterConfig): Scheduler {
  const { namespace, queue } = config.temporal;
  const channelArgs = { 'grpc.max_reconnect_backoff_ms': 2000 };
  const connection = Connection.lazy({ ...connectionOptions(config), channelArgs });
  const client = new Client({ connection, namespace });
  const withTimeout = <T>(call: () => Promise<T>): Promise<T> =>
    connection.withDeadline(Date.now() + CALL_TIMEOUT_MS, call);

  return {
    async check() {
      await withTimeout(() => connection.workflowService.describeNamespace({ namespace })).catch((error) => {
        throw temporalUnreachable(config, error);
      });
    },
    async start(turn) {
      const options = {
        workflowId: `${turn.run}/${turn.turn}`,
        workflowIdConflictPolicy: 'USE_EXISTING' as const,
        taskQueue: queue,
        workflowTaskTimeout: Math.min(config.takeoverMs, 10_000),
        args: [turn, queueFor(config, depthOf(turn.run)), config.takeoverMs],
      };
      const deadline = performance.now() + MAX_OUTAGE_MS;
      while (true) {
        try {
          await withTimeout(() => client.workflow.start('longreinRun', options));
          return;
        } catch (error) {
          if (performance.now() > deadline) throw temporalUnreachable(config, error);
        }
        await sleep(RETRY_DELAY_MS);
      }
    },
  };
}
