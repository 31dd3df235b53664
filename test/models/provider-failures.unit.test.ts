import { describe, expect, test } from 'vitest';
import { anthropic, chat, google, refuse, responses, stream } from '../support/endpoint.ts';
import { askOnce, CLAUDE, DEEPSEEK, GEMINI, GPT, KEY, passedOn, QWEN, ROUTED } from '../support/providers.ts';

describe('the end of a usage limit', () => {
  const at = Date.UTC(2199, 0, 1);
  const regain = 'You have reached your specified API usage limits. You will regain access on 2199-01-01 at 00:00 UTC.';
  const daily = {
    message: 'Rate limit exceeded: free-models-per-day',
    metadata: { headers: { 'X-RateLimit-Reset': `${at}` } },
  };

  test.each([
    [GPT, 429, { type: 'usage_limit_reached', message: 'Reached', resets_at: at / 1000 }],
    [CLAUDE, 400, { type: 'invalid_request_error', message: regain }],
    [ROUTED, 429, daily],
  ])('is read from the body that %s sends', async (id, status, error) => {
    const { failure } = await askOnce(id, refuse(status, { error }));
    expect(Math.abs(Date.now() + failure.retryAfterMs - at)).toBeLessThan(600_000);
  });

  test("is not the short delay that Google states for a day's quota", async () => {
    const details = [{ violations: [{ quotaId: 'GenerateRequestsPerDayPerProject' }] }, { retryDelay: '34s' }];
    const { failure } = await askOnce(GEMINI, refuse(429, { error: { code: 429, message: 'Over', details } }));
    expect([failure.kind, failure.retryAfterMs]).toEqual(['out-of-credit', undefined]);
  });
});

describe('failures', () => {
  const error = (type, message, more = {}) => ({ type: 'error', error: { type, message, ...more } });
  const quota = (details) => ({
    error: { code: 429, message: 'You exceeded your current quota.', status: 'RESOURCE_EXHAUSTED', details },
  });
  const midway = (wire, event) =>
    stream([...wire({ text: 'Hi' }).slice(0, wire === google ? 1 : wire === chat ? 2 : 4), event]);

  test.each([
    [CLAUDE, 'overloaded', refuse(529, error('overloaded_error', 'Overloaded')), { kind: 'transient' }],
    [
      CLAUDE,
      'overloaded in mid stream',
      midway(anthropic, error('overloaded_error', 'Overloaded')),
      { kind: 'transient' },
    ],
    [
      CLAUDE,
      'rate limit',
      refuse(429, error('rate_limit_error', 'Slow down'), { 'retry-after': '7' }),
      { kind: 'transient', retryAfterMs: 7000 },
    ],
    [
      CLAUDE,
      'spend limit',
      refuse(429, error('rate_limit_error', 'Limit', { details: { error_code: 'enforced_spend_limit_reached' } })),
      { kind: 'out-of-credit' },
    ],
    [
      CLAUDE,
      'low balance',
      refuse(400, error('invalid_request_error', 'Your credit balance is too low')),
      { kind: 'out-of-credit' },
    ],
    [
      CLAUDE,
      'long prompt',
      refuse(400, error('invalid_request_error', 'prompt is too long: 210000 tokens > 200000 maximum')),
      { kind: 'overflow', window: 200_000 },
    ],
    [CLAUDE, 'too many bytes', refuse(413, error('request_too_large', 'Too large')), { kind: 'overflow' }],
    [
      CLAUDE,
      'full window',
      stream(anthropic({ text: 'Hi', stop: 'model_context_window_exceeded' })),
      { kind: 'overflow' },
    ],
    [
      CLAUDE,
      'x-should-retry',
      refuse(500, error('api_error', 'No'), { 'x-should-retry': 'false' }),
      { kind: 'wrong-request' },
    ],
    [
      GPT,
      'rate limit',
      refuse(429, error('tokens', 'Request too large'), { 'retry-after-ms': '250', 'retry-after': '9' }),
      { kind: 'transient', retryAfterMs: 250 },
    ],
    [
      GPT,
      'quota',
      refuse(429, error('insufficient_quota', 'You exceeded your current quota')),
      { kind: 'out-of-credit' },
    ],
    [
      GPT,
      'wrong key',
      refuse(401, error('invalid_request_error', `Incorrect API key provided: ${KEY}`)),
      { kind: 'wrong-request', message: 'HTTP 401: Incorrect API key provided: [the key]' },
    ],
    [
      GPT,
      'overflow in a 200',
      stream([
        {
          sequence_number: 1,
          ...error('invalid_request_error', 'Your input exceeds the context window', {
            code: 'context_length_exceeded',
          }),
        },
      ]),
      { kind: 'overflow' },
    ],
    [
      GPT,
      'response.failed',
      midway(responses, {
        type: 'response.failed',
        sequence_number: 5,
        response: { error: { code: 'server_error', message: 'Oops' } },
      }),
      { kind: 'transient' },
    ],
    [GEMINI, 'minute quota', refuse(429, quota([{ retryDelay: '34s' }])), { kind: 'transient', retryAfterMs: 34_000 }],
    [
      GEMINI,
      'day quota',
      refuse(429, quota([{ violations: [{ quotaId: 'GenerateRequestsPerDayPerProject' }] }])),
      { kind: 'out-of-credit' },
    ],
    [
      GEMINI,
      'long prompt',
      refuse(400, {
        error: {
          code: 400,
          status: 'INVALID_ARGUMENT',
          message: 'The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).',
        },
      }),
      { kind: 'overflow', window: 1_048_576 },
    ],
    [
      GEMINI,
      'malformed call',
      stream(google({ stop: 'MALFORMED_FUNCTION_CALL' })),
      { kind: 'broken-reply', flaw: 'malformed' },
    ],
    [
      GEMINI,
      'error in mid stream',
      midway(google, { error: { code: 503, message: 'Overloaded', status: 'UNAVAILABLE' } }),
      { kind: 'transient' },
    ],
    [
      DEEPSEEK,
      'an error as plain JSON in a 200',
      refuse(200, { error: { code: 404, message: 'No such model' } }),
      { kind: 'wrong-request', message: 'HTTP 404: No such model' },
    ],
    [
      DEEPSEEK,
      'a call without a name',
      midway(chat, {
        choices: [
          { delta: { tool_calls: [{ index: 0, function: { arguments: '{}' } }] }, finish_reason: 'tool_calls' },
        ],
      }),
      { flaw: 'malformed' },
    ],
    [
      CLAUDE,
      'a filtered output',
      midway(anthropic, error('invalid_request_error', 'Output blocked by content filtering policy')),
      { kind: 'broken-reply', flaw: 'filtered' },
    ],
    [
      CLAUDE,
      'a filtered output, before any of it',
      refuse(400, error('invalid_request_error', 'Output blocked by content filtering policy')),
      { kind: 'broken-reply', flaw: 'filtered' },
    ],
    [GEMINI, 'recitation', stream(google({ stop: 'RECITATION' })), { kind: 'broken-reply', flaw: 'filtered' }],
    [
      GPT,
      "one request larger than a minute's allowance",
      refuse(
        429,
        error('tokens', 'Request too large for gpt-5 on tokens per min (TPM): Limit 30000, Requested 36055.'),
      ),
      { kind: 'overflow', window: 30_000 },
    ],
    [
      GPT,
      "a minute's allowance that is used up",
      refuse(
        429,
        error('tokens', 'Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000.'),
      ),
      { kind: 'transient' },
    ],
    [DEEPSEEK, 'no balance', refuse(402, { error: { message: 'Insufficient Balance' } }), { kind: 'out-of-credit' }],
    [
      DEEPSEEK,
      'no resources',
      stream(chat({ text: 'Hi', stop: 'insufficient_system_resource' })),
      { kind: 'transient' },
    ],
    [DEEPSEEK, "a gateway's page", refuse(502, '<html>Bad Gateway</html>'), { kind: 'transient' }],
    [DEEPSEEK, 'a chunk that is not JSON', midway(chat, '{"content": "prompt is too long'), { kind: 'transient' }],
    [
      ROUTED,
      '402 with Retry-After',
      refuse(402, { error: { code: 402, message: 'In flight' } }, { 'retry-after': '2' }),
      { kind: 'transient', retryAfterMs: 2000 },
    ],
    [
      ROUTED,
      'error in a 200',
      midway(chat, { error: { code: 502, message: 'Provider disconnected' } }),
      { kind: 'transient' },
    ],
    [
      ROUTED,
      'wrong request in a 200',
      stream([{ error: { code: 400, message: 'Bad schema' } }]),
      { kind: 'wrong-request' },
    ],
    [
      'llama.cpp/x',
      'long prompt',
      refuse(400, {
        error: {
          type: 'exceed_context_size_error',
          message: 'request exceeds the available context size',
          n_ctx: 8192,
        },
      }),
      { kind: 'overflow', window: 8192 },
    ],
    [
      'vllm/x',
      'long prompt',
      refuse(400, { message: "This model's maximum context length is 4096 tokens." }),
      { kind: 'overflow', window: 4096 },
    ],
    [
      ROUTED,
      "the provider's own words",
      refuse(400, passedOn(JSON.stringify(error('invalid_request_error', 'tools.0: Bad schema')))),
      { kind: 'wrong-request', message: 'HTTP 400: tools.0: Bad schema' },
    ],
    [
      ROUTED,
      "the provider's own words, as text",
      refuse(429, passedOn('Rate-limited upstream')),
      { kind: 'transient', message: 'HTTP 429: Rate-limited upstream' },
    ],
  ])('%s: %s', async (id, _, reply, failure) => {
    expect((await askOnce(id, reply)).failure).toMatchObject(failure);
  });

  const overQuota = 'You exceeded your current quota, please check your plan and billing details.';
  const limits = 'https://help.aliyun.com/zh/model-studio/error-code#token-limit';

  test.each([
    [QWEN, 429, 'insufficient_quota', 'Allocated quota exceeded, please increase your quota limit.', 'transient'],
    [QWEN, 429, 'insufficient_quota', `${overQuota} For details, see: ${limits}`, 'transient'],
    [QWEN, 429, 'insufficient_quota', 'Free allocated quota exceeded.', 'out-of-credit'],
    [QWEN, 403, 'AllocationQuota.FreeTierOnly', 'The free tier of the model has been exhausted.', 'out-of-credit'],
    [QWEN, 429, 'PostpaidBillOverdue', 'The postpaid bill is overdue.', 'out-of-credit'],
    [ROUTED, 403, 403, 'Key limit exceeded (total limit).', 'out-of-credit'],
    [GEMINI, 429, 429, 'Your prepayment credits are depleted.', 'out-of-credit'],
    [GEMINI, 429, 429, 'Your project has exceeded its monthly spending cap.', 'out-of-credit'],
  ])('%s: %s %s "%s" is %s', async (id, status, code, message, kind) => {
    expect((await askOnce(id, refuse(status, { error: { code, message } }))).failure.kind).toBe(kind);
  });

  test.each([
    [GEMINI, 'The input token count exceeds the maximum number of tokens allowed 1048576.', 1_048_576],
    [
      GPT,
      'Input tokens exceed the configured limit of 272000 tokens. Please reduce the length of the messages.',
      272_000,
    ],
    [QWEN, 'Range of input length should be [1, 129024]', 129_024],
    [
      'openai-compatible/grok',
      "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
      131_072,
    ],
    [
      'openai-compatible/x',
      'The number of tokens to keep from the initial prompt is greater than the context length.',
      undefined,
    ],
  ])('%s: "%s" is an overflow', async (id, message, window) => {
    const { failure } = await askOnce(id, refuse(400, { error: { message } }));
    expect([failure.kind, failure.window]).toEqual(['overflow', window]);
  });
});
