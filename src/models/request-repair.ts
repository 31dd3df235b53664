// What to leave out of a request that was rejected for something in its history, which would spoil every later one too.
import type { Failure, Prompt, Signed } from '../core/model.ts';

/** It lasts as long as the process. A resumed run finds it out again, from a rejection that costs nothing. */
export interface LeftOut {
  /** By ref. */
  images: Set<string>;
  /** By `keyOf`. */
  reasoning: Set<string>;
}

export const keyOf = (signed: Signed): string => JSON.stringify(signed);

const ABOUT_IMAGES = /\bimages?(?:\b|_)|\bmulti-?modal\b|support\w{0,3} vision/i;
const ABOUT_SIGNATURES = /invalid.{0,12}signature|bound to a different|encrypted content|corrupted thought signature/i;

/** Adds to `leftOut`, and returns whether there was anything to add. */
export function remedy(failure: Failure, { messages }: Prompt, leftOut: LeftOut): boolean {
  // llama.cpp rejects an image with a 500.
  const isRejection = failure.kind === 'wrong-request' || /^HTTP 500.*not supported/.test(failure.message);
  if (!isRejection) return false;
  const before = leftOut.images.size + leftOut.reasoning.size;

  if (ABOUT_SIGNATURES.test(failure.message)) {
    // All of it: reasoning may go from the front of a conversation, but not from its middle.
    const parts = messages.flatMap((message) => (message.role === 'assistant' ? message.parts : []));
    for (const { type, signed } of parts) if (type === 'reasoning' && signed) leftOut.reasoning.add(keyOf(signed));
  } else if (ABOUT_IMAGES.test(failure.message)) {
    // The newest alone: the others have been accepted, or their turn comes with the next rejection.
    const images = messages.flatMap((message) => (message.role === 'tool' ? message.images : []));
    const newest = images.findLast(({ ref }) => !leftOut.images.has(ref));
    if (newest) leftOut.images.add(newest.ref);
  }
  return leftOut.images.size + leftOut.reasoning.size > before;
}
