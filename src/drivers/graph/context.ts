// What all the nodes of a graph share while one process drives it.
import type { ToolResult } from '../../core/tool.ts';
import type { ActionCache } from './cache.ts';
import type { TaskGraph } from './graph.ts';
import type { GraphDriverContext } from './state.ts';

export interface GraphContext extends GraphDriverContext {
  graph: TaskGraph;
  cache: ActionCache;
  /** The pages that any run of the graph has opened. */
  openedPages: Set<string>;
  /** Prefetches by URL, so that the items of a foreach share one request. */
  sharedFetches: Map<string, Promise<ToolResult>>;
  /** Set once a work item or a node has failed. No further attempt starts after that. */
  hasFailed: boolean;
}
