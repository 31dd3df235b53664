// Repairs a request that the provider rejected for an image or for signed reasoning in its history. Unless that part is
// left out, every later request is rejected too.
import type { Failure, Prompt, ProviderData } from '../core/model.ts';

/**
 * What to leave out of requests. It is not stored: a resumed run learns it again from a rejection, which costs nothing.
 */
export interface OmittedContent {
  /** The refs of images. */
  images: Set<string>;
  /** The `signatureKey` of reasoning parts. */
  reasoning: Set<string>;
}

export const signatureKey = (signed: ProviderData): string => JSON.stringify(signed);

const ABOUT_IMAGES = /\bimages?(?:\b|_)|\bmulti-?modal\b|support\w{0,3} vision/i;
const ABOUT_SIGNATURES = /invalid.{0,12}signature|bound to a different|encrypted content|corrupted thought signature/i;

/**
 * Adds the likely cause of `failure` to `omitted`. Returns true if something was added, so that a retry may succeed.
 */
export function repairRequest(failure: Failure, { messages }: Prompt, omitted: OmittedContent): boolean {
  // llama.cpp rejects an image with a 500.
  const isRejection = failure.kind === 'wrong-request' || /^HTTP 500.*not supported/.test(failure.message);
  if (!isRejection) return false;
  const before = omitted.images.size + omitted.reasoning.size;

  if (ABOUT_SIGNATURES.test(failure.message)) {
    // Omit all reasoning so far. Providers allow dropping it from the start of a conversation, but not from the middle.
    const parts = messages.flatMap((message) => (message.role === 'assistant' ? message.parts : []));
    for (const { type, signed } of parts)
      if (type === 'reasoning' && signed) omitted.reasoning.add(signatureKey(signed));
  } else if (ABOUT_IMAGES.test(failure.message)) {
    // Omit only the newest image. An older one was either accepted before, or is omitted after the next rejection.
    const images = messages.flatMap((message) => (message.role === 'assistant' ? [] : (message.images ?? [])));
    const newest = images.findLast(({ ref }) => !omitted.images.has(ref));
    if (newest) omitted.images.add(newest.ref);
  }
  return omitted.images.size + omitted.reasoning.size > before;
}
