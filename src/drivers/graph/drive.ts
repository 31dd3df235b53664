// Driving a graph: each node starts when those before it are made, and the last ones give the answer.

import pLimit from 'p-limit';
import { allOf } from '../../core/children.ts';
import type { Conclusion } from '../../core/driver.ts';
import { stop } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { pageOf } from '../../util/sources.ts';
import { count, oneLine } from '../../util/text.ts';
import { cacheOf } from './cache.ts';
import { clocksFor } from './clock.ts';
import { draft } from './draft.ts';
import { DEFAULT_CONCURRENCY, type Graph, isLastAction, lastNodes, type Node } from './graph.ts';
import { type Made, make } from './node.ts';
import type { Shop } from './piece.ts';
import { review } from './review.ts';
import { brokenIn, type GraphDriverContext } from './state.ts';
import { load, store, textOf } from './values.ts';

export async function drive(context: GraphDriverContext): Promise<Conclusion> {
  const { own, run, host } = context;
  const graph = own.graph?.nodes.length ? own.graph : await draft(context);
  if ('kind' in graph) return graph;
  await checkModels(graph, context);
  const shop: Shop = {
    ...context,
    graph,
    cache: cacheOf(host, run.id),
    opened: new Set(Object.values(own.units).flatMap(({ result }) => result?.opened.map(pageOf) ?? [])),
    fetched: new Map(),
    hasFailed: Object.values(own.units).some(({ result }) => result?.status === 'failed'),
  };

  const made = await makeAll(shop);
  const forbidden =
    made.find(({ isFailed, forbidden }) => isFailed && forbidden) ?? made.find((each) => each.forbidden);
  const again = 'Resuming tries again what did not succeed.';
  if (shop.hasFailed) return stop('node-failed', `${forbidden?.forbidden}. ${again}`);

  const textIn = ({ ref }: Made): string => textOf(load(host.outputs, ref) ?? '');
  const last = made.filter(({ node }) => lastNodes(graph).includes(node));
  const answer = last
    .map((each) => `${last.length > 1 ? `## ${each.node.output}\n\n` : ''}${textIn(each)}`)
    .join('\n\n');
  const gaps = [...new Set(last.flatMap((each) => each.gaps))];
  const lastActions = made.filter(({ node }) => node.work.action && isLastAction(node, graph)).map(textIn);
  const unjudged = await review(answer, lastActions, gaps, shop);
  const whereItIs = async (): Promise<string> =>
    `What there is of the answer is in ${host.outputs.path(await store(host.outputs, answer))}.`;
  if (forbidden)
    return stop('gaps', `No fallback allows this gap: ${forbidden.forbidden}. ${await whereItIs()} ${again}`);
  if (unjudged) return unjudged;

  const broken = brokenIn(own);
  const faults = [
    graph.enforced.require_sources && !own.review?.cited && 'require_sources is not met: no opened source is cited.',
    broken.length > 0 && `A model judges these constraints broken: ${oneLine(broken.join('; '), 400)}.`,
  ].filter(Boolean);
  if (faults.length)
    return stop('constraint', `${faults.join(' ')} ${await whereItIs()} Resuming has the last actions done again.`);

  const open = own.review?.verdicts.filter(({ isMet }) => isMet === undefined) ?? [];
  const reason = [
    `The graph has run${gaps.length ? `, with ${count(gaps.length, 'gap')} that its fallbacks allow` : ''}.`,
    open.length > 0 && `The reviewer gave no verdict on ${count(open.length, 'constraint')}.`,
    own.revision > 0 && !graph.nodes.some(({ work }) => work.action) && 'It has no action to give your message to.',
  ];
  return { kind: 'done', answer, reason: reason.filter(Boolean).join(' ') };
}

async function makeAll(shop: Shop): Promise<Made[]> {
  const { graph, settings } = shop;
  const slots = pLimit(settings.concurrency ?? graph.enforced.concurrency ?? DEFAULT_CONCURRENCY);
  const clockFor = clocksFor(graph, shop);
  const inTurn = createTurns();
  const making = new Map<string, Promise<Made | undefined>>();
  for (const node of graph.nodes) {
    const ready = Promise.all(node.after.map((id) => making.get(id)));
    const made = ready.then(async (before) => {
      const usable = new Map(before.flatMap((each) => (each && mayBuildOn(each, node) ? [[each.node.id, each]] : [])));
      if (usable.size < before.length) shop.hasFailed ||= before.every(Boolean);
      const result =
        usable.size === before.length
          ? await inTurn(node, () => make(node, usable, shop, slots, clockFor(node)))
          : undefined;
      if (result?.isFailed) shop.hasFailed = true;
      return result;
    });
    // After a fault of the harness's own, too, nothing more begins.
    made.catch(() => Object.assign(shop, { hasFailed: true }));
    making.set(node.id, made);
  }
  return (await allOf([...making.values()])).filter((each) => each !== undefined);
}

/** An action can make something of a gap. A command would act as if all were well, unless it is only given fewer items. */
const mayBuildOn = ({ node: earlier, isFailed, forbidden }: Made, { work, inputs }: Node): boolean =>
  !isFailed && (!forbidden || Boolean(work.action) || (Boolean(earlier.foreach) && inputs.includes(earlier.id)));

/** An action with a check has the folder to itself: what other nodes changed meanwhile would be judged as its work. */
function createTurns(): <T>(node: Node, work: () => Promise<T>) => Promise<T> {
  let alone: Promise<unknown> = Promise.resolve();
  const together: Promise<unknown>[] = [];
  return ({ work: { action, verify } }, work) => {
    const isAlone = action && verify;
    const turn = Promise.allSettled([alone, ...(isAlone ? together.splice(0) : [])]).then(work);
    if (isAlone) alone = turn;
    else together.push(turn);
    return turn;
  };
}

async function checkModels({ nodes }: Graph, { host }: GraphDriverContext): Promise<void> {
  for (const { at, work, variants } of nodes) {
    for (const { model } of [work, ...Object.values(variants)].filter((each) => each.model)) {
      await servicesOf(host)
        .catalog.model(model)
        .catch((error) => {
          throw new UsageError(`${at}: ${messageOf(error)}`);
        });
    }
  }
}
