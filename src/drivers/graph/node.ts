// Taking one node to its output: cutting it into units, and putting their results together.
import pLimit, { type LimitFunction } from 'p-limit';
import { allOf } from '../../core/children.ts';
import { isObject, type Json } from '../../util/json.ts';
import { oneLine } from '../../util/text.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import type { Clock } from './clock.ts';
import { followsLastAction, isLastAction, type Node } from './graph.ts';
import { shortfallOf } from './output.ts';
import type { Piece, Shop } from './piece.ts';
import { finished, type Result, type Summary } from './state.ts';
import { settle } from './unit.ts';
import { isEmpty, itemsOf, load, store } from './values.ts';

const MOST_ITEMS = 100_000;

export interface Made {
  node: Node;
  ref: string;
  /** Its own, and those of all the nodes before it. */
  gaps: string[];
  /** The first of its own that no fallback allows. */
  forbidden?: string;
  /** No later node may build on it. */
  isFailed: boolean;
  stamp: string;
}

export async function make(
  node: Node,
  before: Map<string, Made>,
  shop: Shop,
  slots: LimitFunction,
  clock: Clock,
): Promise<Made | undefined> {
  const { host, own } = shop;
  const { when, foreach } = node;
  const outputOf = (id: string): Json => load(host.outputs, before.get(id)?.ref);
  const isNeeded = !(when && 'node' in when && isEmpty(outputOf(when.node)));
  const items = foreach ? itemsOf(outputOf(foreach)) : [undefined];
  const earlierGaps = [...new Set([...before.values()].flatMap(({ gaps }) => gaps))];
  const isTooLong = items.length > MOST_ITEMS;
  const pieces = isNeeded && !isTooLong ? await piecesOf(node, items, before, earlierGaps, shop, clock) : [];

  // A long foreach takes turns with the other nodes, rather than queueing all its items before them.
  const turns = pLimit(slots.concurrency);
  const all = await allOf(pieces.map((piece) => turns(() => slots(() => settle(piece, shop)))));
  const results = all.filter((result) => result !== undefined);
  const values = results.flatMap(({ ref }) => (ref ? [load(host.outputs, ref)] : []));
  const value = foreach && isNeeded ? values : (values[0] ?? '');

  const gapOf = (result: Result | undefined, index: number): string[] =>
    result?.gap
      ? [`${pieces[index]?.label}: ${result.status === 'done' ? '' : `${result.status}: `}${result.gap}`]
      : [];
  const gaps = all.flatMap(gapOf);
  const isWhole = results.length === all.length && !results.some(({ status }) => status === 'failed');
  const fault = isTooLong
    ? `a foreach takes up to ${MOST_ITEMS} items`
    : isWhole && faultOf(node, value, results, shop);
  const isForgiven = fault && !isTooLong && values.length > 0 && node.fallback.on_missing_data === 'mark_incomplete';
  if (fault) gaps.push(`${node.id}: ${fault}`);

  const counts: Summary['counts'] = isNeeded ? {} : { 'not needed': 1 };
  for (const status of all.map((result) => result?.status ?? 'not run')) counts[status] = (counts[status] ?? 0) + 1;
  const isFailed = !isWhole || Boolean(fault && !isForgiven);
  const summary = { node: node.id, counts, gaps, isFailed };
  if (JSON.stringify(summary) !== JSON.stringify(own.nodes[`/${node.id}`])) await host.record(finished(summary));

  const [forbidden] = all.flatMap((result, index) => (result?.isForbidden ? gapOf(result, index) : []));
  return {
    node,
    ref: await store(host.outputs, value),
    gaps: [...earlierGaps, ...gaps],
    forbidden: fault && !isForgiven ? gaps.at(-1) : forbidden,
    isFailed,
    stamp: digestOf(results.map(({ stamp }) => stamp).join()),
  };
}

/** Of a foreach as a whole. */
function faultOf(node: Node, value: Json, results: Result[], { graph }: Shop): string | undefined {
  if (!node.foreach) return undefined;
  const minItems = node.minItems ?? graph.enforced.min_items;
  const isAllSkipped = results.length > 0 && results.every(({ status }) => status === 'skipped');
  return shortfallOf(value, { node, minItems })?.why ?? (isAllSkipped ? 'every item was skipped' : undefined);
}

async function piecesOf(
  node: Node,
  items: (Json | undefined)[],
  before: Map<string, Made>,
  earlierGaps: string[],
  { graph, host, own }: Shop,
  clock: Clock,
): Promise<Piece[]> {
  const { id, work, variants, when, foreach } = node;
  const inputs = node.inputs
    .flatMap((each) => (each === foreach ? [] : (before.get(each) ?? [])))
    .map((made) => ({ name: made.node.output, ref: made.ref }));
  const gaps = earlierGaps.length ? await store(host.outputs, earlierGaps.join('\n')) : undefined;
  const isList = !foreach && graph.nodes.some((each) => each.foreach === id);
  const isCounted = isList || !graph.nodes.some((each) => each.foreach);
  const minItems = foreach ? undefined : (node.minItems ?? (isCounted ? graph.enforced.min_items : undefined));

  // What comes before it by an edge alone has no output to compare, so it counts whether that was really done again.
  const stamps = node.after.flatMap((each) => (node.inputs.includes(each) ? [] : before.get(each)?.stamp));
  const revision = own.revision && isLastAction(node, graph) ? own.revision : 0;
  // An action that is done again may give the same answer and leave other files, so the commands after it run again too.
  const told = work.action
    ? [graph.goal, graph.judged, graph.enforced.require_sources, revision]
    : revision && followsLastAction(node, graph)
      ? revision
      : undefined;
  const common = JSON.stringify([graph.name, id, work, variants, when, inputs, gaps, stamps, isList, minItems, told]);
  const base = digestOf(common);
  const isListed = isList || (!foreach && node.minItems !== undefined);
  return items.map((item, index) => {
    const digest = digestOf(JSON.stringify([base, item]));
    const label = item === undefined ? id : `${id}[${nameOf(item)}]`;
    return {
      key: `${id} ${index} ${digest}`,
      digest,
      label,
      node,
      item,
      inputs,
      gaps,
      isList: isListed,
      minItems,
      clock,
    };
  });
}

function nameOf(item: Json): string {
  const name = isObject(item) ? (item.name ?? item.id ?? item.title ?? item) : item;
  return oneLine(typeof name === 'string' ? name : JSON.stringify(name), 60);
}
