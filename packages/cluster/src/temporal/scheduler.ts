// Asking Temporal to have a run driven.

import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { depthOf } from '../../../../src/core/children.ts';
import { messageOf, StorageError } from '../../../../src/util/errors.ts';
import { PATIENCE_MS } from '../cluster.ts';
import type { Config } from '../config.ts';
import type { Turn } from './workflow.ts';

const [CALL_MS, RETRY_MS] = [5000, 500];

export interface Scheduler {
  /** Throws at once if Temporal cannot be used. */
  check(): Promise<void>;
  /** It may be called any number of times for a turn. */
  start(turn: Turn): Promise<void>;
}

/** A parent keeps its slot while it waits. With a queue for each depth, it cannot keep one from its children. */
export const queueFor = ({ temporal }: Config, depth: number): string => `${temporal.queue}-${depth}`;

export function connectionOptions({ temporal: { address, apiKey, tls, namespace } }: Config) {
  const { ca: serverRootCACertificate, cert: crt, key, serverName: serverNameOverride } = tls ?? {};
  const clientCertPair = crt && key ? { crt, key } : undefined;
  return {
    address,
    apiKey,
    metadata: { 'temporal-namespace': namespace },
    tls: tls ? { serverRootCACertificate, serverNameOverride, clientCertPair } : false,
  };
}

export const unreachable = ({ temporal }: Config, error: unknown): StorageError =>
  new StorageError(
    `Temporal at ${temporal.address} cannot be used: ${messageOf(error)}. Look at the server, and at cluster.yaml.`,
  );

export function openScheduler(config: Config): Scheduler {
  const { namespace, queue } = config.temporal;
  const channelArgs = { 'grpc.max_reconnect_backoff_ms': 2000 };
  const connection = Connection.lazy({ ...connectionOptions(config), channelArgs });
  const client = new Client({ connection, namespace });
  const soon = <T>(call: () => Promise<T>): Promise<T> => connection.withDeadline(Date.now() + CALL_MS, call);

  return {
    async check() {
      await soon(() => connection.workflowService.describeNamespace({ namespace })).catch((error) => {
        throw unreachable(config, error);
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
      for (const since = performance.now(); ; await sleep(RETRY_MS)) {
        try {
          return void (await soon(() => client.workflow.start('longreinRun', options)));
        } catch (error) {
          if (performance.now() - since > PATIENCE_MS) throw unreachable(config, error);
        }
      }
    },
  };
}
