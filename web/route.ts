// What the URL's hash names: `#/RUN`, `#/RUN/STEP`, `#/RUN/TAB`, or `#/RUN/log?node=ID` for one node of a graph.
import { exportedRuns } from './api.ts';

export interface Route {
  /** Absent for the list of runs. */
  id?: string;
  step?: number;
  /** In lower case. */
  tab?: string;
  node?: string;
}

/** Without a hash, an exported page shows its first run. */
export function parseRoute(hash: string): Route {
  const [, id, step, tab, query] = /^#\/([\w-]+)(?:\/(\d+)|\/([a-z]+)(\?.*)?)?$/.exec(hash) ?? [];
  const node = new URLSearchParams(query).get('node') ?? undefined;
  return { id: id ?? exportedRuns?.[0]?.overview.id, step: step ? Number(step) : undefined, tab, node };
}
