// Gets a verdict on the model's changes to tests and their setup: from a reviewer model, or else from the user.

import type { WorkDiff } from '../../../checks/changes/work.ts';
import { type ConcernReview, concernsReviewed, formatProof } from '../../../checks/events.ts';
import { askReviewer } from '../../../checks/judge/review.ts';
import { asked, awaitAnswer, decided, findStoredAnswer } from '../../../core/approval.ts';
import { type Deny, deny, type Halt, type HookResult, pause, stop } from '../../../core/feature.ts';
import { offersTool } from '../../../core/services.ts';
import { MAX_UNCHANGED_ATTEMPTS } from './final-check.ts';
import * as prompts from './prompts.ts';
import { openConcerns, sentBack, type VerifyContext } from './state.ts';

/** After this many rejections the user decides, so that the model cannot keep trying until a reviewer gives in. */
const MAX_REJECTIONS = 3;

/** Reviews the concerns that are still open. Call it once the check has passed and its judgement is recorded. */
export async function reviewConcerns(
  work: WorkDiff | undefined,
  context: VerifyContext,
): Promise<HookResult<Halt | Deny>> {
  const { own, run, host } = context;
  const { judgement } = own;
  const concerns = openConcerns(own);
  if (!judgement || !concerns.length) return {};
  if (judgement.neededIgnored.length && !own.remindedOf.includes('ignored-files') && run.readsMessages)
    return { events: [sentBack('ignored-files')], verdict: deny(prompts.needsIgnored(judgement.neededIgnored)) };

  const subject = { step: own.lastCheck?.step ?? run.steps, key: judgement.key, concerns };
  if (own.review?.key !== judgement.key)
    await host.record(
      concernsReviewed({ ...subject, by: 'the reviewer', ...(await getReviewerVerdict(work, context)) }),
    );

  if (own.review?.verdict === 'undecided') {
    const { ref, reason } = own.review;
    const action = { ref, tier: 'write', what: prompts.reviewQuestion(concerns), rule: 'review' } as const;
    const storedAnswer = await findStoredAnswer(host, ref);
    if (!storedAnswer) await host.record(asked(action));
    const answer = storedAnswer ?? (await awaitAnswer(host, { run: run.id, ref, what: action.what }));
    if (!answer) return { verdict: pause('approval', prompts.waitingForReview(concerns, reason, run.id)) };
    const { isAllowed, by } = answer;
    const verdict = isAllowed ? 'accepted' : 'rejected';
    await host.record(
      decided({ ...action, isAllowed, by }),
      concernsReviewed({ ...subject, verdict, by, reason: answer.reason ?? '' }),
    );
  }

  if (own.review?.verdict !== 'rejected') return {};
  if (own.repeats >= MAX_UNCHANGED_ATTEMPTS || !run.readsMessages)
    return { verdict: stop('check-failed', prompts.stillRejected(own.review)) };
  return { events: [sentBack('rejected')], verdict: deny(prompts.rejected(own.review, offersTool(host, 'blocked'))) };
}

async function getReviewerVerdict(
  work: WorkDiff | undefined,
  { own, run, host, settings }: VerifyContext,
): Promise<Pick<ConcernReview, 'verdict' | 'reason'>> {
  const { judgement, lastCheck, review, rejections } = own;
  if (rejections >= MAX_REJECTIONS)
    return { verdict: 'undecided', reason: `Such changes have been rejected ${rejections} times.` };
  const facts = [
    `The check passes on the final files${lastCheck?.tests ? `, with ${lastCheck.tests.passed} tests` : ''}.`,
    judgement && formatProof(judgement.proof),
    ...(judgement?.notes ?? []),
    review?.verdict === 'rejected' && `An earlier version of this work was rejected: ${review.reason}`,
  ];
  return askReviewer(host, {
    userMessages: [run.terms?.brief ?? run.task, ...own.userMessages],
    command: lastCheck?.command ?? '',
    concerns: openConcerns(own),
    facts: facts.filter((fact) => typeof fact === 'string'),
    changes: work?.changes ?? [],
    model: settings.reviewModel,
  });
}
