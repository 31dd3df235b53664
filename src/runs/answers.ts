// The answer that counts for a question: the first one, whether it comes from a terminal, a command or the inspector.

import { decided } from '../core/approval.ts';
import { type ApprovalAnswer, eventsAfter, type RunReader } from '../core/journal.ts';
import { UsageError } from '../util/errors.ts';
import { oneLine } from '../util/text.ts';

/** The first answer to `ref` in the run's inbox. The run may not have read it yet. */
export async function findPostedAnswer(reader: RunReader, ref: string): Promise<ApprovalAnswer | undefined> {
  return (await reader.inbox(0)).filter((letter) => letter.kind === 'answer').find((letter) => letter.ref === ref);
}

const alreadyAnswered = (what: string, { isAllowed, by }: { isAllowed: boolean; by?: string }): UsageError =>
  new UsageError(
    `"${oneLine(what, 200)}" has already been ${isAllowed ? 'approved' : 'denied'}${by ? ` by ${by}` : ''}, and the first answer counts.`,
  );

/** Throws if the question has an earlier answer that says something else. */
export async function postAnswer(
  reader: RunReader,
  { ref, what }: { ref: string; what: string },
  answer: ApprovalAnswer,
): Promise<void> {
  // Posting comes first, so that the inbox's order decides between two answers that are given at once.
  await reader.post({ kind: 'answer', ref, ...answer });
  const first = (await findPostedAnswer(reader, ref)) ?? answer;
  const gistOf = ({ isAllowed, isAlways = false, reason = '' }: ApprovalAnswer): string =>
    JSON.stringify([isAllowed, isAlways, reason]);
  if (gistOf(first) !== gistOf(answer)) throw alreadyAnswered(what, first);
}

/** Throws if the run has acted on an answer to `ref`, and says which. */
export async function refuseIfDecided(reader: RunReader, ref: string): Promise<void> {
  for await (const event of eventsAfter(reader, 0))
    if (decided.is(event) && event.data.ref === ref) throw alreadyAnswered(event.data.what, event.data);
}
