// One look at the context before a request: whether to compact it, how, and the events that do so.

import { message, type NewEvent } from '../../core/events.ts';
import type { Host } from '../../core/host.ts';
import { type Model, pricesFrom } from '../../core/model.ts';
import { servicesOf } from '../../core/services.ts';
import type { JsonObject } from '../../util/json.ts';
import { estimateTokens, oneLine } from '../../util/text.ts';
import { decide, FEWEST_STEPS_BETWEEN, FEWEST_TOKENS_SAVED, type Figures } from './decide.ts';
import { digestOf } from './digest.ts';
import { added, expectedMilestone, milestoneLimit, needsMerging, weighPile, wouldLoseAny } from './milestones.ts';
import { foldProposal, type Ground, type Proposal, stepsIn, summaryProposal, summaryReach } from './options.ts';
import * as prompts from './prompts.ts';
import type { CompactionContext } from './state.ts';
import { summarise, withinTokens } from './summarise.ts';

export interface Situation extends CompactionContext {
  model: Omit<Model, 'ask'>;
  /** In the provider's tokens, of which `scale` make an estimated one. */
  window: number;
  tokens: number;
  scale: number;
  /** What no compaction may remove: its parts, their sum, and what that leaves of the window. */
  fixed: [string, number][];
  floor: number;
  free: number;
  ground: Ground;
}

/** Where prices are unknown or nothing, the usual ratios stand in for them: they are those of time, too. */
const RELATIVE = pricesFrom({ input: 1 });

export async function whereItPays(situation: Situation): Promise<NewEvent[]> {
  const { run, own, host, settings, model, tokens, scale, floor, free, ground } = situation;
  const stepsSinceCompaction = run.steps - Math.max(own.compactedAt, ground.keep);
  if (stepsSinceCompaction < FEWEST_STEPS_BETWEEN || stepsIn(run.context).length <= ground.keep) return [];
  if (tokens - floor < FEWEST_TOKENS_SAVED) return [];

  const prices = model.prices ?? RELATIVE;
  const isCacheCold = own.cached?.model !== run.model || Date.now() - own.cached.at > (model.cacheMs ?? Infinity);
  const isOwnSummary = (settings.compactModel ?? run.model) === run.model;
  const theirs = (model.prices && (await servicesOf(host).catalog.model(settings.compactModel)).prices) ?? prices;
  const readPrice = isOwnSummary ? (isCacheCold ? prices.cacheWrite : prices.cacheRead) : theirs.input;

  const fold = foldProposal(ground);
  const pile = likelyPile(situation);
  const through = summaryReach(ground, pile);
  const option = ({ size, rewritten }: Proposal) => ({
    saved: Math.round(tokens - size * scale),
    rewritten: Math.round(rewritten * scale),
  });
  const figures: Figures = {
    prices: { cacheRead: prices.cacheRead, cacheWrite: prices.cacheWrite },
    isCacheCold,
    stepsSinceCompaction,
    stepsSinceSummary: run.steps - Math.max(own.summarisedAt, ground.keep),
    fold: option(fold),
    summary: {
      ...option(summaryProposal(ground, through, pile)),
      cost: Math.round(tokens * readPrice + expectedMilestone(free) * theirs.output),
    },
  };
  const decision = decide(figures);
  if (decision.choice === 'none') return [];

  // This summary can wait for a provider that is failing.
  const milestones = decision.choice === 'summary' ? await writeMilestones(situation, { mayWait: true }) : undefined;
  const proposal = milestones ? summaryProposal(ground, through, milestones) : fold;
  return eventsOf(situation, proposal, 'it pays', { ...figures, ...decision });
}

/** Folding comes first, if it makes room enough without touching the steps to keep. */
export async function toMakeRoom(situation: Situation, why: string): Promise<NewEvent[]> {
  const { ground, run } = situation;
  const gentle = foldProposal({ ...ground, target: Infinity, limit: Infinity });
  const figures = { target: Math.round(ground.target * situation.scale) };
  if (gentle.size <= ground.target) return eventsOf(situation, gentle, why, figures);

  const steps = stepsIn(run.context);
  const firm = foldProposal(ground);
  // With few steps there is little to summarise, and what is too large is the results.
  const isShortened = firm.compaction.folds.some(({ partial }) => partial);
  const isEnough = steps.length <= ground.keep && firm.size <= ground.limit && (steps.length < 3 || !isShortened);
  if (isEnough || !steps.length) return eventsOf(situation, firm, why, figures);

  const through = summaryReach(ground, likelyPile(situation));
  const milestones = (await writeMilestones(situation, { mayWait: false })) ?? [];
  const proposal = summaryProposal(ground, through, milestones);
  const isTooLarge = proposal.size * situation.scale > situation.window * 0.9;
  // Then the newest reply does not fit even alone. The milestones cover it.
  return eventsOf(situation, isTooLarge ? summaryProposal(ground, run.steps, milestones) : proposal, why, figures);
}

export async function asRequested(
  situation: Situation,
  { summary, keep = [] }: { summary?: string; keep?: string[] },
): Promise<NewEvent[]> {
  const { run, own, host, ground, free } = situation;
  const steps = stepsIn(run.context);
  // Results that came with the request have not been seen yet.
  const hasNews = (steps.at(-1)?.calls.length ?? 0) > 1;
  const through = hasNews ? run.steps - 1 : run.steps;
  if (through < (steps[0]?.step ?? Infinity)) return eventsOf(situation, foldProposal(ground), 'it was asked for', {});

  const given =
    summary &&
    prompts.milestone(
      own.summarisedAt + 1,
      run.steps,
      withinTokens(summary, free * 0.2) + prompts.filesChanged(own.filesChanged),
    );
  const needsModel = !given || wouldLoseAny(own.pile, given, free);
  const pile = needsModel
    ? ((await writeMilestones(situation, { mayWait: false, isMerge: given ? true : undefined })) ?? [])
    : own.pile;
  const milestones = given ? (needsModel ? [...pile, given] : added(pile, given, free)) : pile;
  const kept = await keptResults(host, keep, free * 0.15);
  const events = eventsOf(situation, summaryProposal(ground, through, milestones), 'it was asked for', {});
  return [...events.slice(0, 1), ...kept.map((each) => message('kept', each)), ...events.slice(1)];
}

/** From the journal, since the context may hold no more than their folded line. A read beats a later edit of its file. */
async function keptResults(host: Host, wanted: readonly string[], tokens: number): Promise<string[]> {
  const found = new Map<string, { ref: string; what: string; isRead: boolean; text?: string }>();
  for await (const event of wanted.length ? servicesOf(host).storage.history(0) : []) {
    if (event.type === 'tool.started') {
      const { ref, tool, input } = event;
      const subject = String(input.path ?? input.command ?? '');
      const names = wanted.filter(
        (name) => name === ref || (subject.includes(name) && (tool === 'read' || !found.get(name)?.isRead)),
      );
      for (const name of names)
        found.set(name, { ref, what: oneLine(`${tool} ${subject}`, 100), isRead: tool === 'read' });
    }
    for (const call of found.values())
      if (event.type === 'tool.finished' && call.ref === event.ref) call.text = event.text;
  }
  const calls = [...new Map([...found.values()].map((call) => [call.ref, call])).values()];
  const missing = wanted.filter((name) => !found.has(name));
  const texts = calls.map(
    ({ ref, what, text = '' }) => `${what} (${ref}) gave:\n${withinTokens(text, tokens / calls.length)}`,
  );
  return missing.length ? [...texts, prompts.notKept(missing)] : texts;
}

/** The pile as it will be, with filler for the summary that is not yet written. */
function likelyPile({ own, free }: Situation): string[] {
  const filler = 'word '.repeat(expectedMilestone(free) * 0.8);
  return needsMerging(own.pile, free) ? [filler, filler] : [...own.pile, filler];
}

/** The new milestone covers every step so far, the kept ones too. Nothing, if the provider fails and the summary `mayWait`. */
async function writeMilestones(
  situation: Situation,
  options: { mayWait: boolean; isMerge?: boolean },
): Promise<string[] | undefined> {
  const { run, own, host, settings, free, tokens } = situation;
  const { mayWait, isMerge = needsMerging(own.pile, free) } = options;
  const first = own.summarisedAt + 1;
  const limit = milestoneLimit(free);
  const { text, failure } = await summarise(run, host, {
    model: settings.compactModel ?? run.model,
    ask: prompts.askForSummary({ first, isMerge, words: Math.ceil((limit * (isMerge ? 0.45 : 0.25)) / 10) * 10 }),
    tokens: limit,
    contextTokens: own.overflows ? Infinity : tokens,
    entries: run.context.slice(run.context.findIndex((entry) => entry.kind === 'step' || entry.from === 'summary')),
    isUrgent: !mayWait,
  });
  if (failure && mayWait) return undefined;

  // A merge that is much shorter than what it merges has lost most of it.
  const isMerged = isMerge && text !== undefined && estimateTokens(text) > weighPile(own.pile) / 8;
  const notes =
    text ??
    digestOf(
      stepsIn(run.context).filter(({ step }) => step >= first),
      limit * 0.7,
    );
  const milestone = prompts.milestone(isMerged ? 1 : first, run.steps, notes + prompts.filesChanged(own.filesChanged));
  return isMerged ? [milestone] : added(own.pile, milestone, free);
}

function eventsOf(
  { tokens, scale, window }: Situation,
  { compaction, size }: Proposal,
  why: string,
  figures: JsonObject,
): NewEvent[] {
  const { summary } = compaction;
  const sizes = { before: Math.round(tokens), after: Math.round(size * scale) };
  return [
    { type: 'context.compacted', why, ...sizes, figures: { window, scale, ...figures }, ...compaction },
    message('compaction', summary ? prompts.SUMMARISED : prompts.FOLDED),
  ];
}
