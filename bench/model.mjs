// The scripted model of the benchmarks, on loopback. It speaks Chat Completions and the Responses API.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';

export const WINDOW_TOKENS = 200_000;

const SUMMARY = `## Done\n${'A step of the job was carried out. '.repeat(70)}\n## Next step\nGo on.`;

export const tokensIn = (text) => Math.ceil(text.length / 4);

function chatEvents({ text, call }, id, input) {
  const toolCalls = call && [{ index: 0, id, type: 'function', function: call }];
  const choice = {
    index: 0,
    delta: { role: 'assistant', content: text, tool_calls: toolCalls },
    finish_reason: call ? 'tool_calls' : 'stop',
  };
  return [{ id, choices: [choice], usage: { prompt_tokens: input, completion_tokens: 20 } }, '[DONE]'];
}

function responsesEvents({ text, call }, id, input) {
  const items = [
    text && { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] },
    call && { type: 'function_call', call_id: id, ...call },
  ].filter(Boolean);
  const usage = { input_tokens: input, output_tokens: 20, total_tokens: input + 20 };
  return [
    { type: 'response.created', response: { id } },
    ...items.map((item) => ({ type: 'response.output_item.done', item })),
    { type: 'response.completed', response: { id, usage } },
  ];
}

const toFrame = (event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`;

/**
 * `step` is given the body of a request, unparsed. It returns a command for `bash`, `{ text, call }`, or nothing to end
 * the job. `isSummary` recognises another harness's request for a summary, and `meter` counts a request's tokens.
 */
export async function serveModel(step, { isSummary = () => false, meter = tokensIn } = {}) {
  let replies = 0;
  async function replyTo(body, purpose) {
    if (purpose !== 'step') return { text: purpose === 'review' ? 'VERDICT: accept' : SUMMARY };
    const reply = (await step(body)) ?? { text: 'Done.' };
    return typeof reply === 'string'
      ? { call: { name: 'bash', arguments: JSON.stringify({ command: reply }) } }
      : reply;
  }

  const server = createServer(async (request, response) => {
    if (request.method !== 'POST' || !request.url.startsWith('/v1/')) return response.writeHead(404).end();
    const body = await readText(request);
    const purpose = request.headers['x-longrein-purpose'] ?? (isSummary(body) ? 'compact' : 'step');
    const reply = await replyTo(body, purpose);
    const input = meter(body, purpose === 'step' ? '' : reply.text);
    const events = (request.url.endsWith('/responses') ? responsesEvents : chatEvents)(
      reply,
      `call_${++replies}`,
      input,
    );
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.map(toFrame).join(''));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const flags = ['--model', 'openai-compatible/m', '--base-url', url, '--context-window', `${WINDOW_TOKENS}`];
  return { url, flags };
}
