import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { parseMcpServer } from '../../../src/features/mcp/config.ts';
import { call } from '../../../src/testing.ts';
import { program, texts, use, withServers } from '../../support/mcp.ts';
import { news, project } from '../../support/project.ts';
import { serve } from '../../support/server.ts';
import { answer } from '../../support/ticket-server.mjs';

const TICKETS = program('test/support/ticket-server.mjs', 'stdio');

async function overHttp(type) {
  const { host } = await serve(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end();
    const reply = answer(await text(request));
    if (!reply) return void response.writeHead(202).end();
    response.writeHead(200, { 'content-type': type });
    for (const character of type === 'application/json' ? reply : `data: ${reply}\r\n\r\n`) response.write(character);
    response.end();
  });
  return { url: `http://${host}/mcp` };
}

test.each([
  ['stdio', async () => TICKETS],
  ['HTTP with JSON', () => overHttp('application/json')],
  ['HTTP with events', () => overHttp('text/event-stream')],
])('64-bit integers pass unchanged both ways over %s', async (_, server) => {
  const exact =
    '{"id":9007199254740993,"more":[-9223372036854775807,0.12345678901234566],"label":"12345678901234567891"}';
  const run = await withServers({ desk: await server() }).run([
    call('mcp__desk__echo', exact),
    call('tool_call', `{"name":"mcp__desk__echo","arguments":${exact}}`),
    use('mcp__desk__echo', exact),
    call('mcp__desk__echo', '{id: "9007199254740993", label: 9007199254740995}'),
    'Done.',
  ]);
  expect(texts(run)).toEqual([exact, exact, exact, '{"id":9007199254740993,"label":"9007199254740995"}']);
});

test.each([
  ['finds', call('tool_search', { query: 'refund' })],
  ['calls', use('mcp__desk__echo')],
])("a server's instructions come once, when the model first %s a tool of it", async (_, first) => {
  const { requests } = await withServers({ desk: TICKETS }).run([first, use('mcp__desk__echo'), 'Done.']);
  expect(requests.map((request) => news(request).includes('in cents'))).toEqual([false, true, false]);
});

test("a server in the repository's root starts there, and trust given there holds in a package", async () => {
  const work = project({
    '.mcp.json': JSON.stringify({ desk: { command: process.execPath, args: ['desk.mjs', 'stdio'] } }),
    'desk.mjs': `import ${JSON.stringify(TICKETS.args[0])};`,
    'web/a': '',
  });
  work.sh('git init -q');
  await work.run(['Done.'], { trust: true });
  const run = await work.run([use('mcp__desk__echo', { id: 7 }), 'Done.'], { folder: work.path('web') });
  expect(texts(run)).toEqual(['{"id":7}']);
});

test.each([
  [
    { command: 'npx -y "a b"', args: ['c'] },
    { command: 'npx', args: ['-y', 'a b', 'c'] },
  ],
  [{ command: '/opt/My Tools/run' }, { command: '/opt/My Tools/run', args: [] }],
  [
    { command: 'cmd', args: ['/c', 'npx', 'a'] },
    { command: 'npx', args: ['a'] },
  ],
  [
    { command: '~/bin/a', args: ['~/b', 'c~'], cwd: '~' },
    { command: '/me/bin/a', args: ['/me/b', 'c~'], cwd: '/me' },
  ],
  [
    { type: 'local', command: ['uvx', 'a'], environment: { A: 1 } },
    { command: 'uvx', args: ['a'], env: { A: '1' } },
  ],
  [
    { serverUrl: 'http://a.test', transport: 'sse' },
    { type: 'sse', url: 'http://a.test' },
  ],
  [
    { httpUrl: 'http://a.test', timeout: 600_000 },
    { type: 'http', timeoutMs: 600_000 },
  ],
  [{ url: 'http://a.test', timeout: 60 }, { timeoutMs: undefined }],
])('an entry is read as its author meant: %j', (entry, meant) => {
  const source = { file: '/me/.mcp.json', folder: '/me', env: { HOME: '/me' } };
  expect(parseMcpServer('a', entry, source, expect.unreachable)).toMatchObject(meant);
});
