// The commands of a cluster.

import type { Command } from 'commander';
import { under } from './shared.ts';

export function declareCluster(program: Command): void {
  const command = under(program);
  const cluster = () => import('../cluster.ts');
  const SLOTS = ['--slots <N>', 'the runs that a worker takes at once, at each depth of a tree', '4'] as const;
  command('worker', "drive a cluster's runs, until SIGTERM", 'worker --slots 8')
    .option(...SLOTS)
    .option('--drain-time <TIME>', 'how long it then waits for the steps under way', '10m')
    .action(async (flags) => {
      const { loadCluster, clusterFile } = await cluster();
      await (await loadCluster()).worker(clusterFile(), flags);
    });

  const ofCluster = under(
    command('cluster', 'start a cluster on this machine, and tend the runs of one', 'cluster dev'),
  );
  ofCluster('dev', 'run Postgres, Temporal and workers here, until Ctrl-C', 'cluster dev --workers 4')
    .option('--workers <N>', 'how many', '2')
    .option(...SLOTS)
    .action(async (flags) => {
      const { loadCluster, devFile } = await cluster();
      await (await loadCluster()).dev(devFile(), flags);
    });
  ofCluster('pull <run>', "bring a run's result home, as a branch", 'cluster pull last').action(async (run) => {
    const { loadCluster, clusterFile } = await cluster();
    await (await loadCluster()).pull(clusterFile(), run);
  });
  ofCluster('remove <runs...>', 'delete runs that have stopped, with their files', 'cluster remove last').action(
    async (runs) => {
      const { loadCluster, clusterFile } = await cluster();
      await (await loadCluster()).remove(clusterFile(), runs);
    },
  );
}
