// The model that works off a list of chores, its provider's faults, and the receivers of traces and notices.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { begin, chat, frames, refuse, stream } from '../endpoint.ts';

export const WINDOW = 12_000;
const MOST_TRIES = 10;
const NOTES = `## Done\n${'The aisles so far are counted. '.repeat(10)}\n## Next step\nGo on.`;

const half = frames(chat({ call: ['bash', { command: 'echo half >> ledger' }] }).slice(0, -3));
const error = (status, message, headers) => refuse(status, { error: { message } }, headers);

/** `exit` is the code with which the run must stop. It goes on by itself after the others. */
export const FAULTS = {
  rateLimit: { send: error(429, 'Slow down.', { 'retry-after-ms': '50' }) },
  overloaded: { send: error(503, 'Overloaded.') },
  reset: { send: (response) => response.destroy() },
  cutOff: { send: (response) => begin(response).end(half) },
  silent: { send: (response) => begin(response).write(half) },
  empty: { send: stream(chat({})) },
  tooLong: { send: stream(chat({ call: ['bash', { command: 'echo long >> ledger' }], stop: 'length' })) },
  overflow: { send: error(400, `This model's maximum context length is ${WINDOW} tokens.`) },
  noCredit: { send: error(402, 'insufficient_quota'), exit: 3 },
  wrongKey: { send: error(401, 'authentication failed'), exit: 1 },
  refused: { send: error(400, 'content_policy'), exit: 1 },
};

/**
 * It believes the harness. A call that is not in the request is sent again, and one that went well is not looked into; only
 * after a failure or an interruption does it ask whether the effect `hasHappened`. So an effect that the harness repeats, or
 * forgets that it had, shows twice, and one that it drops in silence is missing.
 */
export function worker(chores, hasHappened, lastWords = 'Done.') {
  let [sent, calls] = [[], 0];
  const self = {
    at: 0,
    replyTo(messages) {
      const { answer, success, effect } = chores[self.at] ?? {};
      let results = messages.filter(({ tool_call_id: id }) => sent.includes(id)).map(({ content }) => content);
      const last = answer ? JSON.stringify(messages) : results.at(-1);
      const isBelieved = last && !last.startsWith('Interrupted') && success?.test(last);
      if (isBelieved || (last && effect && hasHappened(effect))) [self.at, sent, results] = [self.at + 1, [], []];
      const chore = chores[self.at] ?? { answer: lastWords };
      if (chore.answer) return { text: chore.answer };
      if (results.length > MOST_TRIES) return { call: ['blocked', { reason: `${chore.call(0)[0]}: ${last}` }] };
      sent.push(`call_${++calls}`);
      return { call: chore.call(results.length), id: sent.at(-1) };
    },
  };
  return self;
}

/** `step` gives the reply to a request for a step, or a function that answers in its own way. */
export async function provider(step) {
  const received = { spans: 0, notices: [] };
  async function answer(request, response) {
    if (request.url.startsWith('/page')) return response.setHeader('content-type', 'text/plain').end('The price list');
    if (request.method !== 'POST') return response.writeHead(404).end();
    const body = await json(request).catch(() => undefined); // Its sender may have been killed.
    if (request.url === '/v1/traces') received.spans += JSON.stringify(body ?? '').split('"spanId"').length - 1;
    if (request.url === '/notices') received.notices.push(body?.outcome);
    if (!body?.messages) return response.end('{}');
    const isStep = request.headers['x-longrein-purpose'] === 'step';
    const reply = isStep ? await step(request.headers['x-longrein-run'], body.messages) : { text: NOTES };
    const usage = { prompt_tokens: Math.round(JSON.stringify(body).length / 4) };
    (typeof reply === 'function' ? reply : stream(chat({ ...reply, usage })))(response);
  }
  const server = createServer(answer);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, received, flags: ['--model', 'openai-compatible/test', '--base-url', `${url}/v1`] };
}
