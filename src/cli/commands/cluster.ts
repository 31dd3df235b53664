// Declares `worker` and the `cluster` commands, whose code is in the package longrein-cluster.

import type { Command } from 'commander';
import { commandFactory } from './shared.ts';

export function declareClusterCommands(program: Command): void {
  const command = commandFactory(program);
  const cluster = () => import('../load-cluster.ts');
  const SLOTS_FLAG = ['--slots <N>', 'the runs that a worker takes at once, at each depth of a tree', '4'] as const;
  command('worker', "drive a cluster's runs, until SIGTERM", 'worker --slots 8')
    .option(...SLOTS_FLAG)
    .option('--drain-time <TIME>', 'how long it then waits for the steps under way', '10m')
    .action(async (flags) => {
      const { loadCluster, findClusterFile: clusterFile } = await cluster();
      const plugin = await loadCluster();
      await plugin.worker(clusterFile(), flags);
    });

  const clusterCommand = commandFactory(
    command('cluster', 'start a cluster on this machine, and tend the runs of one', 'cluster dev'),
  );
  clusterCommand('dev', 'run Postgres, Temporal and workers here, until Ctrl-C', 'cluster dev --workers 4')
    .option('--workers <N>', 'how many', '2')
    .option(...SLOTS_FLAG)
    .action(async (flags) => {
      const { loadCluster, devClusterFile: devFile } = await cluster();
      const plugin = await loadCluster();
      await plugin.dev(devFile(), flags);
    });
  clusterCommand('pull <run>', "bring a run's result home, as a branch", 'cluster pull last').action(async (run) => {
    const { loadCluster, findClusterFile: clusterFile } = await cluster();
    const plugin = await loadCluster();
    await plugin.pull(clusterFile(), run);
  });
  clusterCommand('remove <runs...>', 'delete runs that have stopped, with their files', 'cluster remove last').action(
    async (runs) => {
      const { loadCluster, findClusterFile: clusterFile } = await cluster();
      const plugin = await loadCluster();
      await plugin.remove(clusterFile(), runs);
    },
  );
}
