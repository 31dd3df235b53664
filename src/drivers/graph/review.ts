// The final review of a graph: counts the sources that its answer cites, and has a model judge the constraints that the
// harness cannot enforce.

import { type Halt, pause } from '../../core/feature.ts';
import { textOf } from '../../core/model.ts';
import { servicesOf } from '../../core/services.ts';
import { extractJson, isObject, type Json } from '../../util/json.ts';
import { oneLine } from '../../util/text.ts';
import { digestOf } from '../../workspace/files/text-file.ts';
import type { GraphContext } from './context.ts';
import * as prompts from './prompts.ts';
import { answerReviewed, type ConstraintVerdict } from './state.ts';
import { countCitedSources } from './validate-output.ts';
import { itemsOf } from './values.ts';

/** The model is asked again if its reply leaves a constraint without a verdict. */
const MAX_REQUESTS = 2;
const BOOLEAN_WORDS: Record<string, boolean> = { true: true, yes: true, false: false, no: false };

/**
 * Records the review, unless this answer already has one. Citations count in `answer` and in `lastActions`, the outputs
 * of the last actions. Returns a pause if the reviewing model fails.
 */
export async function reviewAnswer(
  answer: string,
  lastActions: string[],
  gaps: string[],
  context: GraphContext,
): Promise<Halt | undefined> {
  const { graph, own, host, openedPages } = context;
  const reviewedParts = own.revision ? [answer, own.revision, ...lastActions] : [answer];
  const digest = digestOf(reviewedParts.join('\n'));
  if (own.review?.of === digest) return undefined;
  const verdicts = graph.judged.length ? await judgeConstraints(answer, gaps, context) : [];
  if ('kind' in verdicts) return verdicts;
  await host.record(
    answerReviewed({
      of: digest,
      verdicts,
      cited: countCitedSources([answer, ...lastActions].join('\n'), openedPages),
    }),
  );
  return undefined;
}

async function judgeConstraints(
  answer: string,
  gaps: string[],
  { graph, host }: GraphContext,
): Promise<ConstraintVerdict[] | Halt> {
  const model = await servicesOf(host).catalog.model();
  const text = prompts.reviewRequest(graph, gaps, answer, model.window);
  for (let requests = 1; ; requests++) {
    const reply = await host.ask('review', {
      system: prompts.REVIEW_SYSTEM_PROMPT,
      tools: [],
      messages: [{ role: 'user', text }],
    });
    const json = 'parts' in reply ? extractJson(textOf(reply.parts)) : undefined;
    const verdicts = parseVerdicts(json || [], graph.judged);
    const isSettled = verdicts.some(({ isMet }) => isMet === false) || verdicts.every(({ isMet }) => isMet);
    if (!isSettled && requests < MAX_REQUESTS) continue;
    if (!('failure' in reply)) return verdicts;
    const why = oneLine(reply.failure.message, 300);
    return pause('review', `The constraints could not be judged, since the model failed. Resume to try again. ${why}`);
  }
}

/** If the reply does not have one entry for each constraint, none counts as met, but a "no" in it still counts. */
function parseVerdicts(reply: Json, constraints: string[]): ConstraintVerdict[] {
  const entries = itemsOf(reply).map((entry) =>
    isObject(entry)
      ? { isMet: BOOLEAN_WORDS[String(entry.met).toLowerCase()], why: oneLine(String(entry.why ?? ''), 200) }
      : {},
  );
  if (entries.length === constraints.length)
    return constraints.map((constraint, index) => ({ constraint, ...entries[index] }));
  const objections = entries.filter(({ isMet }) => isMet === false);
  return [
    ...constraints.map((constraint) => ({ constraint })),
    ...objections.map((objection) => ({ constraint: 'one of the constraints', ...objection })),
  ];
}
