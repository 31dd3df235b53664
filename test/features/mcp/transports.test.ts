import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { request as forward } from 'node:http';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { program, texts, use, withServers } from '../../support/mcp.ts';
import { newServer } from '../../support/new-server.mjs';
import { news, project, steps, until } from '../../support/project.ts';
import { serve } from '../../support/server.ts';

const EVERYTHING = 'node_modules/@modelcontextprotocol/server-everything/dist/index.js';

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
  ['SSE, given only its URL', async () => ({ url: await everythingOver('sse', '/sse') })],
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
