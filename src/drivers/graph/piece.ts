// A unit of work, with all that a try at it needs.

import type { ToolResult } from '../../core/tool.ts';
import type { Json } from '../../util/json.ts';
import type { Cache } from './cache.ts';
import type { Clock } from './clock.ts';
import type { Graph, Node, Work } from './graph.ts';
import type { GraphDriverContext, Try, Way } from './state.ts';

/** What all the units of a graph share while a process drives it. */
export interface Shop extends GraphDriverContext {
  graph: Graph;
  cache: Cache;
  /** The pages that any run of the graph has opened. */
  opened: Set<string>;
  fetched: Map<string, Promise<ToolResult>>;
  /** A unit has failed, so no further try begins. */
  hasFailed: boolean;
}

export interface Input {
  name: string;
  ref: string;
}

export interface Piece {
  key: string;
  /** Of its definition and inputs. */
  digest: string;
  label: string;
  node: Node;
  item?: Json;
  /** Without the list that the item is from. */
  inputs: Input[];
  /** Of the list of what is missing so far. */
  gaps?: string;
  /** A foreach goes through its output. */
  isList: boolean;
  /** If its output is a list. */
  minItems?: number;
  clock: Clock;
}

export interface Attempt {
  piece: Piece;
  way: Way;
  work: Work;
  earlier: readonly Try[];
  timeoutMs: number;
}
