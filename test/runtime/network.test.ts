// The servers of a sandbox that the user can reach, and the hosts that are opened while a run works.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createAppContext } from '../../src/app.ts';
import { createConversation } from '../../src/conversation/conversation.ts';
import { openProjectStore } from '../../src/settings/project.ts';
import { call, scriptedModel } from '../../src/testing.ts';
import { endpoint, runs, says } from '../support/endpoint.ts';
import { bash, news, project, until, whole } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';
import { serve } from '../support/server.ts';
import { DOWN, ENTER, ESC, terminal } from '../support/terminal.ts';

/** It answers with the size of the request's body, and then with as many bytes as the path says. */
const SERVER = `require('http').createServer(async (request, response) => {
  let size = 0;
  for await (const chunk of request) size += chunk.length;
  response.end(size + 'x'.repeat(+request.url.slice(1)));
}).listen(+process.argv[2], process.argv[3], () => console.log('ready'));`;
const withServer = () => project({ 'server.cjs': SERVER }, 'auto');
const startServer = (port, address = '127.0.0.1') => [
  bash(`node server.cjs ${port} ${address}`, { background: true }),
  call('job', { id: 'c1', until: 'ready' }),
];
const textAt = async (url, options) => (await fetch(url, options)).text();
const get = (url) => `curl -s --max-time 60 --noproxy '' -x "$HTTP_PROXY" ${url}`;

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

function converse(work, script, more = {}) {
  const [model, warnings] = [scriptedModel(script), []];
  const options = { app: createAppContext(work), settings: [], model, listener() {}, ...more };
  const conversation = createConversation(options, { warn: (text) => warnings.push(text) });
  onTestFinished(conversation.close);
  return { conversation, warnings, options, requests: model.requests };
}

describe.skipIf(noSandbox)('a server in the sandbox', () => {
  test('is reached through --publish, with large bodies both ways, until the run ends', async () => {
    const [work, port, steps] = [withServer(), await freePort(), startServer(3000)];
    const url = `http://127.0.0.1:${port}`;
    let answers = [];
    const post = () => textAt(`${url}/3000000`, { method: 'POST', body: 'y'.repeat(2_000_000) });
    async function script() {
      if (steps.length) return steps.shift();
      answers = await Promise.all([post(), post(), post()]);
      return 'Done.';
    }
    const { requests } = await work.run(script, { settings: { publish: [`${port}:3000`] } });
    expect(answers.map((text) => [text.slice(0, 8), text.length])).toEqual(Array(3).fill(['2000000x', 3_000_007]));
    expect(whole(requests.at(-1))).toContain(`The user can reach the server on port 3000 at ${url}.`);
    await expect(fetch(url)).rejects.toThrow();
  });

  test('is not published in an unattended run, and the model is told so', async () => {
    const { requests } = await withServer().run([...startServer(3000), 'Done.']);
    expect(whole(requests.at(-1))).toContain('The user cannot reach the server on port 3000');
  });

  test('keeps its connections while a check runs', async () => {
    const { conversation, warnings, options } = converse(withServer(), [
      ...startServer(await freePort()),
      'Running.',
      bash('touch a'),
      'Done.',
    ]);
    await conversation.say('Start it.');
    const socket = connect(Number(/:(\d+)$/.exec(warnings.join())[1]), '127.0.0.1');
    onTestFinished(() => socket.destroy());
    socket.write('POST /1 HTTP/1.0\r\nContent-Length: 2\r\n\r\na');
    const answer = text(socket);
    options.settings = [{ name: 'verify', value: 'test -f a', source: 'test' }];
    expect((await conversation.say('Make a.')).state.ending.outcome).toBe('done');
    socket.write('b');
    expect(await answer).toMatch(/\r\n2x$/);
  });

  test('cannot be published on a port that is taken', async () => {
    const port = new URL((await serve(() => {})).url).port;
    const { flags } = await endpoint([]);
    const { code, stderr } = await withServer().cli('run', 'Go.', ...flags, '--publish', port);
    expect([code === 0, stderr]).toEqual([false, expect.stringContaining('another program has that port')]);
  });

  test.each([
    ['its own port', freePort, true],
    ['another port than that of a database', () => 5432, false],
  ])('is offered in a conversation on %s, and answers between turns', async (_, findPort, isSame) => {
    const port = await findPort();
    const { conversation, warnings } = converse(withServer(), [...startServer(port), 'Running.']);
    await conversation.say('Start it.');
    const url = /http:\S+/.exec(warnings.join('\n'))[0];
    expect([url.endsWith(`:${port}`), await textAt(`${url}/2`)]).toEqual([isSame, '0xx']);
    await conversation.close();
    await expect(fetch(url)).rejects.toThrow();
  });
});

describe.skipIf(noSandbox)('a closed host', () => {
  const hello = () => serve((_, response) => response.end('hello from outside'));

  test.each([
    ['with no job', []],
    ['beside a job', [bash('sleep 600', { background: true })]],
  ])('is opened by "allow" for a run that is working %s, and stays open after a resume', async (_, before) => {
    const [work, { host, url }] = [project({}, 'auto'), await hello()];
    const direct = bash(`curl -s --retry 5 --retry-connrefused --noproxy '*' ${url}`);
    const steps = [...before, bash(get(url)), 'allow', direct, 'Done.'];
    async function script() {
      const step = steps.shift();
      if (step !== 'allow') return step;
      expect(await work.cli('allow', 'last', host)).toMatchObject({ code: 0, stderr: expect.stringContaining('now') });
      return bash(`until ${get(url)} | grep hello; do sleep 0.1; done`);
    }
    const { results, requests } = await work.run(script);
    expect(results.slice(-3).map(({ text }) => text.includes('hello from outside'))).toEqual([false, true, true]);
    expect(whole(requests.at(-1))).toContain(`The user has opened the network to ${host}`);
    const resumed = await work.resume([direct, 'Done.'], { message: 'Again.' });
    expect(news(resumed.requests.at(-1))).toContain('hello from outside');
  });

  test.each([
    ['no', { isAllowed: false }, { asked: 1, reached: 0, askedInNext: 1 }],
    ['once', { isAllowed: true }, { asked: 2, reached: 4, askedInNext: 1 }],
    ['this session', { isAllowed: true, isForSession: true }, { asked: 1, reached: 4, askedInNext: 1 }],
    ['always', { isAllowed: true, isAlways: true }, { asked: 1, reached: 4, askedInNext: 0 }],
  ])('is a question in a conversation, with the answer %s', async (_, answer, expected) => {
    const [work, { host, url, hits }, questions] = [project({}, 'auto'), await hello(), []];
    async function confirm(question) {
      questions.push(question.host);
      return { ...answer, by: 'a test' };
    }
    const twice = bash(`${get(url)} & ${get(url)}; wait`);
    const first = converse(work, [twice, twice, 'Done.'], { confirm });
    await first.conversation.say('Fetch it.');
    await first.conversation.close();
    const [asked, reached] = [questions.length, hits.length];
    await converse(work, [twice, 'Done.'], { confirm }).conversation.say('Fetch it.');
    expect({ asked, reached, askedInNext: questions.length - asked }).toEqual(expected);
    expect(questions[0]).toBe(host);
  });

  test("on the user's loopback gets a hint that names the way in", async () => {
    const { requests } = await project({}, 'auto').run([bash(`curl -sS ${(await hello()).url}`), 'Done.']);
    expect(news(requests.at(-1))).toContain("localhost is the sandbox's own");
  });

  test('that a rule denies is neither asked about nor opened', async () => {
    const [work, { host, url, hits }, questions] = [project({}, 'auto'), await hello(), []];
    const settings = [{ name: 'deny', value: ['host(127.0.0.1)'], source: 'test' }];
    const confirm = async (question) => ({ isAllowed: questions.push(question) > 0, by: 'a test' });
    const { conversation } = converse(work, [bash(get(url)), 'Closed.', bash(get(url)), 'Closed.'], {
      confirm,
      settings,
    });
    await conversation.say('Fetch it.');
    await work.cli('allow', 'last', host);
    await conversation.say('Again.');
    expect([questions, hits]).toEqual([[], []]);
  });

  test('is asked about in the terminal, where slash commands change the settings in place', async () => {
    const [work, asked, named] = [project({}, 'auto'), await hello(), await hello()];
    const server = await endpoint([
      runs(get(asked.url)),
      says('Fetched one.'),
      runs(`${get(named.url)}; touch made`),
      says('Fetched two.'),
      runs('touch refused'),
      says('It is read-only.'),
    ]);
    const screen = terminal(work, server.flags);
    await screen.shows('context 0%');
    screen.send('Fetch it');
    await screen.shows(`May a command connect to ${asked.host}?`);
    await sleep(400);
    screen.type('a draft');
    await screen.shows('is waiting');
    await sleep(400);
    screen.type(ENTER);
    await screen.shows('Yes, for this step');
    expect(asked.hits).toEqual([]);
    await sleep(400);
    screen.type(DOWN + ENTER);
    await screen.shows(/Fetched one.*a draft/s);
    screen.type('\x15');

    async function send(text, shown) {
      await screen.idle();
      screen.send(text);
      await screen.shows(shown);
    }
    await send(`/allow-host ${named.host}`, 'Commands can reach');
    await send('/effort most', 'Invalid');
    await send('/effort high', 'The effort is high.');
    await send('/verify test -f made', 'Each answer must pass');
    await send('Fetch the other', 'Fetched two.');
    await send('/cost', /test -f made: passed/);
    expect([asked.hits.length, named.hits.length, server.requests.at(-1).body.reasoning_effort]).toEqual([
      1,
      1,
      'high',
    ]);

    openProjectStore(createAppContext(work).home, work.folder).grant(['bash-prefix ["npm","test"]']);
    await send('/permissions', 'always  `npm test` with any arguments');
    screen.type(ESC);
    await until(() => !screen.text().includes('Which mode?'));
    await send('/verify off', 'There is no check.');
    await send('/permissions read-only', 'The permission is read-only.');
    await send('Write', 'It is read-only.');
    await until(() => !screen.text().includes('Esc interrupts'));
    expect([work.read('refused'), await screen.leave()]).toEqual([undefined, 0]);
  });
});
