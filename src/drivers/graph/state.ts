// What a graph's run remembers. A unit is a node's work, or that of one item of a foreach.
import * as z from 'zod';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent } from '../../core/feature.ts';
import { oneLine } from '../../util/text.ts';
import type { JobContext } from '../settings.ts';
import type { Graph } from './graph.ts';

/** How a try differs from the node as written. */
const way = z.object({ fallback: z.string().optional(), followUp: z.string().optional() });
export type Way = z.infer<typeof way>;

const outcome = z.object({
  /** Of its output. A try that failed may have a part of one. */
  ref: z.string().optional(),
  opened: z.array(z.string()),
  trouble: z.object({ kind: z.enum(['failure', 'timeout', 'missing_data']), why: z.string() }).optional(),
});
export type Outcome = z.infer<typeof outcome>;
export type Try = Way & Outcome;

const result = outcome.omit({ trouble: true }).extend({
  status: z.enum(['done', 'cached', 'incomplete', 'skipped', 'not needed', 'failed']),
  gap: z.string().optional(),
  /** No fallback allows its gap. */
  isForbidden: z.boolean().optional(),
  /** Changes whenever the work is really done again. */
  stamp: z.string().optional(),
});
export type Result = z.infer<typeof result>;

const summary = z.object({
  node: z.string(),
  counts: z.record(z.string(), z.number()),
  gaps: z.array(z.string()),
  isFailed: z.boolean(),
});
export type Summary = z.infer<typeof summary>;

const verdict = z.object({ constraint: z.string(), isMet: z.boolean().optional(), why: z.string().optional() });
export type Verdict = z.infer<typeof verdict>;

export const countsOf = ({ counts }: Summary): string =>
  Object.entries(counts)
    .map(([status, number], _, all) => (number === 1 && all.length === 1 ? status : `${number} ${status}`))
    .join(', ') || 'no items';

const unit = z.string();
export const defined = defineEvent('graph/defined', z.custom<Graph>(), ({ nodes }) =>
  nodes.length ? `Nodes: ${oneLine(nodes.map(({ id }) => id).join(', '), 200)}` : undefined,
);
export const began = defineEvent('graph/began', z.object({ unit, way }));
export const tried = defineEvent('graph/tried', z.object({ unit, label: z.string(), outcome }), ({ label, outcome }) =>
  outcome.trouble ? `${label}: ${oneLine(outcome.trouble.why, 200)}` : undefined,
);
export const followed = defineEvent('graph/followed', z.object({ unit, action: z.string() }), ({ action }) =>
  oneLine(`Follow-up: ${action}`, 200),
);
export const settled = defineEvent('graph/settled', z.object({ unit, result }));
export const finished = defineEvent('graph/finished', summary, (data) => `${data.node}: ${countsOf(data)}`);
export const reviewed = defineEvent(
  'graph/reviewed',
  z.object({ of: z.string(), verdicts: z.array(verdict), cited: z.number() }),
);

export interface Unit {
  /** The try under way. */
  open?: Way;
  tries: Try[];
  followUps: string[];
  result?: Result;
}

export interface GraphState {
  graph?: Graph;
  /** By a key that changes with their inputs. */
  units: Record<string, Unit>;
  nodes: Record<string, Summary>;
  followUps: number;
  /** A graph that has ended and is resumed starts a new round, with its time anew from `since`. */
  round: number;
  since: number;
  /** How often it has been reopened, by a message or after a broken constraint. The last actions then run again. */
  revision: number;
  hasAnswered?: boolean;
  conclusion?: string;
  review?: { of: string; verdicts: Verdict[]; cited: number };
}

/** The endings that the graph comes to by itself, when nothing is under way. */
const CONCLUSIONS = ['answered', 'check-failed', 'node-failed', 'gaps', 'draft-failed', 'constraint'];

/** The constraints that the last review judged broken, each with its reason. */
export const brokenIn = ({ review }: Readonly<GraphState>): string[] =>
  (review?.verdicts ?? []).flatMap(({ constraint, isMet, why }) =>
    isMet === false ? `${constraint}${why ? ` (${why})` : ''}` : [],
  );

export const nodeOf = (key: string): string => key.slice(0, key.indexOf(' '));

export type GraphDriverContext = JobContext<GraphState>;

export const initial: GraphState = { units: {}, nodes: {}, followUps: 0, round: 0, since: 0, revision: 0 };

export function reduce(own: GraphState, event: RunEvent): GraphState {
  const unitAt = (key: string): Unit => {
    own.units[key] ??= { tries: [], followUps: [] };
    return own.units[key];
  };
  if (defined.is(event)) own.graph = event.data;
  if (began.is(event)) unitAt(event.data.unit).open = event.data.way;
  if (tried.is(event)) {
    const unit = unitAt(event.data.unit);
    unit.tries.push({ ...unit.open, ...event.data.outcome });
    unit.open = undefined;
  }
  if (followed.is(event)) {
    unitAt(event.data.unit).followUps.push(event.data.action);
    own.followUps++;
  }
  if (settled.is(event)) own.units[event.data.unit] = { tries: [], followUps: [], result: event.data.result };
  if (finished.is(event)) own.nodes[`/${event.data.node}`] = event.data;
  if (reviewed.is(event)) own.review = event.data;

  if (event.type === 'run.ended' && CONCLUSIONS.includes(event.cause)) own.conclusion = event.cause;
  if (event.type === 'message' && event.from === 'user' && own.hasAnswered) own.revision++;
  if (event.type === 'program.answered' || began.is(event)) own.hasAnswered = !began.is(event);
  if (event.type === 'run.resumed' && own.conclusion) {
    for (const [key, { result }] of Object.entries(own.units)) {
      const isInTheWay = result?.gap && own.nodes[`/${nodeOf(key)}`]?.isFailed;
      if (!result || result.isForbidden || isInTheWay) delete own.units[key];
    }
    if (own.conclusion === 'constraint') own.revision++;
    Object.assign(own, { round: own.round + 1, since: event.elapsed, conclusion: undefined });
  }
  return own;
}
