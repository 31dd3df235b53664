// The events and the state of a graph run. The events call a work item (see work-item.ts) a `unit`.
import * as z from 'zod';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent } from '../../core/feature.ts';
import { oneLine } from '../../util/text.ts';
import type { WorkflowContext } from '../settings.ts';
import type { TaskGraph } from './graph.ts';

/** How an attempt differs from the node as written: the fallback variant or instruction, and the follow-up to do. */
const attemptVariant = z.object({ fallback: z.string().optional(), followUp: z.string().optional() });
export type AttemptVariant = z.infer<typeof attemptVariant>;

const attemptOutcome = z.object({
  /** The ref of the stored output. A failed attempt may have a partial output. */
  ref: z.string().optional(),
  /** The URLs that the attempt opened. */
  opened: z.array(z.string()),
  trouble: z.object({ kind: z.enum(['failure', 'timeout', 'missing_data']), why: z.string() }).optional(),
});
export type AttemptOutcome = z.infer<typeof attemptOutcome>;
export type FinishedAttempt = AttemptVariant & AttemptOutcome;

const workItemResult = attemptOutcome.omit({ trouble: true }).extend({
  status: z.enum(['done', 'cached', 'incomplete', 'skipped', 'not needed', 'failed']),
  /** What the output lacks, or why there is none. */
  gap: z.string().optional(),
  /** No fallback of the node allows the gap, so the graph cannot end as done. */
  isForbidden: z.boolean().optional(),
  /** Changes whenever the work is really done again, and not when it is taken from the cache. */
  stamp: z.string().optional(),
});
export type WorkItemResult = z.infer<typeof workItemResult>;

const nodeSummary = z.object({
  node: z.string(),
  /** The number of work items with each status. */
  counts: z.record(z.string(), z.number()),
  gaps: z.array(z.string()),
  isFailed: z.boolean(),
});
export type NodeSummary = z.infer<typeof nodeSummary>;

const constraintVerdict = z.object({
  constraint: z.string(),
  isMet: z.boolean().optional(),
  why: z.string().optional(),
});
export type ConstraintVerdict = z.infer<typeof constraintVerdict>;

export function formatCounts({ counts }: NodeSummary): string {
  const entries = Object.entries(counts);
  const parts = entries.map(([status, total]) => (total === 1 && entries.length === 1 ? status : `${total} ${status}`));
  return parts.join(', ') || 'no items';
}

/** The key of a work item. */
const unit = z.string();
export const defined = defineEvent('graph/defined', z.custom<TaskGraph>(), ({ nodes }) =>
  nodes.length ? `Nodes: ${oneLine(nodes.map(({ id }) => id).join(', '), 200)}` : undefined,
);
export const attemptStarted = defineEvent('graph/began', z.object({ unit, way: attemptVariant }));
export const attemptFinished = defineEvent(
  'graph/tried',
  z.object({ unit, label: z.string(), outcome: attemptOutcome }),
  ({ label, outcome }) => (outcome.trouble ? `${label}: ${oneLine(outcome.trouble.why, 200)}` : undefined),
);
export const followUpRequested = defineEvent('graph/followed', z.object({ unit, action: z.string() }), ({ action }) =>
  oneLine(`Follow-up: ${action}`, 200),
);
export const workItemSettled = defineEvent('graph/settled', z.object({ unit, result: workItemResult }));
export const nodeFinished = defineEvent('graph/finished', nodeSummary, (data) => `${data.node}: ${formatCounts(data)}`);
export const answerReviewed = defineEvent(
  'graph/reviewed',
  z.object({ of: z.string(), verdicts: z.array(constraintVerdict), cited: z.number() }),
);

export interface WorkItemState {
  /** The attempt in progress. */
  openAttempt?: AttemptVariant;
  attempts: FinishedAttempt[];
  followUps: string[];
  result?: WorkItemResult;
}

export interface GraphState {
  graph?: TaskGraph;
  /** The work items by their keys. An item's key changes with its inputs. */
  units: Record<string, WorkItemState>;
  /** The summaries of the finished nodes, by "/" and the id. */
  nodes: Record<string, NodeSummary>;
  /** The number of follow-ups requested in the whole graph. */
  followUps: number;
  /** Resuming a graph that has concluded starts a new round. */
  round: number;
  /** The run's elapsed time when this round began. `max_duration` counts from here. */
  roundStartMs: number;
  /** How often a message or a broken constraint has reopened the graph. Each time, the last actions run again. */
  revision: number;
  hasAnswered?: boolean;
  /** The cause with which this round ended, if it is one of `CONCLUSIONS`. */
  conclusion?: string;
  /** The latest review. `of` is a digest of what was reviewed, and `cited` counts the opened sources that it cites. */
  review?: { of: string; verdicts: ConstraintVerdict[]; cited: number };
}

/** The causes with which a graph ends by itself, with no work in progress. */
const CONCLUSIONS = [
  'answered',
  'check-failed',
  'review-rejected',
  'node-failed',
  'gaps',
  'draft-failed',
  'constraint',
];

/** The constraints that the last review judged broken, each with its reason. */
export function brokenConstraints({ review }: Readonly<GraphState>): string[] {
  const broken = (review?.verdicts ?? []).filter(({ isMet }) => isMet === false);
  return broken.map(({ constraint, why }) => (why ? `${constraint} (${why})` : constraint));
}

/** The id of the node that the work item `key` belongs to. */
export const nodeIdOf = (key: string): string => key.slice(0, key.indexOf(' '));

export type GraphDriverContext = WorkflowContext<GraphState>;

export const initial: GraphState = { units: {}, nodes: {}, followUps: 0, round: 0, roundStartMs: 0, revision: 0 };

export function reduce(own: GraphState, event: RunEvent): GraphState {
  const workItemAt = (key: string): WorkItemState => {
    own.units[key] ??= { attempts: [], followUps: [] };
    return own.units[key];
  };
  if (defined.is(event)) own.graph = event.data;
  if (attemptStarted.is(event)) workItemAt(event.data.unit).openAttempt = event.data.way;
  if (attemptFinished.is(event)) {
    const unit = workItemAt(event.data.unit);
    unit.attempts.push({ ...unit.openAttempt, ...event.data.outcome });
    unit.openAttempt = undefined;
  }
  if (followUpRequested.is(event)) {
    workItemAt(event.data.unit).followUps.push(event.data.action);
    own.followUps++;
  }
  if (workItemSettled.is(event))
    own.units[event.data.unit] = { attempts: [], followUps: [], result: event.data.result };
  if (nodeFinished.is(event)) own.nodes[`/${event.data.node}`] = event.data;
  if (answerReviewed.is(event)) own.review = event.data;

  if (event.type === 'run.ended' && CONCLUSIONS.includes(event.cause)) own.conclusion = event.cause;
  if (event.type === 'message' && event.from === 'user' && own.hasAnswered) own.revision++;
  if (event.type === 'program.answered') own.hasAnswered = true;
  if (attemptStarted.is(event)) own.hasAnswered = false;
  if (event.type === 'run.resumed' && own.conclusion) startRound(own, event.elapsed);
  return own;
}

/** Forgets the work items that kept the last round from succeeding, so that they run again. */
function startRound(own: GraphState, elapsed: number): void {
  for (const [key, { result }] of Object.entries(own.units)) {
    const isGapInFailedNode = result?.gap && own.nodes[`/${nodeIdOf(key)}`]?.isFailed;
    if (!result || result.isForbidden || isGapInFailedNode) delete own.units[key];
  }
  if (own.conclusion === 'constraint') own.revision++;
  own.round++;
  own.roundStartMs = elapsed;
  own.conclusion = undefined;
}
