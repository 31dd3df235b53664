// A model's endpoint on loopback, and replies in the shape that each provider documents.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/**
 * Each reply is a function of the response, used once and in order; or `replies` is a function that picks one for each
 * request. `routes` answer other paths with JSON.
 */
export async function endpoint(replies, routes = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    if (request.url in routes) return response.end(JSON.stringify(routes[request.url]));
    if (request.method !== 'POST' || !request.url.startsWith('/v1/')) return response.writeHead(404).end();
    const raw = await readText(request);
    const number = requests.push({ url: request.url, headers: request.headers, raw, body: JSON.parse(raw) });
    const reply = typeof replies === 'function' ? await replies(requests[number - 1]) : replies[number - 1];
    await (reply ?? refuse(400, { error: { message: 'The script has no reply left.' } }))(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return {
    url,
    requests,
    flags: ['--model', 'openai-compatible/test', '--base-url', url, '--context-window', '100000'],
  };
}

export const refuse =
  (status, body, headers = {}) =>
  (response) =>
    response
      .writeHead(status, { 'content-type': 'application/json', ...headers })
      .end(typeof body === 'string' ? body : JSON.stringify(body));

export const frames = (events) =>
  events
    .map(
      (data) =>
        `${data.type ? `event: ${data.type}\n` : ''}data: ${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`,
    )
    .join('');

export const begin = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });

export const stream = (events) => (response) => begin(response).end(frames(events));

// In what follows a reply is { text, thought, call: [name, arguments], stop }. Each costs 1,000 tokens in, of which 600
// are read from the cache, and 50 out.

export function chat({ text, thought, call, stop, id = 'call_1', usage }) {
  const delta = (value, finish_reason = null) => ({ id: 'c', choices: [{ index: 0, delta: value, finish_reason }] });
  const written = call && JSON.stringify(call[1]);
  return [
    delta({ role: 'assistant', content: '' }),
    thought && delta({ reasoning_content: thought }),
    text && delta({ content: text }),
    call &&
      delta({
        tool_calls: [{ index: 0, id, type: 'function', function: { name: call[0], arguments: written.slice(0, 5) } }],
      }),
    call && delta({ tool_calls: [{ index: 0, function: { arguments: written.slice(5) } }] }),
    delta({}, stop ?? (call ? 'tool_calls' : 'stop')),
    {
      choices: [],
      usage: {
        prompt_tokens: 1000,
        completion_tokens: 50,
        ...(usage ?? { prompt_tokens_details: { cached_tokens: 600 } }),
      },
    },
    '[DONE]',
  ].filter(Boolean);
}

export function anthropic({ text, thought, call, stop }) {
  const blocks = [
    thought && [
      { type: 'thinking', thinking: '' },
      { type: 'thinking_delta', thinking: thought },
      { type: 'signature_delta', signature: 'SIGNED' },
    ],
    text && [
      { type: 'text', text: '' },
      { type: 'text_delta', text },
    ],
    call && [
      { type: 'tool_use', id: 'toolu_1', name: call[0], input: {} },
      { type: 'input_json_delta', partial_json: JSON.stringify(call[1]) },
    ],
  ].filter(Boolean);
  const usage = { input_tokens: 100, cache_read_input_tokens: 600, cache_creation_input_tokens: 300, output_tokens: 1 };
  return [
    {
      type: 'message_start',
      message: { id: 'msg_1', type: 'message', role: 'assistant', model: 'claude', content: [], usage },
    },
    { type: 'ping' },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    {
      type: 'message_delta',
      delta: { stop_reason: stop ?? (call ? 'tool_use' : 'end_turn') },
      usage: { output_tokens: 50 },
    },
    { type: 'message_stop' },
  ];
}

export function responses({ text, thought, call, stop }) {
  const items = [
    thought && [{ type: 'reasoning', id: 'rs_1', summary: [] }, undefined, { encrypted_content: 'SIGNED' }],
    text && [
      { type: 'message', id: 'msg_1', role: 'assistant', phase: 'commentary', content: [] },
      { type: 'response.output_text.delta', delta: text },
      {},
    ],
    call && [
      { type: 'function_call', id: 'fc_1', call_id: 'call_1', name: call[0], arguments: '' },
      { type: 'response.function_call_arguments.delta', delta: JSON.stringify(call[1]) },
      { arguments: JSON.stringify(call[1]), status: 'completed' },
    ],
  ].filter(Boolean);
  const usage = { input_tokens: 1000, input_tokens_details: { cached_tokens: 600 }, output_tokens: 50 };
  return [
    { type: 'response.created', response: { id: 'resp_1', created_at: 1, model: 'gpt' } },
    ...items.flatMap(([item, delta, done], output_index) => [
      { type: 'response.output_item.added', output_index, item },
      ...(delta ? [{ ...delta, output_index, item_id: item.id }] : []),
      { type: 'response.output_item.done', output_index, item: { ...item, ...done } },
    ]),
    stop
      ? { type: 'response.incomplete', response: { usage, incomplete_details: { reason: stop } } }
      : { type: 'response.completed', response: { usage } },
  ];
}

export function google({ text, thought, call, stop }) {
  const parts = [
    thought && { text: thought, thought: true },
    text && { text },
    call && { functionCall: { name: call[0], args: call[1] }, thoughtSignature: thought && 'SIGNED' },
  ].filter(Boolean);
  const usageMetadata = {
    promptTokenCount: 1000,
    cachedContentTokenCount: 600,
    candidatesTokenCount: 30,
    thoughtsTokenCount: 20,
  };
  return [
    ...parts.map((part) => ({ candidates: [{ content: { role: 'model', parts: [part] } }] })),
    { candidates: [{ finishReason: stop ?? 'STOP' }], usageMetadata },
  ];
}

export const says = (text) => stream(chat({ text }));
export const calls = (name, input) => stream(chat({ call: [name, input] }));
export const runs = (command) => calls('bash', { command });
