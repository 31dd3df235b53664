// Requests that a provider rejects for something that can be changed.
import { describe, expect, test } from 'vitest';
import { anthropic, begin, chat, frames, google, refuse, responses, says, stream } from '../support/endpoint.ts';
import { CLAUDE, DEEPSEEK, GEMINI, GPT, modelAt, ROUTED, runWith } from '../support/providers.ts';

const rejects = (message, status = 400) => refuse(status, { error: { type: 'invalid_request_error', message } });
const hi = (wire) => stream(wire({ text: 'Hi.' }));

const afterResult = (text, ...more) => [
  { role: 'user', text: 'Go.' },
  { role: 'assistant', parts: [{ type: 'call', id: 'a', name: 'read', arguments: '{}' }] },
  { role: 'tool', id: 'a', name: 'read', text, isError: false, images: [] },
  ...more,
];

describe('the output limit', () => {
  const limitsOf = (requests) => requests.map(({ body }) => body.max_tokens);

  test("is 64,000 tokens for Claude, and rises after a cut-off unless it is the user's", async () => {
    const cutOff = stream(anthropic({ thought: 'Hmm.', stop: 'max_tokens' }));
    for (const [maxOutputTokens, limits] of [
      [undefined, [64_000, 128_000]],
      [5000, [5000, 5000]],
    ]) {
      const { ask, requests } = await modelAt('anthropic/claude-sonnet-5-5', [cutOff, hi(anthropic)], {
        maxOutputTokens,
      });
      await ask();
      await ask();
      expect(limitsOf(requests)).toEqual(limits);
    }
  });

  test('leaves room for a long prompt, with the thinking budget unchanged', async () => {
    const { ask, requests } = await modelAt(CLAUDE, () => hi(anthropic), { effort: 'max', window: 200_000 });
    await ask();
    await ask(afterResult('word '.repeat(125_000)));
    expect(limitsOf(requests)).toEqual([64_000, 40_000]);
    expect(requests.map(({ body }) => body.thinking.budget_tokens)).toEqual([31_000, 31_000]);
  });

  test.each([
    [
      ROUTED,
      chat,
      402,
      'This request requires more credits. You requested up to 65536 tokens, but can only afford 3919.',
    ],
    [
      'anthropic/other',
      anthropic,
      400,
      'max_tokens: 25600 > 3919, which is the maximum allowed number of output tokens',
    ],
  ])('of %s falls to what the provider names', async (id, wire, status, message) => {
    const { ask, requests } = await modelAt(id, [rejects(message, status), hi(wire)]);
    expect((await ask()).failure).toBeUndefined();
    expect(limitsOf(requests).at(-1)).toBe(3919);
  });

  test('is sent as max_completion_tokens to a server that asks for that name', async () => {
    const refusal = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.";
    const { ask, requests } = await modelAt(DEEPSEEK, [rejects(refusal), hi(chat)], { maxOutputTokens: 5000 });
    expect((await ask()).failure).toBeUndefined();
    expect([requests[1].body.max_tokens, requests[1].body.max_completion_tokens]).toEqual([undefined, 5000]);
  });

  test('does not fall to a balance that pays for no useful reply', async () => {
    const { ask, requests } = await modelAt(ROUTED, () => rejects('You can only afford 222.', 402));
    expect([(await ask()).failure.kind, requests.length]).toEqual(['out-of-credit', 1]);
  });
});

test.each([
  [GPT, responses, '"summary":"auto"', 'Your organization must be verified to generate reasoning summaries.'],
  [
    GEMINI,
    google,
    '"includeThoughts":true',
    'Thinking_config.include_thoughts is only enabled when thinking is enabled.',
  ],
  ['openai/own-name', responses, 'reasoning.encrypted_content', 'Encrypted content is not supported with this model.'],
  [DEEPSEEK, chat, 'stream_options', 'Unrecognized request argument supplied: stream_options'],
])('%s is asked for an optional parameter until it refuses', async (id, wire, option, message) => {
  const { ask, requests } = await modelAt(id, [rejects(message), hi(wire), hi(wire)]);
  for (const _ of [1, 2]) expect((await ask()).failure).toBeUndefined();
  expect(requests.map(({ body }) => JSON.stringify(body).includes(option))).toEqual([true, false, false]);
});

test('an effort above high steps down to the highest that the model takes', async () => {
  const unsupported = (value) => rejects(`Unsupported value: '${value}' is not supported with this model.`);
  const { ask, requests } = await modelAt(GPT, [unsupported('max'), unsupported('xhigh'), hi(responses)], {
    effort: 'max',
  });
  expect((await ask()).failure).toBeUndefined();
  expect(requests.map(({ body }) => body.reasoning.effort)).toEqual(['max', 'xhigh', 'high']);
});

test('a signature that Gemini finds corrupted is taken off its call, and the call stays', async () => {
  const look = stream(google({ thought: 'Hmm.', call: ['read', { path: 'a.txt' }] }));
  const { report, bodies } = await runWith(GEMINI, [look, rejects('Corrupted thought signature.'), hi(google)]);
  expect(report.outcome).toBe('done');
  expect(bodies.map((body) => JSON.stringify(body).includes('SIGNED'))).toEqual([false, true, false]);
  expect(JSON.stringify(bodies[2].contents)).toContain('"functionCall"');
});

test('a filtered reply is asked for again, with advice', async () => {
  const { report, bodies } = await runWith(CLAUDE, [
    rejects('Output blocked by content filtering policy'),
    hi(anthropic),
  ]);
  expect(report.outcome).toBe('done');
  expect(JSON.stringify(bodies[1].messages)).toContain('Copy such a text with a command');
});

test('a request that was accepted and then stalled is paid for', async () => {
  const { ask } = await modelAt(DEEPSEEK, [(response) => begin(response).write(frames(chat({}).slice(0, 1)))], {
    stallMs: 2000,
  });
  expect((await ask()).cost).toBeGreaterThan(0);
});

test.each([
  ["Unexpected role 'user' after role 'tool'", 400],
  ['Conversation roles must alternate user/assistant', 500],
  ['Bad conversation.', 422],
])('a server that says "%s" gets roles that alternate', async (message, status) => {
  const breaksOrder = (messages) =>
    messages.some(({ role }, at) => role === 'user' && at > 0 && messages[at - 1].role !== 'assistant');
  const { ask, requests } = await modelAt(DEEPSEEK, ({ body }) =>
    breaksOrder(body.messages) ? rejects(message, status) : says('Hi.'),
  );
  const messages = afterResult('alpha', { role: 'user', text: 'A note.' }, { role: 'user', text: 'Another.' });
  for (const _ of [1, 2]) expect((await ask(messages)).failure).toBeUndefined();
  expect(requests).toHaveLength(3);
  expect(requests[2].body.messages.at(-1)).toEqual({ role: 'user', content: 'A note.\n\nAnother.' });
});

describe('an overflow in unknown words', () => {
  const long = afterResult('word '.repeat(12_000));

  test.each([
    ['Too many input tokens: got 15,020, but it holds at most 12,000.', 12_000],
    ['The context is limited to 12000 (request 20261231-88412).', 12_000],
    ['Tokens: 15020 = 4100 of tools and 10920 of messages, over 12000.', undefined],
  ])('is known by the numbers of "%s"', async (message, window) => {
    const { ask, requests } = await modelAt(DEEPSEEK, [rejects(message)]);
    const { failure } = await ask(long);
    expect([failure.kind, failure.window, requests.length]).toEqual(['overflow', window, 1]);
  });

  test('is known by a smaller request that is accepted, which is paid for', async () => {
    const { ask } = await modelAt(DEEPSEEK, ({ body }) =>
      JSON.stringify(body).length > 9000 ? rejects('Bad request.') : says('Hi.'),
    );
    const { failure, cost } = await ask(long);
    expect(failure).toEqual({ kind: 'overflow', message: 'HTTP 400: Bad request.' });
    expect(cost).toBeGreaterThan(0);
  });

  test.each([
    ['Bad request.', 400, 2],
    ['A tool may have 1024 tokens.', 400, 2],
    ['Your plan includes 5000000 tokens, and no tools.', 400, 2],
    ['The token 8812 has expired.', 401, 1],
    ['Unexpected token } in JSON at position 5123', 400, 2],
    ['You have used your quota of 10000 tokens per day.', 400, 2],
  ])('is not what "%s" means, if a smaller request fails too', async (message, status, sent) => {
    const { ask, requests } = await modelAt(DEEPSEEK, () => rejects(message, status));
    expect([(await ask(long)).failure.kind, requests.length]).toEqual(['wrong-request', sent]);
  });

  const TOO_MANY = 'Too many input tokens: got 15020, but the context holds 12000.';

  test.each([
    ['a 500', rejects(TOO_MANY, 500), 'overflow'],
    ['an error in the stream', stream([{ error: TOO_MANY }]), 'overflow'],
    ['a rate limit', rejects('Too many tokens: 15020 of 12000.', 429), 'transient'],
    ['an outage', rejects('Upstream timed out after 6000 ms, with 12000 tokens sent.', 504), 'transient'],
  ])('is told from an outage in %s', async (_, reply, kind) => {
    const { ask, requests } = await modelAt(DEEPSEEK, [reply]);
    expect([(await ask(long)).failure.kind, requests.length]).toEqual([kind, 1]);
  });

  test('is not taken for a rejection of signed reasoning in unknown words', async () => {
    const { ask } = await modelAt(CLAUDE, ({ raw }) =>
      raw.includes('SIGNED') ? rejects('Thinking blocks cannot be modified.') : hi(anthropic),
    );
    const thought = { type: 'reasoning', text: 'Hmm.', signed: { anthropic: { signature: 'SIGNED' } } };
    const messages = long.map((each) => (each.parts ? { ...each, parts: [thought, ...each.parts] } : each));
    expect((await ask(messages)).parts).toMatchObject([{ text: 'Hi.' }]);
  });

  test.each([
    [8000, 'overflow'],
    [250_000, 'transient'],
  ])("is what Gemini's allowance of %i tokens a minute means, if the request is larger", async (limit, kind) => {
    const message = `Quota exceeded for metric: generate_content_free_tier_input_token_count, limit: ${limit}`;
    const { ask } = await modelAt(GEMINI, [refuse(429, { error: { code: 429, message } })]);
    expect((await ask(long)).failure.kind).toBe(kind);
  });

  test('names no window that is smaller than a request that was accepted', async () => {
    const accepted = stream(chat({ text: 'Hi.', usage: { prompt_tokens: 14_000 } }));
    const { ask } = await modelAt(DEEPSEEK, [accepted, rejects('One message may have at most 8192 tokens.')]);
    await ask();
    const { failure } = await ask(long);
    expect([failure.kind, failure.window]).toEqual(['overflow', undefined]);
  });

  test('stays open if the smaller request meets a rate limit', async () => {
    const { ask } = await modelAt(DEEPSEEK, [rejects('Bad request.'), rejects('Slow down.', 429)]);
    expect((await ask(long)).failure.kind).toBe('transient');
  });

  test('makes the run compact, and go on', async () => {
    let steps = 0;
    const replies = ({ body, headers }) => {
      if (JSON.stringify(body).length > 40_000) return rejects('Bad request.');
      const usage = { prompt_tokens: Math.round(JSON.stringify(body).length / 4) };
      if (headers['x-longrein-purpose'] !== 'step' || ++steps > 12) return stream(chat({ text: 'Done.', usage }));
      return stream(chat({ call: ['bash', { command: `seq ${steps}0000 ${steps}0900` }], usage }));
    };
    const { report, events } = await runWith(DEEPSEEK, replies);
    expect(report.outcome).toBe('done');
    expect(events.some(({ failure }) => failure?.kind === 'overflow')).toBe(true);
  });
});
