// The seam for runs that live on a cluster. The package `longrein-cluster` stands behind it, when a command has loaded it.

import type { NewEvent } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import type { RunHeader } from '../core/journal.ts';
import type { AppContext } from '../runs/runs.ts';
import { UsageError } from '../util/errors.ts';
import type { RunHandle } from './children.ts';
import type { Program } from './launch.ts';
import type { ParentLink, PreparedRun, SessionOptions } from './wiring.ts';

export interface Remote {
  /** Send a new run's files ahead. Returns its folder there, and the program's events with their paths there. */
  place(id: string, program?: Program): Promise<{ folder: string; events: NewEvent[]; notices: string[] }>;
  /** Record the opening, and leave the run to a worker. `ties` are those of a child. */
  handOver(prepared: PreparedRun, sessionOptions: SessionOptions, parentLink?: ParentLink): Promise<RunHandle>;
  /** A child that a worker has, or is about to have, since before its parent was resumed. */
  join(header: RunHeader, features: Feature[], parentLink: ParentLink): Promise<RunHandle | undefined>;
}

let extension = (app: AppContext): AppContext => app;

/** From now on, each site of this process knows the cluster's runs too. */
export function useCluster(extend: typeof extension): void {
  extension = extend;
}

export const extended = (app: AppContext): AppContext => extension(app);

export function remoteOf({ remote }: AppContext): Remote {
  if (!remote) throw new UsageError('No cluster is set up. "longrein cluster dev" starts one on this machine.');
  return remote;
}

export function refuseRemote({ id, isRemote }: RunHeader, what: string): void {
  if (isRemote)
    throw new UsageError(
      `Run ${id} is on the cluster, and cannot be ${what}. "longrein cluster pull ${id}" gets its files.`,
    );
}
