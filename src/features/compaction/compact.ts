// The three occasions for a compaction: it saves money, the context needs room, or it was requested.
// Each returns the events that carry the compaction out.

import { applyCompaction } from '../../core/context.ts';
import { filesDropped } from '../../core/dropped-files.ts';
import { message, type NewEvent } from '../../core/events.ts';
import type { Prices } from '../../core/model.ts';
import { servicesOf } from '../../core/services.ts';
import type { JsonObject } from '../../util/json.ts';
import { estimateTokens } from '../../util/text.ts';
import { billedPrices, isCacheCold } from './cache-use.ts';
import { type CostFigures, decideCompaction, MIN_STEPS_BETWEEN, MIN_TOKENS_SAVED } from './decide.ts';
import { type CompactionInput, factsSoFar } from './input.ts';
import { loadKeptResults } from './kept-results.ts';
import {
  appendMilestone,
  countMilestoneTokens,
  expectedMilestoneTokens,
  maxMilestoneTokens,
  needsMerging,
  wouldDropMilestone,
} from './milestones.ts';
import * as prompts from './prompts.ts';
import {
  type CompactionProposal,
  chooseLastSummarisedStep,
  proposeMasking,
  proposeSummary,
  stepsIn,
  withoutWorkingSet,
} from './proposals.ts';
import { factsCollected } from './state.ts';
import { summarise } from './summarise.ts';
import { clipToTokens, countReasoningTokens } from './token-count.ts';
import { formatStepList } from './transcript.ts';
import { findDroppedFiles } from './working-set.ts';

export async function compactIfCheaper(input: CompactionInput): Promise<NewEvent[]> {
  const { run, own, model, tokens, scale, fixedTokens, constraints } = input;
  const { keepSteps } = constraints;
  const stepsSinceCompaction = run.steps - Math.max(own.compactedAtStep, keepSteps);
  if (stepsSinceCompaction < MIN_STEPS_BETWEEN || stepsIn(run.context).length <= keepSteps) return [];
  if (tokens - fixedTokens < MIN_TOKENS_SAVED) return [];

  const prices = billedPrices(own.cache, model);
  const isCold = isCacheCold(own.cache, run, model.cacheMs);
  const summaryCost = await estimateSummaryCost(input, prices, isCold);

  const masking = proposeMasking(constraints);
  const expected = expectedMilestones(input);
  const through = chooseLastSummarisedStep(constraints, expected);
  // The reasoning of the steps to keep may go too, but that is a loss and no reason to compact.
  const lostTokens = model.bindsReasoningToHistory
    ? countReasoningTokens(stepsIn(run.context).slice(-keepSteps), model)
    : 0;
  const savingsOf = ({ size, rewritten }: CompactionProposal) => ({
    saved: Math.round(tokens - (size + lostTokens) * scale),
    rewritten: Math.round(rewritten * scale),
  });
  const figures: CostFigures = {
    prices: { cacheRead: prices.cacheRead, cacheWrite: prices.cacheWrite },
    isCacheCold: isCold,
    stepsSinceCompaction,
    stepsSinceSummary: run.steps - Math.max(own.summarisedAtStep, keepSteps),
    fold: savingsOf(masking),
    summary: { ...savingsOf(proposeSummary(constraints, through, expected)), cost: summaryCost },
  };
  const decision = decideCompaction(figures);
  if (decision.choice === 'none') return [];

  // The context still fits, so if the provider fails, masking will do for now.
  const milestones = decision.choice === 'summary' ? await writeMilestones(input, { isUrgent: false }) : undefined;
  const proposal = milestones ? proposeSummary(constraints, through, milestones) : masking;
  return createEvents(input, proposal, 'it pays', { ...figures, ...decision });
}

/** The cost of the request for a summary. Only the run's own model can read the context from its cache. */
async function estimateSummaryCost(input: CompactionInput, prices: Prices, isCold: boolean): Promise<number> {
  const { run, host, settings, model, tokens, freeTokens } = input;
  let summariserPrices = prices;
  if (model.prices) summariserPrices = (await servicesOf(host).catalog.model(settings.compactModel)).prices ?? prices;

  let readPrice = summariserPrices.input;
  if ((settings.compactModel ?? run.model) === run.model) readPrice = isCold ? prices.cacheWrite : prices.cacheRead;
  return Math.round(tokens * readPrice + expectedMilestoneTokens(freeTokens) * summariserPrices.output);
}

/** Masks if that makes enough room without touching the steps to keep, and otherwise summarises. */
export async function compactToMakeRoom(input: CompactionInput, why: string): Promise<NewEvent[]> {
  const { constraints, run, scale, window } = input;
  const oldOutputsMasked = proposeMasking({ ...constraints, target: Infinity, limit: Infinity });
  const figures = { target: Math.round(constraints.target * scale) };
  if (oldOutputsMasked.size <= constraints.target) return createEvents(input, oldOutputsMasked, why, figures);

  // With few steps there is little to summarise: it is their results that are too large.
  const steps = stepsIn(run.context);
  const recentOutputsMasked = proposeMasking(constraints);
  const truncatesNewest = recentOutputsMasked.compaction.folds.some(({ partial }) => partial);
  const isMaskingEnough =
    steps.length <= constraints.keepSteps &&
    recentOutputsMasked.size <= constraints.limit &&
    (steps.length < 3 || !truncatesNewest);
  if (isMaskingEnough || !steps.length) return createEvents(input, recentOutputsMasked, why, figures);

  const through = chooseLastSummarisedStep(constraints, expectedMilestones(input));
  const milestones = (await writeMilestones(input, { isUrgent: true })) ?? [];
  let proposal = proposeSummary(constraints, through, milestones);
  // If the newest step does not fit even alone, it goes too. The milestones already cover it.
  if (proposal.size * scale > window * 0.9) proposal = proposeSummary(constraints, run.steps, milestones);
  return createEvents(input, proposal, why, figures);
}

/** `summary` is the model's own, from the `compact` tool. `keep` names the results to show again afterwards. */
export async function compactOnRequest(
  input: CompactionInput,
  { summary, keep = [] }: { summary?: string; keep?: string[] },
): Promise<NewEvent[]> {
  const { run, host, freeTokens } = input;
  const constraints = withoutWorkingSet(input.constraints);
  const why = 'it was asked for';
  const steps = stepsIn(run.context);
  // The model has not yet seen the results of other calls that it made together with `compact`.
  const hasUnseenResults = (steps.at(-1)?.calls.length ?? 0) > 1;
  const through = hasUnseenResults ? run.steps - 1 : run.steps;
  if (through < (steps[0]?.step ?? Infinity)) return createEvents(input, proposeMasking(constraints), why, {});

  const milestones = summary ? await addGivenSummary(input, summary) : await writeMilestones(input, { isUrgent: true });
  const kept = await loadKeptResults(host, keep, freeTokens * 0.15);
  return createEvents(input, proposeSummary(constraints, through, milestones ?? []), why, {}, kept);
}

/** Adds a summary that came with the request. Earlier milestones are first merged if one of them would be dropped. */
async function addGivenSummary(input: CompactionInput, summary: string): Promise<string[]> {
  const { run, own, freeTokens } = input;
  const text = clipToTokens(summary, freeTokens * 0.2) + prompts.filesChanged(own.filesChanged);
  const milestone = prompts.milestone(own.summarisedAtStep + 1, run.steps, text);
  if (!wouldDropMilestone(own.milestones, milestone, freeTokens))
    return appendMilestone(own.milestones, milestone, freeTokens);
  const merged = (await writeMilestones(input, { isUrgent: true, isMerge: true })) ?? [];
  return [...merged, milestone];
}

/** The milestones as they will be after a summary, with filler of the expected size for the text not yet written. */
function expectedMilestones({ own, freeTokens }: CompactionInput): string[] {
  const filler = 'word '.repeat(expectedMilestoneTokens(freeTokens) * 0.8);
  return needsMerging(own.milestones, freeTokens) ? [filler, filler] : [...own.milestones, filler];
}

/**
 * Has a model write a milestone up to the current step, so it also covers the steps that stay in the context. Returns
 * all the milestones. If the provider fails, an urgent summary falls back on a list of the steps, and any other is
 * undefined.
 */
async function writeMilestones(
  input: CompactionInput,
  options: { isUrgent: boolean; isMerge?: boolean },
): Promise<string[] | undefined> {
  const { run, own, host, settings, freeTokens, tokens } = input;
  const { isUrgent, isMerge = needsMerging(own.milestones, freeTokens) } = options;
  const firstStep = own.summarisedAtStep + 1;
  const maxTokens = maxMilestoneTokens(freeTokens);
  const maxWords = Math.ceil((maxTokens * (isMerge ? 0.45 : 0.25)) / 10) * 10;
  const { text, failure } = await summarise(run, host, {
    model: settings.compactModel ?? run.model,
    instruction: prompts.askForSummary({ firstStep, isMerge, maxWords }),
    maxTokens,
    contextTokens: own.overflows ? Infinity : tokens,
    entries: run.context.slice(run.context.findIndex((entry) => entry.kind === 'step' || entry.from === 'summary')),
    isUrgent,
  });
  if (failure && !isUrgent) return undefined;

  // A merge that is much shorter than the milestones has lost most of them, so it is added and does not replace them.
  const isMerged = isMerge && text !== undefined && estimateTokens(text) > countMilestoneTokens(own.milestones) / 8;
  const newSteps = stepsIn(run.context).filter(({ step }) => step >= firstStep);
  const notes = (text ?? formatStepList(newSteps, maxTokens * 0.7)) + prompts.filesChanged(own.filesChanged);
  if (isMerged) return [prompts.milestone(1, run.steps, notes)];
  return appendMilestone(own.milestones, prompts.milestone(firstStep, run.steps, notes), freeTokens);
}

function createEvents(
  input: CompactionInput,
  { compaction, size }: CompactionProposal,
  why: string,
  figures: JsonObject,
  keptResults: string[] = [],
): NewEvent[] {
  const { run, tokens, scale, window } = input;
  const dropped = findDroppedFiles(run.context, applyCompaction(run.context, compaction, 0), run.folder);
  const sizes = { before: Math.round(tokens), after: Math.round(size * scale) };
  return [
    { type: 'context.compacted', why, ...sizes, figures: { window, scale, ...figures }, ...compaction },
    ...(dropped.length ? [filesDropped(dropped)] : []),
    ...(compaction.summary ? [factsCollected(factsSoFar(input))] : []),
    ...keptResults.map((text) => message('kept', text)),
    message('compaction', compaction.summary ? prompts.SUMMARISED : prompts.MASKED),
  ];
}
