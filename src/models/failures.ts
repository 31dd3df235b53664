// Classifies a provider's error as one of the kinds of `Failure`, each of which the loop handles differently.
import { AISDKError, APICallError } from '@ai-sdk/provider';
import type { Failure } from '../core/model.ts';
import { messageOf } from '../util/errors.ts';
import { isObject, type Json, parseJson } from '../util/json.ts';
import { oneLine } from '../util/text.ts';
import { InStreamError, NotAReplyError } from './replies/normalize.ts';

// Providers share no error codes for these cases, so they are recognised by their wording. The HTTP status decides the
// rest.
const anyOf = (...phrases: string[]): RegExp => new RegExp(phrases.join('|'), 'i');
const OUT_OF_CREDIT = anyOf(
  'insufficient_quota',
  'billing_error',
  'credit.balance',
  'insufficient.balance',
  'exceeded_current_quota',
  '(spend|usage)_limit_(reached|exceeded)',
  'specified.{0,20} usage limits',
  '"quotaId": ?"[^"]*PerDay',
  'credits are depleted',
  'monthly spending cap',
  'key limit exceeded',
  'Arrearage',
  'BillOverdue',
  'FreeTierOnly',
);
/**
 * Alibaba reports its rate limit with the code that OpenAI uses for an empty account. These phrases tell them apart.
 */
const THROTTLED = anyOf('"Allocated quota exceeded', 'error-code#token-limit');
const CONTEXT_OVERFLOW = anyOf(
  '(prompt|input) is too long',
  'context_length_exceeded',
  'maximum context length',
  'exceeds? the (available )?context',
  'exceed_context_size',
  'input token count.{0,20} exceeds',
  'request_too_large',
  'exceed context limit',
  'exceeded model token limit',
  'range of input length',
  'maximum prompt length',
  'reduce the length of the messages',
  'greater than the context length',
);
/** Captures the size of the context window from an overflow message. */
const WINDOW_SIZE =
  /(?:"n_ctx": ?|tokens > |(?:context|prompt) length is |tokens allowed \(?|token limit: |configured limit of |should be \[1, )(\d+)/;
/** A rate limit that one request exceeds by itself, which no wait can help. */
const ALLOWANCE = /tokens per min\w* \(\w+\): limit (\d+), requested (\d+)/i;
/** The filter has stopped the reply, typically for reciting a well-known text, and not the request. */
const OUTPUT_FILTERED = anyOf('output blocked by content filter');
const REFUSED = anyOf('content_(filter|policy)', 'invalid_prompt', 'data_inspection_failed', 'flagged');
const MALFORMED_CALL = anyOf('tool_use_failed', '(failed to parse|error parsing) (tool call|input at)');
const WRONG_REQUEST = anyOf('invalid_request', 'authentication', 'permission', 'not_found', 'invalid_argument');

interface ErrorDetails {
  status?: number;
  headers: Record<string, string>;
  message: string;
  /** The message and the whole response body, which the patterns above are matched against. */
  fullText: string;
}

/** The error was thrown by a request, or arrived as an event in its stream. */
export function classifyError(thrown: unknown): Failure {
  const cause = innermostCause(thrown);
  if (cause instanceof NotAReplyError) return { kind: 'wrong-request', message: cause.message };
  const error = cause instanceof InStreamError ? cause.fields : thrown;
  if (
    AISDKError.isInstance(error) &&
    /TypeValidation|InvalidResponseData/.test(error.name) &&
    /"tool_calls"|function\.name/.test(error.message)
  ) {
    return {
      kind: 'broken-reply',
      flaw: 'malformed',
      message: 'A call came without a name, or with arguments that are no JSON text.',
    };
  }
  const details = parseError(error);
  const { status, headers, fullText } = details;
  const message = oneLine(status ? `HTTP ${status}: ${details.message}` : details.message, 500);
  const resetMs = parseRetryAfter(headers) ?? parseResetTime(fullText);
  const retryAfterMs = resetMs ?? parseRetryDelay(fullText);

  if ((OUT_OF_CREDIT.test(fullText) && !THROTTLED.test(fullText)) || (status === 402 && retryAfterMs === undefined))
    return { kind: 'out-of-credit', message, ...(resetMs && { retryAfterMs: resetMs }) };
  const [, allowed, requested] = ALLOWANCE.exec(fullText) ?? [];
  if (Number(requested) > Number(allowed)) return { kind: 'overflow', message, window: Number(allowed) };
  if (status === 413) return { kind: 'overflow', message, inBytes: true };
  if (status !== 429 && CONTEXT_OVERFLOW.test(fullText)) {
    return { kind: 'overflow', message, window: Number(WINDOW_SIZE.exec(fullText)?.[1]) || undefined };
  }
  if (MALFORMED_CALL.test(fullText)) return { kind: 'broken-reply', flaw: 'malformed', message };
  if (OUTPUT_FILTERED.test(fullText)) return { kind: 'broken-reply', flaw: 'filtered', message };
  if (status !== 429 && REFUSED.test(fullText)) return { kind: 'refused', message };

  const shouldRetry = headers['x-should-retry'];
  const isTransient = status ? status >= 500 || [402, 408, 409, 429].includes(status) : !isBadRequest(error, fullText);
  if (shouldRetry ? shouldRetry === 'true' : isTransient) return { kind: 'transient', message, retryAfterMs };
  return { kind: 'wrong-request', message };
}

/** For an error without an HTTP status: whether the request itself is at fault, so that a retry cannot help. */
function isBadRequest(error: unknown, fullText: string): boolean {
  if (AISDKError.isInstance(error)) return /InvalidArgument|InvalidPrompt|Unsupported/.test(error.name);
  return WRONG_REQUEST.test(fullText);
}

function parseError(error: unknown): ErrorDetails {
  if (APICallError.isInstance(error)) {
    const { statusCode, responseHeaders: headers = {}, responseBody: body = '', url } = error;
    const status = statusCode && statusCode >= 300 ? statusCode : undefined;
    const message = status
      ? (findMessage(parseJson(body)) ?? (body || error.message))
      : `${rootCause(error)} (${new URL(url).host})`;
    return { status, headers, message, fullText: `${message} ${body}` };
  }
  if (error instanceof Error || !isObject(error)) {
    // The text of a chunk that could not be parsed is the model's own, and must not be searched for phrases.
    return { headers: {}, message: rootCause(error), fullText: '' };
  }
  const status = [error.statusCode, error.code].find((code) => typeof code === 'number' && code >= 400 && code < 600);
  const fullText = JSON.stringify(error);
  return { status: status as number | undefined, headers: {}, message: findMessage(error) ?? fullText, fullText };
}

function findMessage(body: Json | undefined): string | undefined {
  if (typeof body === 'string') return body;
  if (Array.isArray(body)) return findMessage(body[0]);
  if (!isObject(body)) return undefined;
  // OpenRouter's own message is "Provider returned error". The upstream one is in `metadata.raw`, often as JSON text.
  const raw = isObject(body.metadata) ? body.metadata.raw : undefined;
  const parsed = typeof raw === 'string' ? parseJson(raw) : undefined;
  const upstreamMessage = findMessage(parsed || raw);
  return upstreamMessage || findMessage(body.error ?? body.message ?? body.detail ?? body.response);
}

const innermostCause = (error: unknown): unknown =>
  error instanceof Error && error.cause ? innermostCause(error.cause) : error;

/** The message of the innermost cause that has one. */
function rootCause(error: unknown): string {
  const inner = error instanceof Error && error.cause ? rootCause(error.cause) : '';
  return inner || messageOf(error);
}

// Each of these returns milliseconds from now. A source that is absent gives NaN.
const firstWait = (...candidates: number[]): number | undefined => candidates.find((ms) => ms >= 0);

function parseRetryAfter(headers: ErrorDetails['headers']): number | undefined {
  const header = headers['retry-after'] ?? '';
  return firstWait(
    Number.parseFloat(headers['retry-after-ms'] ?? ''),
    /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now(),
  );
}

/** The end of a usage limit, as the error's body states it: OpenAI's, OpenRouter's and Anthropic's. */
function parseResetTime(text: string): number | undefined {
  const [, day, time] = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/.exec(text) ?? [];
  return firstWait(
    Number(/"resets_in_seconds": ?(\d+)/.exec(text)?.[1]) * 1000,
    Number(/"resets_at": ?(\d+)/.exec(text)?.[1]) * 1000 - Date.now(),
    Number(/"X-RateLimit-Reset": ?"(\d{13})"/i.exec(text)?.[1]) - Date.now(),
    Date.parse(`${day}T${time}Z`) - Date.now(),
  );
}

/** Google states a delay of seconds even for a quota that lasts all day, so it is no quota's reset. */
const parseRetryDelay = (text: string): number | undefined =>
  firstWait(Number(/"retryDelay": ?"([\d.]+)s"/.exec(text)?.[1]) * 1000);
