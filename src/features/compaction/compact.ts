// One look at the context before a request: whether to compact it, how, and the events that do so.
import type { StepEntry } from '../../core/context.ts';
import { type Draft, message } from '../../core/events.ts';
import type { JsonObject } from '../../core/json.ts';
import { type Model, pricesFrom } from '../../core/model.ts';
import { decide, FEWEST_STEPS_BETWEEN, type Figures } from './decide.ts';
import { digestOf, filesWritten } from './digest.ts';
import { describeCall } from './fold.ts';
import { added, expectedMilestone, milestoneLimit, needsMerging } from './milestones.ts';
import { foldProposal, type Ground, type Proposal, stepsIn, summaryProposal, summaryReach } from './options.ts';
import type { Here } from './state.ts';
import { summarise, withinTokens } from './summarise.ts';
import * as words from './words.ts';

export interface Situation extends Here {
  model: Omit<Model, 'ask'>;
  /** In the provider's tokens, of which `scale` make an estimated one. */
  window: number;
  tokens: number;
  scale: number;
  ground: Ground;
}

/** Where prices are unknown or nothing, the usual ratios stand in for them: they are those of time, too. */
const RELATIVE = pricesFrom({ input: 1 });

export async function whereItPays(situation: Situation): Promise<Draft[]> {
  const { run, own, host, settings, model, tokens, scale, window } = situation;
  const ground = { ...situation.ground, target: Infinity };
  const stepsSinceCompaction = run.steps - Math.max(own.compactedAt, ground.keep);
  if (stepsSinceCompaction < FEWEST_STEPS_BETWEEN || stepsIn(run.context).length <= ground.keep) return [];

  const prices = model.prices ?? RELATIVE;
  const isCacheCold = own.cached?.model !== run.model || Date.now() - own.cached.at > (model.cacheMs ?? Infinity);
  const isOwnSummary = (settings.compactModel ?? run.model) === run.model;
  const theirs = (model.prices && (await host.model(settings.compactModel)).prices) ?? prices;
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
      cost: Math.round(tokens * readPrice + expectedMilestone(window) * theirs.output),
    },
  };
  const decision = decide(figures);
  if (decision.choice === 'none') return [];

  // This summary can wait for a provider that is failing.
  const milestones =
    decision.choice === 'summary' ? await writeMilestones(situation, through, { mayWait: true }) : undefined;
  const proposal = milestones ? summaryProposal(ground, through, milestones) : fold;
  return eventsOf(situation, proposal, 'it pays', { ...figures, ...decision });
}

/** Folding comes first, if it makes room enough without touching the steps to keep. */
export async function toMakeRoom(situation: Situation, why: string): Promise<Draft[]> {
  const { ground, run } = situation;
  const gentle = foldProposal({ ...ground, target: Infinity });
  const figures = { target: Math.round(ground.target * situation.scale) };
  if (gentle.size <= ground.target) return eventsOf(situation, gentle, why, figures);

  const steps = stepsIn(run.context);
  const firm = foldProposal(ground);
  // With few steps there is little to summarise, and what is too large is the results.
  const isEnough =
    firm.size <= ground.target &&
    (steps.length < 2 || !firm.compaction.folds.some(({ partial }) => partial)) &&
    steps.length <= ground.keep;
  if (isEnough || !steps.length) return eventsOf(situation, firm, why, figures);

  const through = summaryReach(ground, likelyPile(situation));
  const milestones = (await writeMilestones(situation, through, { mayWait: false })) ?? [];
  const proposal = summaryProposal(ground, through, milestones);
  const isTooLarge = proposal.size * situation.scale > situation.window * 0.8 && through < run.steps;
  if (!isTooLarge) return eventsOf(situation, proposal, why, figures);

  // The newest reply does not fit even alone.
  const last = words.milestone(run.steps, run.steps, digestOf(steps.slice(-1), milestoneLimit(situation.window)));
  return eventsOf(
    situation,
    summaryProposal(ground, run.steps, added(milestones, last, situation.window)),
    why,
    figures,
  );
}

export async function asRequested(
  situation: Situation,
  { summary, keep = [] }: { summary?: string; keep?: string[] },
): Promise<Draft[]> {
  const { run, own, ground, window } = situation;
  const steps = stepsIn(run.context);
  // Results that came with the request have not been seen yet.
  const hasNews = (steps.at(-1)?.calls.length ?? 0) > 1;
  const through = hasNews ? run.steps - 1 : run.steps;
  if (through < (steps[0]?.step ?? Infinity)) return eventsOf(situation, foldProposal(ground), 'it was asked for', {});

  const text = summary && [withinTokens(summary, window * 0.2), filesWritten(steps)].filter(Boolean).join('\n');
  const milestones = text
    ? added(own.pile, words.milestone(own.summarisedAt + 1, run.steps, text), window)
    : await writeMilestones(situation, through, { mayWait: false });
  const kept = keptResults(steps, keep, window * 0.15);
  const events = eventsOf(situation, summaryProposal(ground, through, milestones ?? []), 'it was asked for', {});
  return [...events.slice(0, 1), ...kept.map((each) => message('kept', each)), ...events.slice(1)];
}

function keptResults(steps: readonly StepEntry[], wanted: readonly string[], tokens: number): string[] {
  const calls = steps.flatMap((step) => step.calls).filter(({ started }) => started?.tool !== 'compact');
  const found = wanted.map((name) => {
    const about = calls.filter(
      ({ ref, started }) =>
        ref === name ||
        [started?.input.path, started?.input.command].some((field) => String(field ?? '').includes(name)),
    );
    return about.findLast(({ started }) => started?.tool === 'read') ?? about.at(-1);
  });
  const unique = [...new Set(found)].filter((call) => call !== undefined);
  return unique.map(
    (call) =>
      `${describeCall(call, 100)} (${call.ref}) gave:\n${withinTokens(call.result?.text ?? '', tokens / unique.length)}`,
  );
}

/** The pile as it will be, with filler for the summary that is not yet written. */
function likelyPile({ own, window }: Situation): string[] {
  const filler = 'word '.repeat(expectedMilestone(window) * 0.8);
  return needsMerging(own.pile, window) ? [filler, filler] : [...own.pile, filler];
}

/** Nothing, if the provider fails and the summary `mayWait`. */
async function writeMilestones(
  situation: Situation,
  through: number,
  { mayWait }: { mayWait: boolean },
): Promise<string[] | undefined> {
  const { run, own, host, settings, window, tokens } = situation;
  const isMerge = needsMerging(own.pile, window);
  const first = own.summarisedAt + 1;
  const limit = milestoneLimit(window);
  const start = run.context.findIndex((entry) => entry.kind === 'step' || entry.from === 'summary');
  const { text, failure } = await summarise(run, host, {
    model: settings.compactModel ?? run.model,
    ask: words.askForSummary({ first, isMerge, words: Math.round((limit * (isMerge ? 0.45 : 0.25)) / 10) * 10 }),
    tokens: limit,
    contextTokens: own.overflows ? Infinity : tokens,
    entries: run.context.slice(start),
  });
  if (failure && mayWait) return undefined;

  const steps = stepsIn(run.context);
  const gone = steps.filter(({ step }) => step <= through);
  if (!text) {
    const digest = [digestOf(gone, limit * 0.6), filesWritten(gone)].filter(Boolean).join('\n');
    return added(own.pile, words.milestone(gone[0]?.step ?? first, through, digest), window);
  }
  const milestone = words.milestone(
    isMerge ? 1 : first,
    run.steps,
    [text, filesWritten(steps)].filter(Boolean).join('\n'),
  );
  return isMerge ? [milestone] : added(own.pile, milestone, window);
}

function eventsOf(
  { tokens, scale, window }: Situation,
  { compaction, size }: Proposal,
  why: string,
  figures: JsonObject,
): Draft[] {
  const { summary } = compaction;
  const sizes = { before: Math.round(tokens), after: Math.round(size * scale) };
  return [
    { type: 'context.compacted', why, ...sizes, figures: { window, scale, ...figures }, ...compaction },
    message('compaction', summary ? words.summarised(summary.through) : words.FOLDED),
  ];
}
