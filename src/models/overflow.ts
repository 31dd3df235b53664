// Recognises a context overflow whose wording failures.ts does not know.
import { type Failure, type Message, MIN_WINDOW_TOKENS, type Prompt } from '../core/model.ts';
import { estimatePrompt } from '../core/request.ts';
import { clip } from '../util/text.ts';

/** How far the estimate of a prompt may be below the provider's count. */
const ESTIMATE_MARGIN = 2;
const SHORTENED_TEXT_CHARS = 200;

const ABOUT_SIZE = /\btokens\b|\btoken (?:limit|count|length)|\bcontext\b/i;
/** Other things that are counted in tokens, and Go's words for a timeout. */
const ABOUT_OTHER_LIMIT =
  /\bper[ -](?:sec|min|hour|day|week|month)|\b(?:daily|monthly|rate|quota|balance|credits?|TP[MD])\b|budget|context (?:deadline|cancel)/i;
/** Gateways pass a rejection on as a 500, or inside the stream. To be told from an outage, it must be this explicit. */
const ABOUT_EXCESS =
  /^(?!HTTP (?!50[02])).*(?:too many (?:input|prompt) tokens|(?:input|prompt|context).{0,60}(?:too (?:long|large)|exceed|longer than)|exceed.{0,40}context)/i;
const ABOUT_OUTPUT_LIMIT = /max_?(?:output_?|completion_?)?tokens|output tokens/i;
/** Gemini's rate limit names the allowance for a minute, but not the size of the request. */
const MINUTE_ALLOWANCE = /^HTTP 429.*input_token_count, limit: (\d+)/;
/** How far the estimate of a prompt may be above the provider's count. */
const OVERESTIMATE_MARGIN = 1.25;
/** A number that stands alone, and so is no part of an id, a date or a model's name. */
const NUMBER = /(?<![\w.,-])\d+(?:,\d{3})*(?![\w-]|\.\d)/g;

/** An overflow, if the message speaks of tokens and names a limit that the prompt may have passed. */
export function overflowByNumbers(
  { kind, message }: Failure,
  prompt: Prompt,
): (Failure & { kind: 'overflow' }) | undefined {
  const allowance = Number(MINUTE_ALLOWANCE.exec(message)?.[1]);
  if (allowance >= MIN_WINDOW_TOKENS && estimatePrompt(prompt) > allowance * OVERESTIMATE_MARGIN)
    return { kind: 'overflow', message, window: allowance };
  if (!ABOUT_SIZE.test(message) || ABOUT_OUTPUT_LIMIT.test(message) || ABOUT_OTHER_LIMIT.test(message))
    return undefined;
  if (kind === 'transient' && !ABOUT_EXCESS.test(message)) return undefined;
  const numbers = (message.match(NUMBER) ?? []).map((digits) => Number(digits.replaceAll(',', '')));
  const sizes = new Set(numbers.filter((number) => number >= MIN_WINDOW_TOKENS));
  const smallest = Math.min(...sizes);
  if (smallest > estimatePrompt(prompt) * ESTIMATE_MARGIN) return undefined;
  // Of two numbers, the smaller is the limit. Of more, it may be a part of the request.
  return { kind: 'overflow', message, window: sizes.size <= 2 ? smallest : undefined };
}

/**
 * The same conversation with each text cut short, or undefined if that would not make it much smaller. If the provider
 * accepts this and not the original, the size is at fault.
 */
export function shortenedPrompt(prompt: Prompt): Prompt | undefined {
  const tokens = estimatePrompt(prompt);
  const shortened = { ...prompt, messages: prompt.messages.map(shortenMessage) };
  return tokens >= MIN_WINDOW_TOKENS && estimatePrompt(shortened) < tokens * 0.75 ? shortened : undefined;
}

function shortenMessage(message: Message): Message {
  const shorten = (text: string): string => clip(text, SHORTENED_TEXT_CHARS).toWellFormed();
  if (message.role !== 'assistant') return { ...message, text: shorten(message.text) };
  const parts = message.parts.map((part) => {
    if (part.type !== 'call') return { ...part, text: shorten(part.text) };
    return part.arguments.length > SHORTENED_TEXT_CHARS ? { ...part, arguments: '{}' } : part;
  });
  return { ...message, parts };
}
