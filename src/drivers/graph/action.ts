// A try at an `action` node: a child run, whose answer is sent back until it is fit to pass on.
import type { ChildResult } from '../../core/children.ts';
import type { Request } from '../../features/subagents/assignment.ts';
import { isObject, type Json, jsonIn, parseJson } from '../../util/json.ts';
import { quoted } from '../../util/shell.ts';
import { addressesIn, pageOf } from '../../util/sources.ts';
import { clip, listed } from '../../util/text.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import { variablesFor } from './command.ts';
import { type ActionRecord, type Call, topLevelOf } from './footprint.ts';
import { isLastAction } from './graph.ts';
import { citedIn, misfitOf, shortfallOf, unopenedIn } from './output.ts';
import type { Attempt, Shop } from './piece.ts';
import * as prompts from './prompts.ts';
import { followed, type Outcome } from './state.ts';
import { listIn, store, textOf } from './values.ts';

/** In the whole graph. */
const MOST_FOLLOW_UPS = 8;

export async function tryAction(attempt: Attempt, shop: Shop): Promise<{ outcome: Outcome; record: ActionRecord }> {
  const { piece, work, way, earlier, timeoutMs } = attempt;
  const { host, own, settings } = shop;
  const topLevel = topLevelOf(host);
  const fetched = await prefetch(attempt, shop);
  const pages = fetched.flatMap(({ source, result }) => ((result.status ?? 'ok') === 'ok' ? addressesIn(source) : []));
  for (const page of pages) shop.opened.add(pageOf(page));

  const { task, isByReference } = await prompts.taskFor(attempt, shop, fetched);
  const exports = Object.entries(variablesFor(piece, shop)).map(([name, value]) => `export ${name}=${quoted(value)}; `);
  const child = await host.tree.run({
    key: `${piece.key} ${own.round}.${earlier.length}`,
    task,
    terms: {
      label: piece.label + (way.followUp ? ', follow-up' : earlier.length ? `, try ${earlier.length + 1}` : ''),
      tools: work.tools && [[...work.tools, ...(isByReference ? ['read', 'grep'] : [])]],
      isJudged: true,
      brief: work.action,
      mayReportGaps: true,
    },
    settings: { model: work.model, verify: work.verify && exports.join('') + work.verify, team: settings.team },
    timeoutMs: timeoutMs === Infinity ? undefined : timeoutMs,
    onRequest: (request) => answer(request as Request, attempt, shop),
  });
  const record = { child: child.id, prefetched: fetched, topLevel };
  return { outcome: await outcomeOf(child, pages, attempt, shop), record };
}

/** `pages` were fetched for it. */
async function outcomeOf(child: ChildResult, pages: string[], attempt: Attempt, { host }: Shop): Promise<Outcome> {
  const { piece } = attempt;
  const opened = [...pages, ...reported(child, 'opened')];
  const value = valueIn(child.answer, attempt);
  const ref = child.answer ? await store(host.outputs, value ?? child.answer) : undefined;
  if (child.outcome !== 'done') {
    const why = clip(child.reason.replace(/\.$/, ''), 600);
    return { ref, opened, trouble: { kind: child.cause === 'timeout' ? 'timeout' : 'failure', why } };
  }
  // Its own words on what is missing are better than a list of the calls that failed.
  const declared = reported(child, 'gaps');
  const lost = [child.findings['outside-calls'] ?? []].flat().map((call) => `${call} failed`);
  const missing = declared.length ? declared : lost;
  const trouble = missing.length ? { kind: 'missing_data' as const, why: listed(missing, 20) } : undefined;
  return { ref, opened, trouble: shortfallOf(value ?? null, piece) ?? trouble };
}

const reported = ({ findings: { assignment } }: ChildResult, what: 'opened' | 'gaps'): string[] =>
  isObject(assignment) ? (assignment[what] as string[]) : [];

function valueIn(answer: string, { work: { schema }, piece }: Attempt): Json | undefined {
  if (schema) return parseJson(answer) ?? (schema.type === 'string' ? answer : jsonIn(answer));
  if (piece.isList) return listIn(answer);
  return (/^[[{]/.test(answer) ? parseJson(answer) : undefined) ?? answer;
}

async function answer(request: Request, attempt: Attempt, shop: Shop): Promise<Json> {
  const { piece } = attempt;
  const { own, host, graph } = shop;
  if (request.kind === 'follow-up') {
    if (own.units[piece.key]?.followUps.includes(request.action)) return prompts.FOLLOW_UP_ADDED;
    if (own.followUps >= MOST_FOLLOW_UPS) return prompts.NO_FOLLOW_UP;
    await host.record(followed({ unit: piece.key, action: request.action }));
    return prompts.FOLLOW_UP_ADDED;
  }

  for (const page of request.opened) shop.opened.add(pageOf(page));
  const value = valueIn(request.answer, attempt);
  if (value === undefined) return prompts.sentBack(`the answer is no JSON${piece.isList ? ' list' : ''}`);
  const isShortOnPurpose = request.hasGaps && piece.node.fallback.on_missing_data;
  const misfit = (await misfitOf(value, attempt)) ?? (isShortOnPurpose ? undefined : shortfallOf(value, piece)?.why);
  if (misfit) return prompts.sentBack(misfit);
  // The addresses in a list are those that the next node is to visit.
  const isCiting = graph.enforced.require_sources && !piece.isList;
  const unopened = isCiting ? unopenedIn(request.answer, (page) => shop.opened.has(page)) : [];
  if (unopened.length) return prompts.unopened(unopened);
  const isUnsourced = isCiting && mustCite(attempt, shop) && !citedIn(request.answer, shop.opened);
  return isUnsourced ? prompts.NO_SOURCE : null;
}

/** The graph's sources are counted in its answer and its last actions. With only one of those, it is for that to cite. */
const mustCite = ({ piece: { node } }: Attempt, { graph }: Shop): boolean =>
  !node.foreach &&
  graph.nodes.every((each) => (each.work.action && isLastAction(each, graph) ? each === node : true)) &&
  isLastAction(node, graph);

export type Fetched = Call & { source: string };

/** What all the items of a foreach name is fetched once. Files are read anew, since earlier nodes may write them. */
function prefetch({ work, piece: { item = '' } }: Attempt, { host, fetched }: Shop): Promise<Fetched[]> {
  return Promise.all(
    (work.prefetch ?? []).map(async (pattern) => {
      const text = /^https?:/.test(pattern) ? encodeURIComponent(textOf(item)) : textOf(item);
      const source = pattern.replace(/\$ITEM\b|\$\{ITEM\}/g, () => text);
      const ref = `p${digestOf(source)}`;
      if (!/^https?:/.test(source))
        return {
          source,
          tool: 'read',
          input: { path: source },
          result: await host.call(ref, 'read', { path: source }),
        };
      const fetching = fetched.get(source) ?? host.call(ref, 'fetch', { url: source });
      if (source === pattern) fetched.set(source, fetching);
      return { source, tool: 'fetch', input: { url: source }, result: await fetching };
    }),
  );
}
