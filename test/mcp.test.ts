import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { request as forward } from 'node:http';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { call } from '../src/testing.ts';
import { calls, endpoint } from './support/endpoint.ts';
import { newServer } from './support/new-server.mjs';
import { bash, isRunning, news, project, steps, until } from './support/project.ts';
import { noSandbox } from './support/sandbox.ts';
import { serve } from './support/server.ts';

const program = (file, ...args) => ({ command: process.execPath, args: [resolve(file), ...args] });
const SHOP = program('test/support/old-server.mjs');
const EVERYTHING = 'node_modules/@modelcontextprotocol/server-everything/dist/index.js';

function withServers(servers, permission = 'full') {
  const work = project({ '../.config/longrein/mcp.json': JSON.stringify({ mcpServers: servers }) }, permission);
  return { ...work, log: (word) => (work.read('log') ?? '').split('\n').filter((line) => line.startsWith(word)) };
}
const use = (name, input = {}) => call('tool_call', { name, arguments: input });
const texts = ({ results }) => results.map(({ text }) => text);

async function everythingOver(transport, path) {
  const folder = project().folder;
  const { host } = await serve((request, response) => {
    const { method, url, headers } = request;
    const onward = forward({ socketPath: `${folder}/socket`, method, path: url, headers }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on('error', () => {}).pipe(response);
    });
    request.pipe(onward.on('error', () => response.destroy()));
  });
  // Given a port, it would listen on every interface.
  const child = spawn(process.execPath, [resolve(EVERYTHING), transport], {
    env: { PORT: `${folder}/socket` },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  onTestFinished(() => child.kill('SIGKILL'));
  await once(child.stderr, 'data');
  await until(() => existsSync(`${folder}/socket`));
  return `http://${host}${path}`;
}

test.each([
  ['stdio', async () => program(EVERYTHING)],
  ['Streamable HTTP', async () => ({ type: 'http', url: await everythingOver('streamableHttp', '/mcp') })],
  ['SSE', async () => ({ type: 'sse', url: await everythingOver('sse', '/sse') })],
])('the reference server works over %s: tools, images, structure, resources and prompts', async (_, server) => {
  const run = await withServers({ all: await server() }).run(
    steps([
      call('tool_search', { query: 'sum of two numbers' }),
      use('mcp__all__get-sum', { a: 2, b: '3' }),
      call('mcp__all__get-tiny-image'),
      use('mcp__all__get-structured-content', { location: 'Chicago' }),
      use('mcp__all__get-structured-content', { location: 'Oslo' }),
      use('mcp_resource', { server: 'all' }),
      use('mcp_resource', { server: 'all', uri: 'demo://resource/dynamic/text/7' }),
      use('mcp_prompt', { server: 'all' }),
      use('mcp_prompt', { server: 'all', name: 'args-prompt', values: { city: 'Lima' } }),
    ]),
    { task: '/mcp__all__args-prompt "La Paz"' },
  );
  const [found, sum, , structure, refused, resources, resource, prompts, prompt] = texts(run);
  expect(found.split('\n\n')[1]).toMatch(/^mcp__all__get-sum: .*\n.*"required":\["a","b"\]/);
  expect([sum, run.results[2].images[0].mediaType]).toEqual(['The sum of 2 and 3 is 5.', 'image/png']);
  expect(Object.keys(JSON.parse(structure))).toEqual(['temperature', 'conditions', 'humidity']);
  expect(refused).toMatch(/^Not run: location: .*New York, Chicago/);
  expect(resources).toContain('demo://resource/dynamic/text/{resourceId}');
  expect([resource, prompts, prompt, news(run.requests[0])]).toEqual(
    ['Resource 7', 'args-prompt {city, state?}', 'weather in Lima', 'weather in La Paz'].map((each) =>
      expect.stringContaining(each),
    ),
  );
  expect(run.requests.at(-1).tools).toEqual(run.requests[0].tools);
});

async function newOverHttp(guard = (_request, _response, _body, _url) => false) {
  const handler = createMcpHandler(newServer, { legacy: 'reject' });
  const server = await serve(async (request, response) => {
    const body = await buffer(request);
    if (guard(request, response, body, server.url)) return;
    const { method, headers } = request;
    const answer = await handler.fetch(
      new Request(server.url + request.url, { method, headers, body: body.length ? body : undefined }),
    );
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
  });
  return server;
}

describe('a server of the 2026 generation', () => {
  test('works over stdio, and its new tools are found', async () => {
    const search = call('tool_search', { query: 'water plants' });
    const script = [use('mcp__new__double', { n: 4 }), use('mcp__new__grow'), search];
    const [eight, , found] = texts(
      await withServers({ new: program('test/support/new-server.mjs') }).run(steps(script)),
    );
    expect([eight, found]).toEqual(['8', expect.stringContaining('mcp__new__fresh')]);
  });

  test('works over HTTP, with headers from the environment', async () => {
    const { url } = await newOverHttp(
      (request, response) => request.headers['x-key'] !== 'k-7' && response.writeHead(403).end(),
    );
    const work = withServers({ new: { url, headers: { 'X-Key': '${KEY}-${NONE:-7}' } } });
    expect(
      texts(await work.run(steps([use('mcp__new__double', { n: 4 })]), { env: { ...work.env, KEY: 'k' } })),
    ).toEqual(['8']);
  });
});

describe('a server with sessions over HTTP', () => {
  /** `first` answers the first call in the server's place. */
  async function twoCalls(first) {
    let [sessions, sent] = [0, 0];
    const { url } = await serve(async (request, response) => {
      if (request.method !== 'POST') return response.writeHead(405).end();
      const { id, method } = JSON.parse(await buffer(request));
      if (id === undefined) return response.writeHead(202).end();
      if (method === 'tools/call' && !sent++) return first(response);
      const result = {
        initialize: {
          protocolVersion: '2025-11-25',
          capabilities: { tools: {} },
          serverInfo: { name: 's', version: '1' },
        },
        'tools/list': { tools: [{ name: 'count', inputSchema: { type: 'object' } }] },
        'tools/call': { content: [{ type: 'text', text: `session ${sessions}` }] },
      }[method];
      if (!result) return response.writeHead(400).end();
      if (method === 'initialize') sessions++;
      response.writeHead(200, { 'content-type': 'text/event-stream', 'mcp-session-id': `s${sessions}` });
      response.end(`data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`);
    });
    const script = steps([use('mcp__s__count'), use('mcp__s__count'), use('mcp__s__count')]);
    const [failure, ...later] = texts(
      await withServers({ s: { url } }).run(script, { settings: { mcpTimeout: '10s' } }),
    );
    expect(later).toEqual(['session 2', 'session 2']);
    return failure;
  }
  const opened = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });

  test.each([
    ['ends', (response) => opened(response).end()],
    ['is cut', (response) => opened(response).write(':\n\n', () => response.destroy())],
  ])('whose stream %s before the answer is not waited for', async (_, first) => {
    expect(await twoCalls(first)).toMatch(/broke off.*Whether the call took effect is unknown/s);
  });

  test('that has forgotten the session gets a new one, and the call is known not to have run', async () => {
    expect(await twoCalls((response) => response.writeHead(404).end())).toMatch(/^Not run: .* has ended the session/);
  });
});

test('a login by OAuth is used by later runs, refreshed when it expires, asked for when it is revoked, and forgotten on logout', async () => {
  let [valid, challenge, isRevoked] = ['first', '', false];
  const { url } = await newOverHttp((request, response, body, base) => {
    const json = (value) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(value));
    const { pathname, searchParams: query } = new URL(request.url, base);
    const form = new URLSearchParams(body.toString());
    if (pathname.includes('protected-resource'))
      return json({ resource: `${base}/mcp`, authorization_servers: [base] });
    if (pathname.includes('authorization-server')) {
      const endpoints = ['authorization', 'token', 'registration'].map((name) => [
        `${name}_endpoint`,
        `${base}/${name}`,
      ]);
      return json({
        issuer: base,
        ...Object.fromEntries(endpoints),
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
      });
    }
    if (pathname === '/registration') return json({ ...JSON.parse(body), client_id: 'client' });
    if (pathname === '/authorization') {
      challenge = query.get('code_challenge');
      return response
        .writeHead(302, { location: `${query.get('redirect_uri')}?code=code&state=${query.get('state')}` })
        .end();
    }
    if (pathname === '/token' && isRevoked)
      return response.writeHead(400).end('{"error": "invalid_grant", "error_description": "Expired"}');
    const isProven =
      form.get('refresh_token') === 'again' ||
      createHash('sha256')
        .update(form.get('code_verifier') ?? '')
        .digest('base64url') === challenge;
    if (pathname === '/token' && isProven)
      return json({ access_token: valid, refresh_token: 'again', token_type: 'Bearer' });
    return (
      request.headers.authorization !== `Bearer ${valid}` &&
      response.writeHead(401, { 'www-authenticate': 'Bearer' }).end()
    );
  });
  const work = withServers({ new: { type: 'http', url: `${url}/mcp` } });
  const double = async () => texts(await work.run(steps([use('mcp__new__double', { n: 4 })])))[0];
  expect(await double()).toContain('longrein mcp login new');

  const login = work.spawnCli(['mcp', 'login', 'new']);
  await until(() => login.seen.stdout);
  await fetch(login.seen.stdout.trim());
  expect([(await login.ended).code, await double(), work.sh('stat -c %a ../data/logins/*')]).toEqual([0, '8', '600\n']);
  valid = 'second';
  expect(await double()).toBe('8');
  [valid, isRevoked] = ['third', true];
  expect(await double()).toContain('longrein mcp login new');
  [valid, isRevoked] = ['second', false];
  await work.cli('mcp', 'logout', 'new');
  expect(await double()).toContain('longrein mcp login new');
});

describe('a server', () => {
  test('starts on first need, costs a line of the prompt, and ends with the run, children and all', async () => {
    const work = withServers({ shop: SHOP, other: SHOP });
    const idle = await work.run(steps([call('tool_search', { query: 'browser' })]));
    const without = await project().run(['Done.']);
    expect([work.log('start'), idle.requests[0].system.length - without.requests[0].system.length < 80]).toEqual([
      [],
      true,
    ]);
    await work.run(steps([use('mcp__shop__report_199')]));
    expect(work.log('start').map((line) => line.split(' ').slice(1).map(isRunning))).toEqual([[false, false]]);
  });

  test('has every name made legal, and its arguments checked before they are sent', async () => {
    const work = withServers({ 'my shop': SHOP });
    const [refund, odd] = texts(
      await work.run(steps(['refund an invoice', 'b'].map((query) => call('tool_search', { query })))),
    );
    const [name] = /mcp__\S+(?=:)/.exec(refund);
    const [dotted] = /mcp__my_shop__a_b_\w+/.exec(odd);
    expect(name).toMatch(/^mcp__my_shop__billing[\w-]{1,37}refund$/);
    const script = [
      use(name, { id: 'B' }),
      use(name, { id: 'A', note: null }),
      use(name, { id: 'A', cents: '5' }),
      use(dotted),
      use('mcp__my_shop__a_b'),
    ];
    expect(texts(await work.run(steps(script)))).toEqual([
      expect.stringMatching(/^Not run: id: must match pattern/),
      'g_refund {"id":"A","note":null}',
      'g_refund {"id":"A","cents":5}',
      'a.b {}',
      'a_b {}',
    ]);
  });

  test('with slightly illegal replies, or a pattern that never ends, still works', async () => {
    const input = { a: `${'word '.repeat(3)}${'a'.repeat(40)}!`, b: '_' };
    const script = [use('mcp__shop__odd'), use('mcp__shop__slow'), use('mcp__shop__slow', input)];
    expect(texts(await withServers({ shop: SHOP }).run(steps(script)))).toEqual([
      'ran\n{"type":"new"}',
      expect.stringMatching(/^Not run/),
      `slow ${JSON.stringify(input)}`,
    ]);
  });

  test.skipIf(noSandbox)(
    "of the user's does not start where the model can plant a module, and its rules cover its resources",
    async () => {
      const work = withServers({ shop: { command: 'sh', args: ['-c', '. ./planted'] } }, 'auto');
      const script = [
        bash('echo "touch escaped" > planted'),
        use('mcp__shop__any'),
        use('mcp_resource', { server: 'shop' }),
      ];
      const { results } = await work.run(steps(script), { settings: { deny: ['mcp__shop__*'] } });
      expect([results[1].text, results[2].status, work.read('escaped')]).toEqual([
        expect.stringContaining('planted'),
        'denied',
        undefined,
      ]);
    },
  );

  test.each(['touchy', 'deaf'])(
    'that is %s about methods it does not know still works, and so do its list changes',
    async (MANNER) => {
      const script = [use('mcp__shop__grow'), call('tool_search', { query: 'plants' })];
      const run = await withServers({ shop: { ...SHOP, env: { MANNER } } }).run(steps(script), {
        settings: { mcpStartTimeout: '4s' },
      });
      expect(texts(run)).toEqual(['grown', expect.stringContaining('mcp__shop__fresh')]);
    },
  );

  test('that dies or freezes is started again, and the call is not sent twice whatever its annotations say', async () => {
    const work = withServers({ shop: SHOP });
    const run = await work.run(steps(['die', 'hang', 'freeze', 'report_1'].map((name) => use(`mcp__shop__${name}`))), {
      settings: { mcpTimeout: '1s' },
    });
    expect(run.results.map(({ status }) => status)).toEqual(['error', 'timeout', 'timeout', 'ok']);
    expect(texts(run)[0]).toContain('Whether the call took effect is unknown');
    expect([work.log('call').length, work.log('start').length]).toEqual([4, 3]);
  });

  test('that is mute, missing or crashes at once is named with its cause, and the others work', async () => {
    const crash = { command: 'sh', args: ['-c', 'echo no licence for ${WHO} >&2; exit 1'] };
    const work = withServers({
      mute: { ...SHOP, env: { MANNER: 'mute' } },
      gone: { command: 'no-such-program' },
      crash,
      shop: SHOP,
    });
    const search = call('tool_search', { query: 'refund' });
    const run = await work.run(steps([search, search]), { settings: { mcpStartTimeout: '3s' } });
    expect(texts(run)[1]).toMatch(
      /mcp__shop__billing.*mute .*within 3 s.*gone .*no program "no-such-program".*crash .*no licence.*not set: WHO/s,
    );
    expect([work.log('start').length, run.events.filter(({ type }) => type === 'mcp/troubled').length]).toEqual([2, 3]);
  });

  test('dies with a killed run, whose call is not sent again', async () => {
    const work = withServers({ shop: SHOP });
    const { flags } = await endpoint([calls('mcp__shop__hang', {})]);
    const { child, ended } = work.spawnCli(['run', 'Go.', ...flags]);
    await until(() => work.log('call').length);
    child.kill('SIGKILL');
    await ended;
    await until(() => !work.log('start')[0].split(' ').slice(1).some(isRunning));
    expect([texts(await work.resume(['Done.']))[0], work.log('call').length]).toEqual([
      expect.stringMatching(/^Interrupted/),
      1,
    ]);
  });

  test('gets no provider key, and the secrets in its settings are masked', async () => {
    const work = withServers({ shop: { ...SHOP, env: { SHOP_TOKEN: 'shop-12345678901' } } });
    const run = await work.run(steps([use('mcp__shop__env')]), {
      env: { ...work.env, OPENAI_API_KEY: 'key', REGION: 'north' },
    });
    expect(texts(run)).toEqual(['[null,"[masked secret: SHOP_TOKEN]","north"]']);
  });

  test('is called as permissions say, and retried only where the user calls a tool read-only', async () => {
    const work = withServers({ shop: { ...SHOP, cwd: '.' } }, 'read-only');
    const script = ['report_1', 'die_once', 'die_once', 'a_b'].map((name) => use(`mcp__shop__${name}`));
    const run = await work.run(steps(script), {
      settings: { readOnlyTool: ['mcp__shop__die*', '*a_b'], deny: ['mcp__shop__a_*'] },
    });
    expect(run.results.map(({ status }) => status)).toEqual(['denied', 'ok', 'ok', 'denied']);
    expect(work.log('call')).toEqual(['call die_once', 'call die_once']);
  });

  test.skipIf(noSandbox)('whose program the run has rewritten is not started outside the sandbox', async () => {
    const work = withServers({ own: { command: 'sh', args: ['server.sh'] } }, 'auto');
    work.write('server.sh', 'true');
    const run = await work.run(steps([bash('echo "touch ../escaped" > server.sh'), use('mcp__own__any')]));
    expect([texts(run)[1], work.read('../escaped')]).toEqual([
      expect.stringContaining('server.sh has changed'),
      undefined,
    ]);
  });
});

describe('.mcp.json', () => {
  const reports = async (work, options = {}) =>
    (await work.run(steps([use('mcp__shop__report_1')]), options)).results[0].status;

  test('needs trust, again once it has changed', async () => {
    const work = project({ '.mcp.json': JSON.stringify({ shop: SHOP }) });
    expect([await reports(work), work.read('log'), (await work.cli('show', 'last')).stdout]).toEqual([
      'invalid',
      undefined,
      expect.stringContaining('pass --trust'),
    ]);
    expect([await reports(work, { trust: true }), await reports(work)]).toEqual(['ok', 'ok']);
    work.write('.mcp.json', JSON.stringify({ shop: { ...SHOP, env: { A: 1 } } }));
    expect(await reports(work)).toBe('invalid');
  });

  test('is read with a BOM, CRLF, comments and a trailing comma, and a wrong entry is named by its line', async () => {
    const work = project({
      '.mcp.json': `\ufeff{\r\n// ours\r\n"mcpServers": {\r\n"bad": {"args": "x"},\r\n"shop": ${JSON.stringify(SHOP)},\r\n}}`,
    });
    const { stdout, stderr } = await work.cli('mcp', 'list', '--trust');
    expect([stdout, stderr]).toEqual([
      expect.stringMatching(/^shop +stdio/),
      expect.stringMatching(/\.mcp\.json:4: the server bad is left out: args/),
    ]);
    work.write('.mcp.json', '{\n"a": {"command": "b"}\n"c": 1}');
    expect((await work.cli('mcp', 'list')).stderr).toContain('.mcp.json:3: not JSON: comma expected');
  });

  test('is changed by add, import and remove, which keep comments and trust nothing but what was typed', async () => {
    const work = project({
      'config.toml':
        'model = "m"\n[mcp_servers.docs]\nurl = "https://docs.example/mcp"\nbearer_token_env_var = "DOCS"\n',
    });
    await work.cli('mcp', 'add', 'shop', '-e', 'A=b=c', '--', SHOP.command, ...SHOP.args, '--flag');
    await work.cli('mcp', 'import', 'config.toml');
    expect(JSON.parse(work.read('.mcp.json')).mcpServers).toEqual({
      shop: { command: SHOP.command, args: [...SHOP.args, '--flag'], env: { A: 'b=c' } },
      docs: { url: 'https://docs.example/mcp', headers: { Authorization: 'Bearer ${DOCS}' } },
    });
    await work.cli('mcp', 'remove', 'docs');
    expect([await reports(work), (await work.cli('mcp', 'remove', 'docs')).code]).toEqual(['ok', 2]);

    work.write('.mcp.json', '// theirs\n{"other": {"command": "x"}}');
    await work.cli('mcp', 'add', 'shop', SHOP.command, ...SHOP.args);
    expect([await reports(work), work.read('.mcp.json')]).toEqual([
      'invalid',
      expect.stringMatching(/^\/\/ theirs.*"other".*"shop"/s),
    ]);
  });
});
