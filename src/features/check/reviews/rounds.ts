// Decides what follows from a review: the run is done, the findings go back to the author, or the rounds are used up.
import { scanWork } from '../../../checks/changes/work.ts';
import { type Deny, deny, type Halt, type HookResult, pause, stop } from '../../../core/feature.ts';
import { offersTool } from '../../../core/services.ts';
import { digestOf } from '../../../workspace/files/text-file.ts';
import * as prompts from './prompts.ts';
import { reviewDiff } from './review-diff.ts';
import { diffReviewed, findingsSent, type ReviewsContext } from './state.ts';

export async function reviewWork(context: ReviewsContext): Promise<HookResult<Halt | Deny>> {
  const { own, run, host, settings } = context;
  // The check has just walked every directory.
  const work = await scanWork(host.workspace.snapshots, { isThorough: !run.settings.verify });
  if (!work) return { verdict: pause('no-verdict', prompts.NO_DIFF) };
  const key = digestOf(JSON.stringify([own.userMessages, work.changes]));
  const hasRoundsLeft = run.readsMessages && own.rounds < (settings.reviews ?? 0);
  // Only a verdict can lift a rejection.
  const mayGoUnreviewed = settings.allowUnreviewed && !own.rounds;

  // Each round begins with a review. After the last round, only work that has changed gets another.
  const beginsRound = own.isSentBack && hasRoundsLeft;
  const lacksVerdict = own.last?.verdict === 'undecided' && !mayGoUnreviewed;
  if (own.last?.key !== key || beginsRound || lacksVerdict) {
    const review = await reviewDiff(work.changes, context);
    if ('kind' in review) return { verdict: review };
    await host.record(diffReviewed({ ...review, key }));
  }

  const { verdict, reason = '' } = own.last ?? {};
  if (verdict === 'accepted') return {};
  if (verdict !== 'rejected') return mayGoUnreviewed ? {} : { verdict: pause('no-verdict', prompts.noVerdict(reason)) };
  if (!hasRoundsLeft) return { verdict: stop('review-rejected', prompts.stillRejected(own.rounds, reason)) };
  return { events: [findingsSent(null)], verdict: deny(prompts.rejected(reason, offersTool(host, 'blocked'))) };
}
