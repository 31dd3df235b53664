// Sorting what providers say when they fail into the few kinds that call for different treatment.
import { AISDKError, APICallError } from '@ai-sdk/provider';
import type { Failure } from '../core/model.ts';
import { messageOf } from '../util/errors.ts';
import { isObject, type Json, parseJson } from '../util/json.ts';
import { oneLine } from '../util/text.ts';

// Providers agree on no code for these, so their own words decide. Statuses decide the rest.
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
/** Alibaba words its limit on tokens a minute as OpenAI does an empty account. */
const THROTTLED = anyOf('"Allocated quota exceeded', 'error-code#token-limit');
const OVERFLOW = anyOf(
  'prompt is too long',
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
const WINDOW =
  /(?:"n_ctx": ?|tokens > |(?:context|prompt) length is |tokens allowed \(?|token limit: |configured limit of |should be \[1, )(\d+)/;
const REFUSED = anyOf('content_(filter|policy)', 'invalid_prompt', 'data_inspection_failed', 'flagged');
const BAD_CALL = anyOf('tool_use_failed', '(failed to parse|error parsing) (tool call|input at)');
const WRONG_REQUEST = anyOf('invalid_request', 'authentication', 'permission', 'not_found', 'invalid_argument');

interface Complaint {
  status?: number;
  headers: Record<string, string>;
  message: string;
  /** Everything that was said, to search in. */
  all: string;
}

/** `error` was thrown by a request, or came inside its stream. */
export function failureOf(error: unknown): Failure {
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
  const complaint = complaintOf(error);
  const { status, headers, all } = complaint;
  const message = oneLine(status ? `HTTP ${status}: ${complaint.message}` : complaint.message, 500);
  const retryAfterMs = retryAfter(complaint);

  if ((OUT_OF_CREDIT.test(all) && !THROTTLED.test(all)) || (status === 402 && retryAfterMs === undefined))
    return { kind: 'out-of-credit', message };
  if (status === 413 || (status !== 429 && OVERFLOW.test(all))) {
    if (status === 413) return { kind: 'overflow', message, inBytes: true };
    return { kind: 'overflow', message, window: Number(WINDOW.exec(all)?.[1]) || undefined };
  }
  if (BAD_CALL.test(all)) return { kind: 'broken-reply', flaw: 'malformed', message };
  if (status !== 429 && REFUSED.test(all)) return { kind: 'refused', message };

  const advice = headers['x-should-retry'];
  const isPassing = status ? status >= 500 || [402, 408, 409, 429].includes(status) : !isOurFault(error, all);
  if (advice ? advice === 'true' : isPassing) return { kind: 'transient', message, retryAfterMs };
  return { kind: 'wrong-request', message };
}

const isOurFault = (error: unknown, all: string): boolean =>
  AISDKError.isInstance(error) ? /InvalidArgument|InvalidPrompt|Unsupported/.test(error.name) : WRONG_REQUEST.test(all);

function complaintOf(error: unknown): Complaint {
  if (APICallError.isInstance(error)) {
    const { statusCode, responseHeaders: headers = {}, responseBody: body = '', url } = error;
    const status = statusCode && statusCode >= 300 ? statusCode : undefined;
    const said = status
      ? (saidIn(parseJson(body)) ?? (body || error.message))
      : `${rootCause(error)} (${new URL(url).host})`;
    return { status, headers, message: said, all: `${said} ${body}` };
  }
  if (error instanceof Error || !isObject(error)) {
    // The text of a chunk that could not be parsed is the model's own, and must not be searched for phrases.
    return { headers: {}, message: rootCause(error), all: '' };
  }
  const status = [error.statusCode, error.code].find((code) => typeof code === 'number' && code >= 400 && code < 600);
  const all = JSON.stringify(error);
  return { status: status as number | undefined, headers: {}, message: saidIn(error) ?? all, all };
}

function saidIn(body: Json | undefined): string | undefined {
  if (typeof body === 'string') return body;
  if (Array.isArray(body)) return saidIn(body[0]);
  if (!isObject(body)) return undefined;
  // OpenRouter's own message is "Provider returned error". The provider's is beside it, often as JSON in a string.
  const raw = isObject(body.metadata) ? body.metadata.raw : undefined;
  const passedOn = saidIn((typeof raw === 'string' && parseJson(raw)) || raw);
  return passedOn || saidIn(body.error ?? body.message ?? body.detail ?? body.response);
}

const rootCause = (error: unknown): string =>
  (error instanceof Error && error.cause ? rootCause(error.cause) : '') || messageOf(error);

function retryAfter({ headers, all }: Complaint): number | undefined {
  const header = headers['retry-after'] ?? '';
  const candidates = [
    Number.parseFloat(headers['retry-after-ms'] ?? ''),
    /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now(),
    Number(/"retryDelay": ?"([\d.]+)s"/.exec(all)?.[1]) * 1000,
  ];
  return candidates.find((ms) => ms >= 0);
}
