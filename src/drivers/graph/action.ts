// Runs one attempt at an `action` node: a child run, whose answer is sent back to it until it is valid.
import type { ChildResult } from '../../core/children.ts';
import type { AssignmentRequest } from '../../features/subagents/assignment.ts';
import { extractJson, isObject, type Json, parseJson } from '../../util/json.ts';
import { shellQuote } from '../../util/shell.ts';
import { clip, formatList } from '../../util/text.ts';
import { extractUrls, normalizePageUrl } from '../../util/urls.ts';
import { commandVariables } from './command.ts';
import type { GraphContext } from './context.ts';
import { type ActionRecord, listTopLevel } from './footprint.ts';
import { isLastAction } from './graph.ts';
import { prefetch } from './prefetch.ts';
import * as prompts from './prompts.ts';
import { type AttemptOutcome, followUpRequested } from './state.ts';
import { checkMinItems, countCitedSources, findSchemaError, findUnopenedUrls } from './validate-output.ts';
import { extractList, storeValue } from './values.ts';
import type { WorkItemAttempt } from './work-item.ts';

/** The limit is for the whole graph. */
const MAX_FOLLOW_UPS = 8;

export async function runAction(
  attempt: WorkItemAttempt,
  context: GraphContext,
): Promise<{ outcome: AttemptOutcome; record: ActionRecord }> {
  const { workItem, work, earlierAttempts, timeoutMs } = attempt;
  const { host, own, settings } = context;
  const topLevel = listTopLevel(host);
  const fetched = await prefetch(attempt, context);
  const prefetchedUrls = fetched.flatMap(({ source, result }) =>
    (result.status ?? 'ok') === 'ok' ? extractUrls(source) : [],
  );
  for (const page of prefetchedUrls) context.openedPages.add(normalizePageUrl(page));

  const { task, isByReference } = await prompts.buildActionTask(attempt, context, fetched);
  // The child run's check receives the same variables as a command node.
  const exports = Object.entries(commandVariables(workItem, context)).map(
    ([name, value]) => `export ${name}=${shellQuote(value)}; `,
  );
  const child = await host.tree.run({
    key: `${workItem.key} ${own.round}.${earlierAttempts.length}`,
    task,
    terms: {
      label: labelOf(attempt),
      // An input that is given by its path can only be used with these two tools.
      tools: work.tools && [[...work.tools, ...(isByReference ? ['read', 'grep'] : [])]],
      isJudged: true,
      brief: work.action,
      mayReportGaps: true,
    },
    settings: { model: work.model, verify: work.verify && exports.join('') + work.verify, team: settings.team },
    timeoutMs: timeoutMs === Infinity ? undefined : timeoutMs,
    onRequest: (request) => handleRequest(request as AssignmentRequest, attempt, context),
  });
  const record = { child: child.id, prefetched: fetched, topLevel };
  return { outcome: await collectOutcome(child, prefetchedUrls, attempt, context), record };
}

function labelOf({ workItem, variant, earlierAttempts }: WorkItemAttempt): string {
  if (variant.followUp) return `${workItem.label}, follow-up`;
  return earlierAttempts.length ? `${workItem.label}, try ${earlierAttempts.length + 1}` : workItem.label;
}

async function collectOutcome(
  child: ChildResult,
  prefetchedUrls: string[],
  attempt: WorkItemAttempt,
  { host }: GraphContext,
): Promise<AttemptOutcome> {
  const { workItem } = attempt;
  const opened = [...prefetchedUrls, ...reportedBy(child, 'opened')];
  const value = parseAnswer(child.answer, attempt);
  const ref = child.answer ? await storeValue(host.outputs, value ?? child.answer) : undefined;
  if (child.outcome !== 'done') {
    const why = clip(child.reason.replace(/\.$/, ''), 600);
    return { ref, opened, trouble: { kind: child.cause === 'timeout' ? 'timeout' : 'failure', why } };
  }
  // The model's own account of what is missing says more than a list of the calls that failed.
  const declared = reportedBy(child, 'gaps');
  const failedCalls = [child.findings['outside-calls'] ?? []].flat().map((call) => `${call} failed`);
  const missing = declared.length ? declared : failedCalls;
  const trouble = missing.length ? { kind: 'missing_data' as const, why: formatList(missing, 20) } : undefined;
  return { ref, opened, trouble: checkMinItems(value ?? null, workItem) ?? trouble };
}

const reportedBy = ({ findings: { assignment } }: ChildResult, what: 'opened' | 'gaps'): string[] =>
  isObject(assignment) ? (assignment[what] as string[]) : [];

/** Returns undefined if the node needs JSON or a list, and the answer has none. */
function parseAnswer(answer: string, { work: { schema }, workItem }: WorkItemAttempt): Json | undefined {
  if (schema) return parseJson(answer) ?? (schema.type === 'string' ? answer : extractJson(answer));
  if (workItem.isList) return extractList(answer);
  const looksLikeJson = /^[[{]/.test(answer);
  return looksLikeJson ? (parseJson(answer) ?? answer) : answer;
}

/**
 * Handles the child run's request for a follow-up, or judges its answer. Returns the reply for the model, or null to
 * accept the answer.
 */
async function handleRequest(
  request: AssignmentRequest,
  attempt: WorkItemAttempt,
  context: GraphContext,
): Promise<Json> {
  const { workItem } = attempt;
  const { own, host, graph } = context;
  if (request.kind === 'follow-up') {
    if (own.units[workItem.key]?.followUps.includes(request.action)) return prompts.FOLLOW_UP_ADDED;
    if (own.followUps >= MAX_FOLLOW_UPS) return prompts.NO_MORE_FOLLOW_UPS;
    await host.record(followUpRequested({ unit: workItem.key, action: request.action }));
    return prompts.FOLLOW_UP_ADDED;
  }

  for (const page of request.opened) context.openedPages.add(normalizePageUrl(page));
  const value = parseAnswer(request.answer, attempt);
  if (value === undefined) return prompts.notAccepted(`the answer is no JSON${workItem.isList ? ' list' : ''}`);
  const isShortOnPurpose = request.hasGaps && workItem.node.fallback.on_missing_data;
  const schemaError = await findSchemaError(value, attempt);
  if (schemaError) return prompts.notAccepted(schemaError);
  const shortfall = isShortOnPurpose ? undefined : checkMinItems(value, workItem);
  if (shortfall) return prompts.notAccepted(shortfall.why);
  // The URLs in a list are for the next node to visit, so they are not citations.
  if (!graph.enforced.require_sources || workItem.isList) return null;
  const unopened = findUnopenedUrls(request.answer, (page) => context.openedPages.has(page));
  if (unopened.length) return prompts.unopenedSources(unopened);
  if (mustCite(attempt, context) && !countCitedSources(request.answer, context.openedPages)) return prompts.NO_SOURCE;
  return null;
}

/**
 * The final review counts the sources that the last actions cite. If there is only one such action, it must cite some.
 */
function mustCite({ workItem: { node } }: WorkItemAttempt, { graph }: GraphContext): boolean {
  if (node.foreach || !isLastAction(node, graph)) return false;
  return !graph.nodes.some((other) => other !== node && other.work.action && isLastAction(other, graph));
}
