// A model's endpoint that answers with a redirect.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { resolveEndpoint } from '../../src/models/endpoint.ts';
import { openModel } from '../../src/models/open-model.ts';
import { chat, endpoint, refuse, stream } from '../support/endpoint.ts';
import { DEEPSEEK, KEY, KEYS } from '../support/providers.ts';

async function ask(url, id = DEEPSEEK) {
  const model = await openModel(resolveEndpoint(id, url, KEYS), { env: {}, stallMs: 60_000 });
  const messages = [{ role: 'user', text: 'Hello.' }];
  return model.ask({
    system: '',
    tools: [],
    messages,
    run: 'r',
    purpose: 'step',
    signal: new AbortController().signal,
  });
}
const hello = stream(chat({ text: 'Hi.' }));

test.each([307, 308])(
  'a %i is followed with the same body and key, and the first address is asked once',
  async (status) => {
    const server = await endpoint([refuse(status, '', { location: '/v1/moved' }), hello]);
    expect((await ask(server.url)).parts).toMatchObject([{ text: 'Hi.' }]);
    expect(server.requests.map(({ url }) => url)).toEqual(['/v1/chat/completions', '/v1/moved']);
    expect(server.requests[1].body).toEqual(server.requests[0].body);
    expect(server.requests[1].headers.authorization).toBe(`Bearer ${KEY}`);
  },
);

test('a redirect to another origin does not take the bearer token along', async () => {
  const other = await endpoint([hello]);
  const server = await endpoint([refuse(307, '', { location: `${other.url}/moved` })]);
  expect((await ask(server.url)).parts).toMatchObject([{ text: 'Hi.' }]);
  expect(server.requests).toHaveLength(1);
  expect(other.requests[0].headers.authorization).toBeUndefined();
});

test('a 303 is followed with a GET, and the work is not started twice', async ({ onTestFinished }) => {
  const methods = [];
  const result = createServer((request, response) => {
    methods.push(request.method);
    hello(response);
  });
  await once(result.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void result.close());
  const server = await endpoint([refuse(303, '', { location: `http://127.0.0.1:${result.address().port}/result` })]);
  expect((await ask(server.url)).parts).toMatchObject([{ text: 'Hi.' }]);
  expect(server.requests).toHaveLength(1);
  expect(methods).toEqual(['GET']);
});

test('a redirect with no address is a wrong request, and is not sent again', async () => {
  const server = await endpoint([refuse(307, '')]);
  expect((await ask(server.url)).failure).toMatchObject({
    kind: 'wrong-request',
    message: expect.stringContaining('HTTP 307'),
  });
  expect(server.requests).toHaveLength(1);
});

test.each([DEEPSEEK, 'anthropic/claude-sonnet-4-5', 'google/gemini-2.5-pro'])(
  'the key for %s reaches no other origin, even by a second redirect',
  async (id) => {
    const other = await endpoint([refuse(400, 'No.')]);
    const server = await endpoint([
      refuse(307, '', { location: '/v1/moved' }),
      refuse(307, '', { location: `${other.url}/moved` }),
    ]);
    await ask(server.url, id);
    expect(JSON.stringify(server.requests[1].headers)).toContain(KEY);
    expect(JSON.stringify(other.requests[0].headers)).not.toContain(KEY);
  },
);
