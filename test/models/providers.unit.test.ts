import { describe, expect, test } from 'vitest';
import { modelFromKeys } from '../../src/models/endpoint.ts';
import { anthropic, begin, chat, frames, google, refuse, responses, says, stream } from '../support/endpoint.ts';
import { askOnce, CLAUDE, DEEPSEEK, GEMINI, GPT, KEY, PNG, passedOn, ROUTED, runWith } from '../support/providers.ts';

describe.each([
  {
    id: CLAUDE,
    wire: anthropic,
    path: '/v1/messages',
    header: 'x-api-key',
    limit: 'max_tokens',
    filter: 'refusal',
    effort: '"budget_tokens":24576',
    signed: '"signature":"SIGNED"',
  },
  {
    id: GPT,
    wire: responses,
    path: '/v1/responses',
    header: 'authorization',
    limit: 'max_output_tokens',
    filter: 'content_filter',
    effort: '"effort":"high"',
    signed: '"encrypted_content":"SIGNED"',
  },
  {
    id: GEMINI,
    wire: google,
    path: '/v1/models/gemini-3.5-flash:streamGenerateContent?alt=sse',
    header: 'x-goog-api-key',
    limit: 'MAX_TOKENS',
    filter: 'SAFETY',
    effort: '"thinkingLevel":"high"',
    signed: '"thoughtSignature":"SIGNED"',
  },
  {
    id: DEEPSEEK,
    wire: chat,
    path: '/v1/chat/completions',
    header: 'authorization',
    limit: 'length',
    filter: 'content_filter',
    effort: '"reasoning_effort":"high"',
    signed: '"reasoning_content":"Hmm."',
  },
])('$id', ({ id, wire, path, header, limit, filter, effort, signed }) => {
  const reading = (file) => ({ thought: 'Hmm.', text: 'Looking.', call: ['read', { path: file }] });
  const done = stream(wire({ text: 'Done.' }));

  test('streams a call and an answer, and counts cached tokens and cost', async () => {
    const { report, server, bodies } = await runWith(id, [stream(wire(reading('a.txt'))), done], { effort: 'high' });
    expect(report).toMatchObject({
      outcome: 'done',
      answer: 'Done.',
      usage: { input: 2000, cacheRead: 1200, output: 100 },
    });
    expect(report.cost).toBeGreaterThan(0);
    expect(server.requests[0].url).toBe(path);
    expect(server.requests[0].headers).toMatchObject({ 'x-longrein-run': report.id, 'x-longrein-purpose': 'step' });
    expect(server.requests[0].headers[header]).toContain(KEY);
    expect(JSON.stringify(bodies[0])).toContain(effort);
    expect(JSON.stringify(bodies[1])).toContain('alpha');
  });

  test('gives reasoning back to the model that made it, and to no other', async () => {
    const { bodies, work, server, options } = await runWith(id, [stream(wire(reading('a.txt'))), done, done]);
    expect(JSON.stringify(bodies[1])).toContain(signed);
    const { report } = await work.resume([], { ...options, model: `${id}-other`, message: 'Go on.' });
    expect(report.outcome).toBe('done');
    expect(JSON.stringify(server.requests[2].body)).not.toMatch(/SIGNED|Hmm/);
  });

  test('sends an image that was read', async () => {
    const { bodies } = await runWith(id, [stream(wire(reading('dot.png'))), done]);
    expect(JSON.stringify(bodies[1])).toContain(PNG.toString('base64'));
  });

  test('takes a reply at the output limit for cut off, and still counts its tokens', async () => {
    const result = await askOnce(id, stream(wire({ ...reading('a.txt'), stop: limit })));
    expect(result).toMatchObject({ failure: { kind: 'broken-reply', flaw: 'cut-off' }, usage: { output: 50 } });
  });

  test('takes a filtered reply for a refusal', async () => {
    expect((await askOnce(id, stream(wire({ text: 'No', stop: filter })))).failure.kind).toBe('refused');
  });

  test('takes no stream for a reply that ends before it says so, wherever that is', async () => {
    const events = wire(reading('a.txt'));
    const last = events.findIndex((event) =>
      /"(finish_reason|stop_reason|finishReason)":"|completed","response/.test(JSON.stringify(event)),
    );
    for (let length = 0; length <= last; length++) {
      const sent = frames(events.slice(0, length));
      const dropped = (response) => begin(response).write(`${sent}:\n\n`, () => response.destroy());
      for (const reply of [stream(events.slice(0, length)), dropped]) {
        expect((await askOnce(id, reply)).failure?.kind, `after ${length} events`).toBe('transient');
      }
    }
  });

  test('gives up on a stream that sends nothing but pings', async () => {
    const ping = wire === anthropic ? frames([{ type: 'ping' }]) : ': keep-alive\n\n';
    const pings = (response) => {
      begin(response).write(frames(wire({ text: 'Hi' }).slice(0, 1)));
      const timer = setInterval(() => response.write(ping), 20);
      response.on('close', () => clearInterval(timer));
    };
    expect((await askOnce(id, pings, 300)).failure).toMatchObject({
      kind: 'transient',
      message: expect.stringContaining('--stall-timeout'),
    });
  });
});

describe('habits of providers', () => {
  const look = { call: ['read', { path: 'a.txt' }] };

  test("Anthropic's cache is marked at the system prompt, the first message, the end, and the end of the request before", async () => {
    const { bodies, report } = await runWith(CLAUDE, [
      stream(anthropic(look)),
      stream(anthropic(look)),
      stream(anthropic({ text: 'Done.' })),
    ]);
    const { system, messages } = bodies[2];
    expect(system[0].cache_control).toEqual({ type: 'ephemeral' });
    expect(messages.map(({ content }) => 'cache_control' in content.at(-1))).toEqual([true, false, true, false, true]);
    expect(report.cost).toBeCloseTo((3 * (100 * 3 + 600 * 0.3 + 300 * 3.75 + 50 * 15)) / 1e6, 9);
  });

  test('a newer Claude takes an effort, not a budget', async () => {
    const { bodies } = await runWith('anthropic/claude-opus-5-5', [stream(anthropic({ text: 'Done.' }))], {
      effort: 'low',
    });
    expect(bodies[0]).toMatchObject({ thinking: { type: 'adaptive' }, output_config: { effort: 'low' } });
  });

  test.each([
    ['claude-sonnet-5-5', { type: 'adaptive', display: 'summarized' }],
    ['claude-opus-5', { type: 'adaptive', display: 'summarized' }],
    ['claude-opus-4-8', undefined],
    ['claude-haiku-4-5-20251001', undefined],
  ])('%s streams its thinking if it thinks unasked, so that it is not taken for a stall', async (name, thinking) => {
    const { bodies } = await runWith(`anthropic/${name}`, [stream(anthropic({ text: 'Done.' }))]);
    expect([bodies[0].thinking, bodies[0].output_config]).toEqual([thinking, undefined]);
  });

  test.each([
    [GPT, responses],
    ['openrouter/openai/gpt-5.5', chat],
    ['openrouter/x-ai/grok-4.5', chat],
  ])('%s is sent no function with the name that it reserves, and can search all the same', async (id, wire) => {
    const search = (name) => stream(wire({ call: [name, { query: 'report that the task is blocked' }] }));
    const { bodies } = await runWith(id, [
      search('toolSearch'),
      search('tool_search'),
      stream(wire({ text: 'Done.' })),
    ]);
    const names = bodies[2].tools.map((tool) => tool.name ?? tool.function.name);
    const results = (bodies[2].input ?? bodies[2].messages).filter((item) => item.output || item.role === 'tool');
    expect(names).toContain('toolSearch');
    expect(JSON.stringify(bodies[2])).not.toContain('"name":"tool_search"');
    expect(results.map((item) => (item.output ?? item.content).startsWith('Call'))).toEqual([true, true]);
  });

  test.each([
    ['reasoning', 'reasoning_content'],
    ['reasoning_content', 'reasoning'],
  ])('reasoning that came as %s goes back as that', async (field, other) => {
    const first = [{ choices: [{ delta: { [field]: 'Hmm.' } }] }, ...chat(look)];
    const { bodies } = await runWith('vllm/x', [stream(first), says('Done.')]);
    expect(bodies[1].messages[2][field]).toBe('Hmm.');
    expect(bodies[1].messages[2]).not.toHaveProperty(other);
  });

  test('OpenAI stores nothing, and gets a steady cache key and the phase of its messages', async () => {
    const { bodies, report } = await runWith(GPT, [
      stream(responses({ text: 'So.', ...look })),
      stream(responses({ text: 'Done.' })),
    ]);
    expect(bodies[1]).toMatchObject({ store: false, prompt_cache_key: report.id });
    expect(bodies[1].input.find(({ role }) => role === 'assistant').phase).toBe('commentary');
  });

  test('Moonshot gets its own odd ids back, and a reasoning field even when empty', async () => {
    const first = chat({ ...look, id: 'functions.read:0', usage: { cached_tokens: 70 } });
    const { bodies, report } = await runWith('moonshot/kimi-k2.6', [stream(first), says('Done.')]);
    expect(bodies[1].messages[2]).toMatchObject({ reasoning_content: '', tool_calls: [{ id: 'functions.read:0' }] });
    expect(report.usage.cacheRead).toBe(670);
  });

  test('OpenRouter gets its reasoning details back whole, and cache marks for Claude', async () => {
    const detail = (more) => ({
      choices: [{ delta: { reasoning_details: [{ type: 'reasoning.text', index: 0, ...more }] } }],
    });
    const first = [detail({ text: 'One ' }), detail({ text: 'two.' }), detail({ signature: 'SIGNED' }), ...chat(look)];
    const { bodies } = await runWith(ROUTED, [stream(first), says('Done.')]);
    expect(bodies[1].messages[2].reasoning_details).toEqual([
      { type: 'reasoning.text', index: 0, text: 'One two.', signature: 'SIGNED' },
    ]);
    expect(bodies[1].messages.map(({ content }) => Boolean(content?.[0]?.cache_control))).toEqual([
      true,
      true,
      false,
      true,
    ]);
  });

  const detailed = (...reasoning_details) =>
    stream([{ choices: [{ delta: { reasoning: 'Hmm.', reasoning_details } }] }, ...chat(look)]);

  test("OpenRouter gets no unsigned text of Gemini's back, and a list even where there was no reasoning", async () => {
    const text = { type: 'reasoning.text', text: 'Hmm.', format: 'google-gemini-v1' };
    const sealed = { type: 'reasoning.encrypted', data: 'SIGNED', format: 'google-gemini-v1' };
    const open = { ...text, format: 'unknown' };
    const { bodies } = await runWith('openrouter/auto', [
      detailed(text, sealed),
      detailed(open),
      stream(chat(look)),
      says('Done.'),
    ]);
    const replies = bodies[3].messages.filter(({ role }) => role === 'assistant');
    expect(replies.map(({ reasoning_details }) => reasoning_details)).toEqual([[sealed], [open], []]);
  });

  test('a signature that is rejected behind OpenRouter is left out, with its text', async () => {
    const rejection = passedOn(JSON.stringify({ error: { message: 'Invalid `signature` in `thinking` block' } }));
    const signed = detailed({ type: 'reasoning.text', text: 'Hmm.', signature: 'SIGNED' });
    const { report, bodies } = await runWith(ROUTED, [signed, refuse(400, rejection), says('Done.')]);
    expect(report.outcome).toBe('done');
    expect(bodies.map((body) => /SIGNED|Hmm/.test(JSON.stringify(body)))).toEqual([false, true, false]);
  });

  test('Gemini is sent a schema that its older kind cannot express', async () => {
    const properties = { a: { enum: ['all', 1] }, b: { $ref: '#/properties/a' } };
    const tool = { name: 'mine', description: 'Mine.', parameters: { type: 'object', properties } };
    const { parts } = await askOnce(GEMINI, stream(google({ text: 'Done.' })), 20_000, [tool]);
    expect(parts).toEqual([{ type: 'text', text: 'Done.' }]);
  });

  test('a model that takes no images is told so, and the run goes on', async () => {
    const noImages = refuse(400, { error: { message: 'unknown variant `image_url`, expected `text`' } });
    const { report, bodies } = await runWith(DEEPSEEK, [
      stream(chat({ call: ['read', { path: 'dot.png' }] })),
      noImages,
      says('Done.'),
    ]);
    expect(report.outcome).toBe('done');
    expect(bodies[2].messages.at(-1).content).toContain('cannot be shown');
  });

  test('only the image that is rejected goes, and reasoning that this invalidates goes with it', async () => {
    const rejects = (message) => refuse(400, { type: 'error', error: { type: 'invalid_request_error', message } });
    const view = stream(anthropic({ thought: 'Hmm.', call: ['read', { path: 'dot.png' }] }));
    const outage = refuse(503, { error: { message: 'Provisioned image capacity exceeded' } });
    const replies = [
      view,
      outage,
      view,
      rejects('Could not process image'),
      rejects('Invalid `signature` in `thinking` block.'),
      stream(anthropic({ text: 'Done.' })),
    ];
    const { report, bodies } = await runWith(CLAUDE, replies);
    const found = (pattern) => bodies.map((body) => JSON.stringify(body).split(pattern).length - 1);
    expect([report.outcome, found('"type":"image"'), found('SIGNED')]).toEqual([
      'done',
      [0, 1, 1, 2, 1, 1],
      [0, 1, 1, 2, 2, 0],
    ]);
  });

  test('a stream that breaks off is still paid for', async () => {
    const sent = frames(chat(look).slice(0, 2));
    const { usage, cost } = await askOnce(DEEPSEEK, (response) =>
      begin(response).write(sent, () => setTimeout(() => response.destroy(), 100)),
    );
    expect(usage.input * usage.output * cost).toBeGreaterThan(0);
  });

  test('optional arguments stay optional for OpenAI, and Gemini gets JSON Schema as it is', async () => {
    const { bodies } = await runWith(GPT, [stream(responses({ text: 'Done.' }))]);
    expect(new Set(bodies[0].tools.map(({ strict }) => strict))).toEqual(new Set([false]));
    const gemini = await runWith(GEMINI, [stream(google({ text: 'Done.' }))]);
    const { name, description, parameters } = gemini.events[0].tools.at(-1);
    expect(gemini.bodies[0].tools[0].functionDeclarations.at(-1)).toEqual({
      name,
      description,
      parametersJsonSchema: parameters,
    });
  });

  test("an unknown server is sent no other provider's key, and is priced as the user says", async () => {
    const { server, report } = await runWith('openai-compatible/x', [says('Done.')], { prices: '{input: 2}' });
    expect(server.requests[0].headers.authorization).toBeUndefined();
    expect(report.cost).toBeCloseTo((400 * 2 + 600 * 0.2 + 50 * 10) / 1e6, 9);
  });

  test('with no model named, the first key that is set decides', () => {
    expect(modelFromKeys({ DEEPSEEK_API_KEY: 'x', GOOGLE_API_KEY: 'x', ANTHROPIC_API_KEY: ' ' })).toEqual({
      id: GEMINI,
      variable: 'GOOGLE_API_KEY',
    });
    expect(() => modelFromKeys({})).toThrow(/ANTHROPIC_API_KEY.*--model local/);
  });
});
