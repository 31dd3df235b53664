// Streams that gateways get wrong: a complete reply is still read once, and a broken one is never taken for complete.
import { describe, expect, test } from 'vitest';
import { anthropic, begin, frames, google, refuse, responses, stream } from '../support/endpoint.ts';
import { askOnce, CLAUDE, DEEPSEEK, GEMINI, GPT, KEYS, modelAt } from '../support/providers.ts';

const written = '{"path":"a.txt"}';
const REPLY = { text: 'Voilà.', call: ['read', { path: 'a.txt' }] };
const CALL = { type: 'call', name: 'read', arguments: written };
const READ = [{ type: 'text', text: 'Voilà.' }, CALL];
const without = (events, pattern) => events.filter(({ type }) => !pattern.test(type));

describe('Chat Completions', () => {
  const delta = (value, finish_reason) => ({ choices: [{ delta: value, finish_reason }] });
  const hi = delta({ content: 'Hi.' });
  const first = (text) => delta({ tool_calls: [{ index: 0, id: 'a', function: { name: 'read', arguments: text } }] });
  const more = (text) => delta({ tool_calls: [{ index: 0, function: { arguments: text } }] });

  test.each([
    ['begin with {}', [first('{}'), more('{"path"'), more(':"a.txt"}')]],
    ['begin with {}, and come again with the name', [first('{}'), first(written)]],
    ['come again at the end', [first('{"path"'), more(':"a.txt"}'), more(written)]],
    ['come again with the name', [first('{"path"'), more(':"a.txt"}'), first(written)]],
    ['start anew in each chunk', [first('{"pa'), more('{"path":"a'), more(written)]],
  ])('arguments that %s make one call', async (_, chunks) => {
    expect((await askOnce(DEEPSEEK, stream([...chunks, delta({}, 'tool_calls')]))).parts).toMatchObject([CALL]);
  });

  test.each([[['{"a":', '{"a":1}', '}']], [['{"a":1}', '{"a":2}']], [['{"a":', '{"a":1}']], [['{}']]])(
    'the fragments %j repeat nothing, and are only joined',
    async ([start, ...rest]) => {
      const { parts } = await askOnce(DEEPSEEK, stream([first(start), ...rest.map(more), delta({}, 'tool_calls')]));
      expect(parts).toMatchObject([{ arguments: start + rest.join('') }]);
    },
  );

  test.each([
    [['tool_use'], undefined],
    [['COMPLETE'], undefined],
    [['null', 'stop'], undefined],
    [['max_tokens'], 'cut-off'],
    [['model_length'], 'cut-off'],
    [['end_turn', 'length'], 'cut-off'],
  ])('the finish reasons %j are understood', async (reasons, flaw) => {
    const { failure } = await askOnce(DEEPSEEK, stream([hi, ...reasons.map((reason) => delta({}, reason))]));
    expect(failure && (failure.flaw ?? failure.kind)).toBe(flaw);
  });

  test.each([
    ['event: error\ndata: {"message":"Upstream died"}\n\n', 'Upstream died'],
    ['event: error\ndata: Upstream died\n\n', 'Upstream died'],
    [frames([{ object: 'error', message: 'Upstream died', code: 500 }]), 'Upstream died'],
    [frames([{ choices: [{ error: { message: 'Upstream died' } }] }]), 'Upstream died'],
    [frames([{ code: 500, msg: 'Upstream died' }]), ''],
  ])('%j before [DONE] is no end of the reply', async (error, quoted) => {
    const body = frames([hi]) + error + frames(['[DONE]']);
    const { failure } = await askOnce(DEEPSEEK, (response) => begin(response).end(body));
    expect(failure).toMatchObject({ kind: 'transient', message: expect.stringContaining(quoted) });
  });

  test.each([
    [{ reasoning_content: '', reasoning: 'Hmm.' }],
    [{ reasoning_content: 'Hmm.', reasoning: { effort: 'low' } }],
  ])('the reasoning in %j is read', async (thought) => {
    const { parts } = await askOnce(DEEPSEEK, stream([delta(thought), hi, '[DONE]']));
    expect(parts.map(({ text }) => text).join('')).toBe('Hmm.Hi.');
  });

  test("a field of the usage cannot change every object's prototype", async () => {
    await askOnce(DEEPSEEK, stream([hi, '{"usage":{"__proto__":{"spoiled":1}}}']));
    expect({}.spoiled).toBeUndefined();
  });
});

describe('Messages', () => {
  const events = anthropic(REPLY);
  const withDelta = (all, delta, usage) => [...all.slice(0, -1), { type: 'message_delta', delta, usage }, all.at(-1)];
  const withTextBlock = (content_block) =>
    events.map((event) => (event.content_block?.type === 'text' ? { ...event, content_block } : event));

  test.each([
    ['no content_block_stop', without(events, /block_stop/)],
    ['a last delta without a stop reason', withDelta(events, { stop_reason: null }, { output_tokens: 50 })],
    ['zeros in a last delta', withDelta(events, {}, { input_tokens: 0, cache_read_input_tokens: 0, output_tokens: 0 })],
    ['a start of a block without its text field', withTextBlock({ type: 'text' })],
    [
      'text in the start of its block',
      withTextBlock({ type: 'text', text: 'Voilà.' }).filter(({ delta }) => delta?.type !== 'text_delta'),
    ],
  ])('a reply with %s is read', async (_, sent) => {
    expect(await askOnce(CLAUDE, stream(sent))).toMatchObject({ parts: READ, usage: { input: 1000, output: 50 } });
  });

  test("a gateway's own end_turn does not hide that the reply was cut off", async () => {
    const sent = withDelta(anthropic({ text: 'Voi', stop: 'max_tokens' }), { stop_reason: 'end_turn' });
    expect((await askOnce(CLAUDE, stream(sent))).failure?.flaw).toBe('cut-off');
  });

  test('a block that stays open is not closed without a stop reason', async () => {
    const sent = [...events.slice(0, -3), events.at(-1)];
    expect((await askOnce(CLAUDE, stream(sent))).failure).toBeDefined();
  });
});

describe('Responses', () => {
  const events = responses(REPLY);
  const usage = { input_tokens: 1000, output_tokens: 50 };
  const message = { type: 'message', id: 'msg_1', content: [{ type: 'output_text', text: 'Voilà.' }] };
  const call = { type: 'function_call', id: 'fc_1', call_id: 'call_1', name: 'read', arguments: written };
  const ending = (response, type = 'response.completed') => ({ type, response: { usage, ...response } });
  const withOutput = [...events.slice(0, -1), ending({ output: [message, call] })];
  const done = (item, output_index) => ({ type: 'response.output_item.done', output_index, item });
  const lacking = (field) => JSON.parse(JSON.stringify(events, (name, value) => (name === field ? undefined : value)));

  test.each([
    ['no output_item.done', without(events, /done/)],
    ['no output_item.added', without(events, /added/)],
    ['its output in the last event too', withOutput],
    ['its output in the last event alone', without(withOutput, /output_|delta/)],
    ['items that are filled in the last event', without(withOutput, /done|delta/)],
    ['whole items and no deltas', [done(message, 0), done(call, 1), ending()]],
    ...['status', 'output_index', 'created_at', 'item_id', 'id'].map((field) => [`no ${field}`, lacking(field)]),
    [
      "Chat Completions' names for usage",
      [...events.slice(0, -1), ending({ usage: { prompt_tokens: 1000, completion_tokens: 50 } })],
    ],
    [
      'reasoning beside the output',
      [...events.slice(0, -1), ending({ usage: { ...usage, output_tokens: 20, total_tokens: 1050 } })],
    ],
  ])('a reply with %s is read', async (_, sent) => {
    expect(await askOnce(GPT, stream(sent))).toMatchObject({ parts: READ, usage: { input: 1000, output: 50 } });
  });

  test('[DONE] ends a reply whose items are all done, and no other', async () => {
    expect((await askOnce(GPT, stream([...events.slice(0, -1), '[DONE]']))).parts).toMatchObject(READ);
    expect((await askOnce(GPT, stream([...events.slice(0, -2), '[DONE]']))).failure).toBeDefined();
  });

  test.each([
    [ending({}, 'response.incomplete'), 'broken-reply'],
    [ending({ status: 'incomplete' }), 'broken-reply'],
    [ending({ status: 'failed' }), 'transient'],
    [ending({ error: { code: 'context_length_exceeded', message: 'Too much.' } }, 'response.failed'), 'overflow'],
  ])('%j is no complete reply', async (last, kind) => {
    const sent = [...responses({ text: 'Voi' }).slice(0, -1), last];
    expect((await askOnce(GPT, stream(sent))).failure?.kind).toBe(kind);
  });

  test('a whole response that is still in progress is no complete reply', async () => {
    expect((await askOnce(GPT, refuse(200, { status: 'in_progress', output: [message] }))).failure).toBeDefined();
  });
});

test("[DONE] ends Gemini's reply without a finish reason", async () => {
  expect((await askOnce(GEMINI, stream([...google(REPLY).slice(0, -1), '[DONE]']))).parts).toMatchObject(READ);
});

test.each([
  [GEMINI, '{"candidates":[{"content":{"parts":[{"functionCall":{"name":"f","args":ARGS}}]},"finishReason":"STOP"}]}'],
  [CLAUDE, '{"content":[{"type":"tool_use","id":"a","name":"f","input":ARGS}]}'],
  [DEEPSEEK, '{"choices":[{"message":{"tool_calls":[{"function":{"name":"f","arguments":ARGS}}]}}]}'],
])('%s keeps a 64-bit integer in arguments that come as an object', async (id, body) => {
  const input = '{"id":1234567890123456789}';
  expect((await askOnce(id, refuse(200, body.replace('ARGS', input)))).parts).toMatchObject([{ arguments: input }]);
});

test('text that begins with a bracket is no reply', async () => {
  const { failure } = await askOnce(DEEPSEEK, refuse(200, '[proxy] Access denied'));
  expect(failure).toMatchObject({ kind: 'wrong-request', message: expect.stringContaining('Access denied') });
});

test("a login page in Bedrock's place is no reply", async () => {
  const env = { AWS_BEARER_TOKEN_BEDROCK: 'dummy-bedrock-key', AWS_REGION: 'us-east-1' };
  const { ask } = await modelAt('bedrock/x', [refuse(200, '<title>Sign in</title>')], { env, cloudEnv: env });
  expect((await ask()).failure).toMatchObject({ kind: 'wrong-request', message: expect.stringContaining('Sign in') });
});

test("a gateway's key in a custom header is hidden when an error quotes it", async () => {
  const env = { ...KEYS, ANTHROPIC_CUSTOM_HEADERS: 'Proxy-Auth: Bearer dummy-gateway-key' };
  const { ask } = await modelAt(CLAUDE, [refuse(401, { error: 'Unknown: dummy-gateway-key' })], { env });
  expect((await ask()).failure.message).toBe('HTTP 401: Unknown: [the key]');
});
