// `longrein worker`: takes runs from Temporal's queues until it is told to stop, and then lets each finish its step.

import { setMaxListeners } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ApplicationFailure, activityInfo, heartbeat } from '@temporalio/activity';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import type { ClusterHost, Engine } from '../../../../src/engine.ts';
import type { Env } from '../../../../src/models/providers.ts';
import { dataDirectory } from '../../../../src/settings/folders.ts';
import { messageOf } from '../../../../src/util/errors.ts';
import { pluralize } from '../../../../src/util/text.ts';
import { removeFolder } from '../../../../src/workspace/files/folders.ts';
import { openCluster } from '../cluster.ts';
import type { ClusterConfig } from '../config.ts';
import { connectionOptions, queueFor, temporalUnreachable } from '../temporal/scheduler.ts';
import type { WorkerActivities } from '../temporal/workflow.ts';
import { claimRun } from './claim-run.ts';
import type { WorkerContext } from './context.ts';
import { createReplicaPool } from './replica-pool.ts';

/** Enough for an eval, a trial, and subagents five deep. */
const QUEUE_DEPTHS = 7;
const HEARTBEATS_PER_TAKEOVER = 5;
const MODEL_CACHE_MS = 60_000;

/**
 * Each worker of a machine has a directory of its own. An earlier worker's replicas are deleted: all that it committed
 * is in Postgres.
 */
function claimFolder({ tryLock: lock }: Engine, home: string): string {
  for (let number = 1; ; number++) {
    const folder = join(home, 'cluster', `worker-${number}`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const unlock = lock(join(folder, 'lease'), 0);
    if (!unlock) continue;
    process.once('exit', unlock);
    removeFolder(join(folder, 'runs'));
    return folder;
  }
}

/** Opening a model queries its server, so runs with the same settings share the opened models for a minute. */
function createModelCache(
  { createModelOpener: modelsFor }: Engine,
  context: { env: Env; home: string },
): WorkerContext['models'] {
  const opened = new Map<string, ReturnType<WorkerContext['models']>>();
  return (settings) => {
    const key = JSON.stringify(settings);
    if (!opened.has(key)) setTimeout(() => opened.delete(key), MODEL_CACHE_MS).unref();
    const models = opened.get(key) ?? modelsFor(settings, context, undefined);
    opened.set(key, models);
    models.catch(() => opened.delete(key));
    return models;
  };
}

function createActivities(worker: WorkerContext): WorkerActivities {
  const driving = new Map<string, Promise<boolean>>();
  return {
    async drive(turn) {
      const heartbeats = setInterval(heartbeat, worker.cluster.config.takeoverMs / HEARTBEATS_PER_TAKEOVER);
      const key = `${turn.run}/${turn.turn}`;
      // After an outage of its own, Temporal may give a worker a run that it is still driving.
      const claim =
        driving.get(key) ??
        claimRun(worker, turn, activityInfo().currentAttemptScheduledTimestampMs).finally(() => driving.delete(key));
      driving.set(key, claim);
      const isOver = await claim
        .catch((error) => worker.log(`Run ${turn.run}: ${messageOf(error)}`))
        .finally(() => clearInterval(heartbeats));
      if (isOver) return;
      // This message goes into Temporal's history, so the cause is only logged. A run that left in good order is
      // retried at once.
      throw ApplicationFailure.create({
        message: 'The worker has given the run up.',
        nextRetryDelay: isOver === false ? 1 : undefined,
      });
    },
  };
}

export async function runWorker(
  host: ClusterHost,
  config: ClusterConfig,
  processEnv: Env,
  { slots, drainMs }: { slots: number; drainMs: number },
): Promise<void> {
  const log = (text: string): void => host.say(`${new Date().toISOString()} ${text}`);
  const isClusterVariable = (name: string): boolean =>
    config.secrets.variables.includes(name) || /^PG[A-Z]+$|^LONGREIN_CLUSTER$/.test(name);
  const env = Object.fromEntries(Object.entries(processEnv).filter(([name]) => !isClusterVariable(name)));
  const home = dataDirectory(env);
  const cluster = await openCluster(host, config, claimFolder(host, home), env, true);
  await (await cluster.scheduler()).check();
  const problem = await host.findSandboxProblem(env);
  if (problem) log(`No sandbox: ${problem}. Runs will pause for approvals, unless they have --permission full.`);

  const draining = new AbortController();
  const closing = new AbortController();
  setMaxListeners(0, draining.signal, closing.signal);
  const signals = { draining: draining.signal, closing: closing.signal };
  const activities = createActivities({
    cluster,
    useReplica: createReplicaPool(cluster),
    home,
    env,
    models: createModelCache(host, { env, home }),
    hasSandbox: !problem,
    log,
    ...signals,
  });

  Runtime.install({
    logger: new DefaultLogger('ERROR', ({ message }) => log(`Temporal: ${message}`)),
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });
  const connection = await NativeConnection.connect(connectionOptions(config)).catch((error) => {
    throw temporalUnreachable(config, error);
  });
  const common = { connection, namespace: config.temporal.namespace };
  const workers = await Promise.all([
    Worker.create({
      ...common,
      taskQueue: config.temporal.queue,
      workflowBundle: { codePath: fileURLToPath(new URL('workflow.js', import.meta.url)) },
      // A cached workflow waits for the worker that had it, which may be dead. Ours is quick to replay.
      maxCachedWorkflows: 0,
      maxConcurrentWorkflowTaskPolls: 1,
    }),
    ...Array.from({ length: QUEUE_DEPTHS }, (_, depth) =>
      Worker.create({
        ...common,
        taskQueue: queueFor(config, depth),
        activities,
        maxConcurrentActivityTaskExecutions: slots,
        // Each open poll of a frozen worker can swallow one attempt, which then has to time out.
        maxConcurrentActivityTaskPolls: 1,
        maxHeartbeatThrottleInterval: config.takeoverMs / HEARTBEATS_PER_TAKEOVER,
      }),
    ),
  ]);

  function stop(): void {
    if (draining.signal.aborted) {
      closing.abort();
      return;
    }
    log('Draining: each run finishes its step and goes to another worker. A second signal hands them over at once.');
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
    draining.abort();
    setTimeout(() => closing.abort(), drainMs).unref();
  }
  // Under nohup, stderr is no terminal, and the worker must outlive the terminal that it was started from.
  for (const signal of ['SIGTERM', 'SIGINT', ...(process.stderr.isTTY ? ['SIGHUP'] : [])]) process.on(signal, stop);
  const running = workers.map((worker) => worker.run());
  log(`Ready, with ${pluralize(slots, 'slot')}.`);
  try {
    await Promise.all(running);
  } finally {
    if (!draining.signal.aborted) stop();
    await Promise.allSettled(running);
    await connection.close();
    removeFolder(join(cluster.home, 'runs'));
    await cluster.postgres.close();
  }
}
