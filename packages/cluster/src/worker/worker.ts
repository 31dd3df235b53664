// `longrein worker`: takes runs from Temporal's queues until it is told to stop, and then lets each finish its step.

import { setMaxListeners } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ApplicationFailure, activityInfo, heartbeat } from '@temporalio/activity';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import type { ClusterHost, Engine } from '../../../../src/engine.ts';
import type { Env } from '../../../../src/models/providers.ts';
import { homeOf } from '../../../../src/settings/folders.ts';
import { messageOf } from '../../../../src/util/errors.ts';
import { count } from '../../../../src/util/text.ts';
import { removeFolder } from '../../../../src/workspace/files/folders.ts';
import { openCluster } from '../cluster.ts';
import type { Config } from '../config.ts';
import { connectionOptions, queueFor, unreachable } from '../temporal/scheduler.ts';
import type { Activities } from '../temporal/workflow.ts';
import { takeUp } from './claim-run.ts';
import type { Post } from './launch.ts';
import { createTrees } from './trees.ts';

/** An eval, a trial, and helpers five deep. */
const DEPTHS = 7;
const HEARTBEATS = 5;
const MODELS_KEPT_MS = 60_000;

/** Each worker of a machine has a folder of its own. What an earlier one left there was never committed, or is stored. */
function claimFolder({ lock }: Engine, home: string): string {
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

/** Opening a model asks its server questions, so the runs of a tree that come one after another share the answers. */
function modelsIn({ modelsFor }: Engine, place: { env: Env; home: string }): Post['models'] {
  const opened = new Map<string, ReturnType<Post['models']>>();
  return (settings) => {
    const key = JSON.stringify(settings);
    if (!opened.has(key)) setTimeout(() => opened.delete(key), MODELS_KEPT_MS).unref();
    const models = opened.get(key) ?? modelsFor(settings, place, undefined);
    opened.set(key, models);
    models.catch(() => opened.delete(key));
    return models;
  };
}

function activitiesFor(post: Post): Activities {
  const driving = new Map<string, Promise<boolean>>();
  return {
    async drive(turn) {
      const beat = setInterval(heartbeat, post.cluster.config.takeoverMs / HEARTBEATS);
      const key = `${turn.run}/${turn.turn}`;
      // After an outage of its own, Temporal may give a worker a run that it is still driving.
      const work =
        driving.get(key) ??
        takeUp(post, turn, activityInfo().currentAttemptScheduledTimestampMs).finally(() => driving.delete(key));
      driving.set(key, work);
      const isOver = await work
        .catch((error) => post.log(`Run ${turn.run}: ${messageOf(error)}`))
        .finally(() => clearInterval(beat));
      if (isOver) return;
      // The cause stays in the log: this message goes into Temporal's history.
      throw ApplicationFailure.create({
        message: 'The worker has given the run up.',
        nextRetryDelay: isOver === false ? 1 : undefined,
      });
    },
  };
}

export async function work(
  host: ClusterHost,
  config: Config,
  given: Env,
  { slots, drainMs }: { slots: number; drainMs: number },
): Promise<void> {
  const log = (text: string): void => host.say(`${new Date().toISOString()} ${text}`);
  const isOurs = (name: string): boolean =>
    config.secrets.variables.includes(name) || /^PG[A-Z]+$|^LONGREIN_CLUSTER$/.test(name);
  const env = Object.fromEntries(Object.entries(given).filter(([name]) => !isOurs(name)));
  const home = homeOf(env);
  const cluster = await openCluster(host, config, claimFolder(host, home), env, true);
  await (await cluster.scheduler()).check();
  const problem = await host.sandboxProblem(env);
  if (problem) log(`No sandbox: ${problem}. Runs will pause for approvals, unless they have --permission full.`);

  const [draining, closing] = [new AbortController(), new AbortController()];
  setMaxListeners(0, draining.signal, closing.signal);
  const signals = { draining: draining.signal, closing: closing.signal };
  const activities = activitiesFor({
    cluster,
    trees: createTrees(cluster),
    home,
    env,
    models: modelsIn(host, { env, home }),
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
    throw unreachable(config, error);
  });
  const common = { connection, namespace: config.temporal.namespace };
  const workers = await Promise.all([
    Worker.create({
      ...common,
      taskQueue: config.temporal.queue,
      workflowBundle: { codePath: fileURLToPath(new URL('workflow.js', import.meta.url)) },
      // A cached workflow waits for the worker that had it, which may be dead. This one is quick to replay.
      maxCachedWorkflows: 0,
      maxConcurrentWorkflowTaskPolls: 1,
    }),
    ...Array.from({ length: DEPTHS }, (_, depth) =>
      Worker.create({
        ...common,
        taskQueue: queueFor(config, depth),
        activities,
        maxConcurrentActivityTaskExecutions: slots,
        // Each poll of a frozen worker swallows one try.
        maxConcurrentActivityTaskPolls: 1,
        maxHeartbeatThrottleInterval: config.takeoverMs / HEARTBEATS,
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
  // Under nohup it writes to no terminal, and outlives the one that it was started from.
  for (const signal of ['SIGTERM', 'SIGINT', ...(process.stderr.isTTY ? ['SIGHUP'] : [])]) process.on(signal, stop);
  const running = workers.map((worker) => worker.run());
  log(`Ready, with ${count(slots, 'slot')}.`);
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
