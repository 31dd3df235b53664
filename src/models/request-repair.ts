// Repairs a request that the provider has rejected for a part that it can do without. Unless that part is changed,
// every later request is rejected too.
import type { Failure, Message, Prompt, ProviderData } from '../core/model.ts';
import type { Effort, OptionalParameter, RequestParameters } from './adapter.ts';

/**
 * What the provider's answers have shown about the requests that it accepts. It is not stored: a resumed run learns it
 * again from a rejection, which costs nothing.
 */
export interface Adjustments extends RequestParameters {
  /** The refs of images. */
  omittedImages: ReadonlySet<string>;
  /** The `signatureKey` of parts. Reasoning goes with its signature, and other parts are sent without it. */
  omittedSignatures: ReadonlySet<string>;
  /** The server takes a user message only after the assistant's, as Mistral's chat templates do. */
  alternatesRoles: boolean;
}

export const NO_ADJUSTMENTS: Adjustments = {
  wasCutOff: false,
  refused: [],
  omittedImages: new Set(),
  omittedSignatures: new Set(),
  alternatesRoles: false,
};

export const signatureKey = (signed: ProviderData): string => JSON.stringify(signed);

const ABOUT_IMAGES = /\bimages?(?:\b|_)|\bmulti-?modal\b|support\w{0,3} vision/i;
const ABOUT_SIGNATURES = /invalid.{0,12}signature|bound to a different|encrypted content|corrupted thought signature/i;
const ABOUT_ROLES = /\broles?\b|\balternate\b/i;
const ABOUT_EFFORT = /effort|'(?:xhigh|max)'/i;
const ABOUT_PARAMETER: Record<OptionalParameter, RegExp> = {
  'reasoning-summary':
    /reasoning.summar|include_?thoughts|thinking is not (?:enabled|supported)|thinking.{0,10}\.display/i,
  reasoning: /encrypted content is not supported|unsupported parameter: 'reasoning/i,
  'stream-usage': /stream_options/,
};
/** Each captures the longest reply that the model allows, or that the account's balance can pay for. */
const OUTPUT_LIMITS = [
  /can only afford (\d+)/,
  /max_tokens: \d+ > (\d+)/,
  /maximum tokens you requested exceeds the model limit of (\d+)/,
  /supports at most (\d+) completion tokens/,
  /range of max_tokens (?:is|should be) \[1, (\d+)\]/i,
];
/** With less, a reply is cut off more often than not. */
const MIN_OUTPUT_TOKENS = 1000;
const NEXT_LOWER_EFFORT: Partial<Record<Effort, Effort>> = { max: 'xhigh', xhigh: 'high' };

/** Returns what to change so that a retry may succeed, or undefined if the failure's message suggests nothing new. */
export function repairRequest(
  failure: Failure,
  prompt: Prompt,
  current: Adjustments,
): Partial<Adjustments> | undefined {
  const { kind, message } = failure;
  if (kind !== 'wrong-request' && kind !== 'out-of-credit' && !isTemplateError(failure)) return undefined;

  const allowed = Number(OUTPUT_LIMITS.map((pattern) => pattern.exec(message)?.[1]).find(Boolean));
  if (allowed >= MIN_OUTPUT_TOKENS && allowed < (current.maxOutputTokens ?? Infinity))
    return { maxOutputTokens: allowed };
  if (kind === 'out-of-credit') return undefined;
  if (!current.usesMaxCompletionTokens && /use .?max_completion_tokens/i.test(message))
    return { usesMaxCompletionTokens: true };

  const parameter = (Object.keys(ABOUT_PARAMETER) as OptionalParameter[]).find(
    (name) => !current.refused.includes(name) && ABOUT_PARAMETER[name].test(message),
  );
  if (parameter) return { refused: [...current.refused, parameter] };

  const lowerEffort = current.effort && NEXT_LOWER_EFFORT[current.effort];
  if (lowerEffort && ABOUT_EFFORT.test(message)) return { effort: lowerEffort };
  if (ABOUT_SIGNATURES.test(message)) return omitSignatures(prompt, current);
  const withoutImage = ABOUT_IMAGES.test(message) ? omitNewestImage(prompt, current) : undefined;
  return withoutImage ?? (ABOUT_ROLES.test(message) ? alternateRoles(prompt, current) : undefined);
}

/** llama.cpp answers with a 500 when a model takes no image, or its chat template rejects the order of roles. */
const isTemplateError = ({ message }: Failure): boolean => /^HTTP 500.*(?:not supported|roles must)/.test(message);

/** All signatures so far. Providers allow dropping them from the start of a conversation, but not from the middle. */
export function omitSignatures(
  { messages }: Prompt,
  { omittedSignatures }: Adjustments,
): Partial<Adjustments> | undefined {
  const parts = messages.flatMap((message) => (message.role === 'assistant' ? message.parts : []));
  const all = new Set([...omittedSignatures, ...parts.flatMap(({ signed }) => (signed ? [signatureKey(signed)] : []))]);
  return all.size > omittedSignatures.size ? { omittedSignatures: all } : undefined;
}

/** An older image was either accepted before, or is omitted after the next rejection. */
function omitNewestImage({ messages }: Prompt, { omittedImages }: Adjustments): Partial<Adjustments> | undefined {
  const images = messages.flatMap((message) => (message.role === 'assistant' ? [] : (message.images ?? [])));
  const newest = images.findLast(({ ref }) => !omittedImages.has(ref));
  return newest && { omittedImages: new Set([...omittedImages, newest.ref]) };
}

/** Undefined if the roles alternate already. A result's image may be sent in a user message. */
export function alternateRoles({ messages }: Prompt, current: Adjustments): Partial<Adjustments> | undefined {
  const breaksOrder = (message: Message, index: number): boolean =>
    message.role === 'tool'
      ? message.images.length > 0
      : message.role === 'user' && index > 0 && messages[index - 1]?.role !== 'assistant';
  return !current.alternatesRoles && messages.some(breaksOrder) ? { alternatesRoles: true } : undefined;
}
