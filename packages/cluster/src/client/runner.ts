// The runner that hands a run over to the cluster's workers, follows it, and pulls its result when it stops.

import type {
  LaunchOptions,
  PreparedRun,
  RunHandle,
  RunListener,
  Runner,
  RunPlan,
} from '../../../../src/runtime/contracts.ts';
import { messageOf, UsageError } from '../../../../src/util/errors.ts';
import type { Cluster } from '../cluster.ts';
import { handOver } from '../hand-over.ts';
import { pullResult } from './pull-result.ts';
import { uploadWorkspace } from './upload-workspace.ts';

/** How long a run may wait for a worker before the user is told. */
const QUEUED_NOTICE_MS = 15_000;

export function createClusterRunner(cluster: Cluster): Runner {
  return {
    isLocal: false,

    async start(localPlan, options) {
      const plan = { ...localPlan, settings: settingsForCluster(localPlan.settings) };
      await plan.input?.prepare?.(plan.settings);
      await (await cluster.scheduler()).check();
      const { leftOut, ...placement } = await uploadWorkspace(cluster, options.app, plan);
      return cluster.host.createRun(options.app, plan, { ...placement, isRemote: true }, (run) =>
        handOverAndFollow(cluster, run, options, leftOut),
      );
    },

    resume: (plan, options) => handOverAndFollow(cluster, plan, options, []),
  };
}

/** The user's memory stays on their machine, and the result comes back as a branch anyway. */
function settingsForCluster(settings: RunPlan['settings']): RunPlan['settings'] {
  if (settings.review)
    throw new UsageError('--review needs the list of features on this machine, so it does not go with --cluster.');
  return { ...settings, worktree: undefined, disable: [...new Set([...(settings.disable ?? []), 'memory' as const])] };
}

async function handOverAndFollow(
  cluster: Cluster,
  run: PreparedRun,
  { app, listener }: LaunchOptions,
  leftOut: string[],
): Promise<RunHandle> {
  const { header, state, features } = run;
  const { say, tailRun: tail, leaveNow } = cluster.host;
  await handOver(cluster, run, { app, listener }, () => ({
    treeSettings: state.settings,
    isProgram: !state.readsMessages,
    leftOut,
  }));

  const queuedNotice = setTimeout(
    () => say('It is waiting for a free worker. "longrein worker" starts one.'),
    QUEUED_NOTICE_MS,
  );
  const onEvent: RunListener = (...args) => {
    clearTimeout(queuedNotice);
    listener?.(...args);
  };
  const finished = tail(app, header, onEvent, state.seq).then(async ({ state: last }) => {
    clearTimeout(queuedNotice);
    const notes = await pullResult(cluster, app, header, last.task).catch((error) => [
      `The result is not home: ${messageOf(error)}\nTo try again: longrein cluster pull ${header.id}`,
    ]);
    for (const note of notes) say(note);
    return last;
  });
  function stop(): void {
    say(
      `\nThe run goes on, on the cluster. "longrein attach ${header.id}" follows it, and "longrein cancel ${header.id}" stops it.`,
    );
    leaveNow();
  }
  return { header, features, finished, stop };
}
