// Replies as gateways package them: whatever is complete is read, and whatever is no reply is named.
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { anthropic, begin, chat, frames, google, refuse, responses, stream } from '../support/endpoint.ts';
import { askOnce, CLAUDE, DEEPSEEK, GEMINI, GPT, modelAt } from '../support/providers.ts';

const REPLY = { text: 'Voilà.', call: ['read', { path: 'a.txt' }] };
const READ = [
  { type: 'text', text: 'Voilà.' },
  { type: 'call', name: 'read', arguments: '{"path":"a.txt"}' },
];
const sent = (body, headers) => (response) => response.writeHead(200, headers).end(body);
const input = { path: 'a.txt' };
const written = JSON.stringify(input);

describe.each([
  {
    id: DEEPSEEK,
    wire: chat,
    whole: {
      choices: [
        {
          message: { content: 'Voilà.', tool_calls: [{ id: 'a', function: { name: 'read', arguments: written } }] },
          finish_reason: 'tool_calls',
        },
      ],
      usage: { prompt_tokens: 1000, completion_tokens: 50 },
    },
  },
  {
    id: CLAUDE,
    wire: anthropic,
    whole: {
      type: 'message',
      content: [
        { type: 'text', text: 'Voilà.' },
        { type: 'tool_use', id: 'a', name: 'read', input },
      ],
      stop_reason: 'tool_use',
      usage: { input_tokens: 1000, output_tokens: 50 },
    },
  },
  {
    id: GPT,
    wire: responses,
    whole: {
      status: 'completed',
      error: null,
      output: [
        { type: 'message', id: 'm', content: [{ type: 'output_text', text: 'Voilà.' }] },
        { type: 'function_call', id: 'f', call_id: 'a', name: 'read', arguments: written },
      ],
      usage: { input_tokens: 1000, output_tokens: 50 },
    },
  },
  {
    id: GEMINI,
    wire: google,
    whole: {
      candidates: [
        {
          content: { parts: [{ text: 'Voilà.' }, { functionCall: { name: 'read', args: input } }] },
          finishReason: 'STOP',
        },
      ],
      usageMetadata: { promptTokenCount: 1000, candidatesTokenCount: 50 },
    },
  },
])('$id', ({ id, wire, whole }) => {
  const events = wire(REPLY).filter((event) => event !== '[DONE]');
  const text = frames(events);

  test.each([
    ['gzip', sent(gzipSync(text), { 'content-encoding': 'gzip' })],
    ['deflate', sent(deflateSync(text), { 'content-encoding': 'deflate' })],
    ['brotli', sent(brotliCompressSync(text), { 'content-encoding': 'br' })],
    ['a wrong content type', sent(text, { 'content-type': 'application/json' })],
    ['a BOM and CRLF', sent(`\ufeff${text.replaceAll('\n', '\r\n')}`)],
    ['no blank line at the end', sent(text.trimEnd())],
    ['no blank lines at all', sent(text.replaceAll('\n\n', '\n'))],
    ['JSON lines', sent(events.map((event) => JSON.stringify(event)).join('\n'))],
    ['keep-alive words', stream(['keep-alive', ...events, ''])],
    ['extra closing chunks', stream([...events, {}, '[DONE]', '[DONE]', 'bye'])],
    ['an error after the end', stream([...events, { error: { message: 'Logging failed' } }])],
    ['a connection that stays open', (response) => begin(response).write(frames([...events, '[DONE]']))],
    ['a connection that breaks after the end', (response) => begin(response).write(text, () => response.socket.end())],
    ['one JSON reply in place of a stream', sent(`\n  \n${JSON.stringify(whole, null, 2)}`)],
  ])('a reply with %s is read', async (_, reply) => {
    expect(await askOnce(id, reply)).toMatchObject({ parts: READ, usage: { input: 1000, output: 50 } });
  });

  test.each([
    ['<!doctype html><title>Sign in</title>', 'Sign in'],
    ['OK', 'OK'],
    ['{"status": "healthy"}', 'healthy'],
    ['[]', '[]'],
    [frames([{ event: 'tick' }]), 'tick'],
  ])('%s is no reply, and is quoted', async (body, quoted) => {
    const { ask, requests } = await modelAt(id, [sent(body)]);
    const { failure } = await ask();
    expect([failure.kind, requests.length]).toEqual(['wrong-request', 1]);
    expect(failure.message).toContain("not a model's reply");
    expect(failure.message).toContain(quoted);
  });

  test('a 64-bit integer in an earlier call is sent back with all its digits', async () => {
    const { ask, requests } = await modelAt(id, [sent(text)]);
    await ask([
      { role: 'user', text: 'Go.' },
      { role: 'assistant', parts: [{ type: 'call', id: 'a', name: 'f', arguments: '{"ids":[1234567890123456789]}' }] },
      { role: 'tool', id: 'a', name: 'f', text: 'Done.', isError: false, images: [] },
    ]);
    expect(requests[0].raw).toContain('[1234567890123456789]');
  });

  test('an empty body is an outage', async () => {
    expect((await askOnce(id, sent(''))).failure.kind).toBe('transient');
  });
});

test("Claude's reply is complete without message_stop, or without a stop reason", async () => {
  const events = anthropic(REPLY);
  for (const left of ['message_stop', 'message_delta'])
    expect((await askOnce(CLAUDE, stream(events.filter(({ type }) => type !== left)))).parts).toMatchObject(READ);
});

test('a Responses reply is complete without usage', async () => {
  const events = [...responses(REPLY).slice(0, -1), { type: 'response.completed', response: {} }];
  const { parts, usage } = await askOnce(GPT, stream(events));
  expect(parts).toMatchObject(READ);
  expect(usage.input * usage.output).toBeGreaterThan(0);
});

test('a Responses reply whose ids change with every event is read', async () => {
  const rotated = responses({ thought: 'Hmm.', ...REPLY }).map((event, number) =>
    JSON.parse(JSON.stringify(event).replace(/"(?:rs|msg|fc)_1"/g, `"id${number}"`)),
  );
  expect((await askOnce(GPT, stream(rotated))).parts).toMatchObject([{ type: 'reasoning' }, ...READ]);
});

describe('Chat Completions', () => {
  const delta = (value, finish_reason) => ({ choices: [{ delta: value, finish_reason }] });
  const fragment = (name, text, more) => delta({ tool_calls: [{ function: { name, arguments: text }, ...more }] });
  const finish = delta({}, 'tool_calls');
  const [one, two] = ['{"n":1}', '{"n":2}'];

  test.each([
    [
      'no index',
      [fragment('f', '{"n"', { id: 'a' }), fragment(null, ':1}'), fragment('f', '', { id: 'b' }), fragment('', two)],
    ],
    [
      'neither index nor id',
      [fragment('f', '{"n"'), fragment('f', ':1}'), fragment('f', '{"n"'), fragment(null, ':2}')],
    ],
    [
      'ids alone, interleaved',
      [
        fragment('f', '{"n"', { id: 'a' }),
        fragment('f', '{"n"', { id: 'b' }),
        fragment(null, ':1}', { id: 'a' }),
        fragment(null, ':2}', { id: 'b' }),
      ],
    ],
    ['index 0 for all', [fragment('f', one, { id: 'a', index: 0 }), fragment('f', two, { id: 'b', index: 0 })]],
    [
      'objects for arguments, and numbers for ids',
      [fragment('f', { n: 1 }, { id: 1 }), fragment('f', { n: 2 }, { id: 2 })],
    ],
    [
      'the id in a chunk before the name',
      [
        delta({ tool_calls: [{ index: 0, id: 'a' }] }),
        fragment('f', one, { index: 0 }),
        fragment('f', two, { index: 1 }),
      ],
    ],
    ['a finish reason after each', [fragment('f', one, { id: 'a' }), finish, fragment('f', two, { id: 'b' })]],
  ])('two calls with %s are read', async (_, chunks) => {
    const { parts } = await askOnce(DEEPSEEK, stream([...chunks, finish]));
    expect(parts.map((part) => `${part.name} ${part.arguments}`)).toEqual([`f ${one}`, `f ${two}`]);
  });

  const hi = delta({ content: 'Hi.' });
  const usage = { prompt_tokens: 9, completion_tokens: 1 };

  test.each([
    ['[DONE] and no finish reason', [hi, '[DONE]']],
    ['usage and no finish reason', [hi, { usage }]],
    ['empty finish reasons', [delta({ content: 'Hi.' }, ''), delta({}, 'stop'), delta({}, '')]],
    ['null in every field', [{ ...hi, error: null, usage: null }, delta({}, 'stop'), { choices: null, usage }]],
    [
      'odd values in fields that do not matter',
      [{ ...delta({ role: 'model', content: 'Hi.' }, 'stop'), created: 'now', id: 7 }],
    ],
    ['the whole message again at the end', [hi, { choices: [{ message: { content: 'Hi.' }, finish_reason: 'stop' }] }]],
  ])('a reply with %s is complete', async (_, chunks) => {
    expect((await askOnce(DEEPSEEK, stream(chunks))).parts).toEqual([{ type: 'text', text: 'Hi.' }]);
  });

  test("a gateway's own stop does not hide that the reply was cut off", async () => {
    const { failure } = await askOnce(DEEPSEEK, stream([hi, delta({}, 'length'), delta({}, 'stop'), '[DONE]']));
    expect(failure.flaw).toBe('cut-off');
  });

  test('usage in every chunk does not make a broken stream complete', async () => {
    expect((await askOnce(DEEPSEEK, stream([{ ...hi, usage }]))).failure.kind).toBe('transient');
  });

  const counts = { prompt_tokens: 1000, completion_tokens: 50 };
  const reasoning = (reasoning_tokens) => ({ completion_tokens_details: { reasoning_tokens } });

  test.each([
    ['reasoning within the completion', { usage: { ...counts, total_tokens: 1050, ...reasoning(30) } }, { output: 50 }],
    ['reasoning beside it', { usage: { ...counts, total_tokens: 1080, ...reasoning(30) } }, { output: 80 }],
    ['reasoning beside it, with no total', { usage: { ...counts, ...reasoning(300) } }, { output: 350 }],
    ['reasoning in the total alone', { usage: { ...counts, total_tokens: 1350 } }, { output: 350 }],
    ['quotes', { usage: { prompt_tokens: '1000', completion_tokens: '50' } }, { output: 50 }],
    [
      "Anthropic's names",
      {
        usage: { input_tokens: 100, cache_read_input_tokens: 600, cache_creation_input_tokens: 300, output_tokens: 50 },
      },
      { cacheRead: 600, cacheWrite: 300, output: 50 },
    ],
    ['its place in the choice', { choices: [{ usage: counts }] }, { output: 50 }],
    ["Groq's place", { choices: [], x_groq: { usage: counts } }, { output: 50 }],
  ])('usage with %s is counted, and later zeros do not erase it', async (_, chunk, expected) => {
    const zeros = { choices: [], usage: { prompt_tokens: 0, completion_tokens: 0 } };
    const result = await askOnce(DEEPSEEK, stream([hi, delta({}, 'stop'), chunk, zeros]));
    expect(result.usage).toMatchObject({ input: 1000, ...expected });
  });
});

describe('a gateway for OpenAI', () => {
  const notFound = refuse(404, { error: { message: 'No such route' } });

  test('that has no Responses API is sent Chat Completions from then on', async () => {
    const { ask, requests } = await modelAt(GPT, ({ url }) =>
      url.endsWith('/responses') ? notFound : stream(chat(REPLY)),
    );
    for (const _ of [1, 2]) expect((await ask()).parts).toMatchObject(READ);
    expect(requests.map(({ url }) => url)).toEqual(['/v1/responses', '/v1/chat/completions', '/v1/chat/completions']);
  });

  test('that knows neither API reports the first refusal', async () => {
    const { ask } = await modelAt(GPT, [refuse(404, { error: { message: 'No such model' } }), notFound]);
    expect((await ask()).failure).toEqual({ kind: 'wrong-request', message: 'HTTP 404: No such model' });
  });
});
