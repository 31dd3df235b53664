// The context that a command works in, connected to a cluster where the command needs that.
import { createAppContext } from '../app.ts';
import type { AppContext } from '../runtime/contracts.ts';
import type { Flags } from './flags.ts';

/** For a command on stored runs: it knows the cluster's runs too, if a cluster is set up and can be reached. */
export async function openAppWithCluster(): Promise<AppContext> {
  const { withClusterIfReachable } = await import('./load-cluster.ts');
  return withClusterIfReachable(createAppContext());
}

/** For a command that starts a run: connected with --cluster, and otherwise not. */
export async function openAppForNewRun(flags: Flags): Promise<AppContext> {
  const app = createAppContext();
  if (!flags.cluster) return app;
  const { withCluster } = await import('./load-cluster.ts');
  return withCluster(app);
}
