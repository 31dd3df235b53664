// Drives a graph to its conclusion: runs the nodes, builds the answer from the last ones, and has it reviewed.

import type { Conclusion } from '../../core/driver.ts';
import { stop } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { oneLine, pluralize } from '../../util/text.ts';
import { normalizePageUrl } from '../../util/urls.ts';
import { openActionCache } from './cache.ts';
import type { GraphContext } from './context.ts';
import { draftNodes } from './draft.ts';
import { isLastAction, lastNodes, type TaskGraph } from './graph.ts';
import { reviewAnswer } from './review.ts';
import { runNodes } from './schedule.ts';
import { brokenConstraints, type GraphDriverContext } from './state.ts';
import { formatValue, loadValue, storeValue } from './values.ts';
import type { NodeOutput } from './work-item.ts';

const RESUME_HINT = 'Resuming tries again what did not succeed.';

export async function drive(context: GraphDriverContext): Promise<Conclusion> {
  const { own, run, host } = context;
  const graph = own.graph?.nodes.length ? own.graph : await draftNodes(context);
  if ('kind' in graph) return graph;
  await checkNodeModels(graph, context);
  const results = Object.values(own.units).flatMap(({ result }) => result ?? []);
  const graphContext: GraphContext = {
    ...context,
    graph,
    cache: openActionCache(host, run.id),
    openedPages: new Set(results.flatMap(({ opened }) => opened.map(normalizePageUrl))),
    sharedFetches: new Map(),
    hasFailed: results.some(({ status }) => status === 'failed'),
  };
  return conclude(await runNodes(graphContext), graphContext);
}

async function conclude(outputs: NodeOutput[], context: GraphContext): Promise<Conclusion> {
  const { host, graph } = context;
  const withForbiddenGap = outputs.filter((output) => output.forbiddenGap);
  const forbiddenGap = (withForbiddenGap.find(({ isFailed }) => isFailed) ?? withForbiddenGap[0])?.forbiddenGap;
  if (context.hasFailed) return stop('node-failed', `${forbiddenGap}. ${RESUME_HINT}`);

  const loadText = ({ ref }: NodeOutput): string => formatValue(loadValue(host.outputs, ref) ?? '');
  const lastOutputs = outputs.filter(({ node }) => lastNodes(graph).includes(node));
  const answer = lastOutputs
    .map((output) => (lastOutputs.length > 1 ? `## ${output.node.output}\n\n${loadText(output)}` : loadText(output)))
    .join('\n\n');
  const gaps = [...new Set(lastOutputs.flatMap((output) => output.gaps))];
  const lastActionTexts = outputs.filter(({ node }) => node.work.action && isLastAction(node, graph)).map(loadText);
  const reviewPause = await reviewAnswer(answer, lastActionTexts, gaps, context);
  /** Stores the answer of a graph that fails, and returns a sentence that says where it is. */
  const savePartialAnswer = async (): Promise<string> =>
    `What there is of the answer is in ${host.outputs.path(await storeValue(host.outputs, answer))}.`;
  if (forbiddenGap)
    return stop('gaps', `No fallback allows this gap: ${forbiddenGap}. ${await savePartialAnswer()} ${RESUME_HINT}`);
  if (reviewPause) return reviewPause;

  const violations = describeViolations(context).join(' ');
  if (violations)
    return stop('constraint', `${violations} ${await savePartialAnswer()} Resuming has the last actions done again.`);
  return { kind: 'done', answer, reason: describeSuccess(gaps, context) };
}

function describeViolations({ own, graph }: GraphContext): string[] {
  const sentences: string[] = [];
  if (graph.enforced.require_sources && !own.review?.cited)
    sentences.push('require_sources is not met: no opened source is cited.');
  const broken = brokenConstraints(own);
  if (broken.length) sentences.push(`A model judges these constraints broken: ${oneLine(broken.join('; '), 400)}.`);
  return sentences;
}

function describeSuccess(gaps: string[], { own, graph }: GraphContext): string {
  const withGaps = gaps.length ? `, with ${pluralize(gaps.length, 'gap')} that its fallbacks allow` : '';
  const sentences = [`The graph has run${withGaps}.`];
  const unjudged = own.review?.verdicts.filter(({ isMet }) => isMet === undefined) ?? [];
  if (unjudged.length) sentences.push(`The reviewer gave no verdict on ${pluralize(unjudged.length, 'constraint')}.`);
  if (own.revision > 0 && !graph.nodes.some(({ work }) => work.action))
    sentences.push('It has no action to give your message to.');
  return sentences.join(' ');
}

/** Throws `UsageError`, before any node runs, if a node names a model that cannot be used. */
async function checkNodeModels({ nodes }: TaskGraph, { host }: GraphDriverContext): Promise<void> {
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
