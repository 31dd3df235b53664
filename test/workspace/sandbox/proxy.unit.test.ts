import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findUpstreamProxy } from '../../../src/workspace/sandbox/upstream-proxy.ts';
import { bash, project, steps } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';

const ANSWER = 'HTTP/1.1 200 OK\r\ncontent-length: 8\r\nconnection: close\r\n\r\ntunneled';
const LOGIN = 'me:made%40up';

async function addressOf(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  return `127.0.0.1:${server.address().port}`;
}

/** It answers in place of every host. */
async function httpProxy(tunnelStatus = 200) {
  const asked = [];
  const note = ({ method, url, headers }) =>
    asked.push(`${method} ${url} ${atob(headers['proxy-authorization'].slice(6))}`);
  const server = createServer((request, response) => note(request) && response.end('relayed'));
  server.on('connect', (request, socket) => {
    note(request);
    socket.on('error', () => {}).write(`HTTP/1.1 ${tunnelStatus} Status\r\n\r\n`);
    socket.once('data', () => socket.end(ANSWER));
  });
  return { asked, url: `http://${LOGIN}@${await addressOf(server)}` };
}

async function outputs(variables, commands) {
  const work = project({}, 'auto');
  const { results } = await work.run(steps(commands.map((each) => bash(each))), {
    env: { ...work.env, ...variables },
    settings: { allowHost: ['open.invalid'] },
  });
  return results.map(({ text }) => text);
}

describe.skipIf(noSandbox)("the user's proxy", () => {
  test('carries what is allowed and nothing else, with a login that commands never see', async () => {
    const { url, asked } = await httpProxy();
    const java = '-Xmx1g -Dhttps.proxyHost=proxy.invalid -Dhttps.proxyPassword=made@up';
    const seen = await outputs({ http_proxy: url, HTTPS_PROXY: url, npm_config_proxy: url, JAVA_TOOL_OPTIONS: java }, [
      'curl -sS http://open.invalid/a?b',
      'curl -sS --proxytunnel http://open.invalid:443/',
      `node -e "fetch('http://open.invalid:8080/').then((reply) => reply.text()).then(console.log)"`,
      'curl -sS http://closed.invalid/',
      'env; cat /proc/1/environ',
    ]);
    expect(seen.slice(0, 3)).toEqual(['relayed', 'tunneled', 'tunneled']);
    expect(asked).toEqual(
      ['GET http://open.invalid/a?b', 'CONNECT open.invalid:443', 'CONNECT open.invalid:8080'].map(
        (each) => `${each} me:made@up`,
      ),
    );
    expect(seen[4]).toContain('-Xmx1g');
    expect(seen[4]).not.toMatch(/made(?:@|%40)up/);
  });

  test('is named when it refuses', async () => {
    const [seen] = await outputs({ https_proxy: (await httpProxy(407)).url }, ['curl -v https://open.invalid/']);
    expect(seen).toContain("The user's proxy answered 407");
  });

  test('may speak SOCKS 5', async () => {
    const heard = [];
    const server = createTcpServer((socket) => {
      const replies = [[5, 2], [1, 0], [5, 0, 0, 1, 0, 0, 0, 0, 0, 0], ANSWER];
      socket
        .on('error', () => {})
        .on('data', (bytes) => {
          heard.push(bytes.toString('latin1'));
          socket.write(Buffer.from(replies.shift()));
        });
    });
    const seen = await outputs({ ALL_PROXY: `socks5h://${LOGIN}@${await addressOf(server)}` }, [
      'curl -sS http://open.invalid/',
    ]);
    expect([seen[0], ...heard.slice(1, 3)]).toEqual([
      'tunneled',
      '\x01\x02me\x07made@up',
      '\x05\x01\x00\x03\x0copen.invalid\x00P',
    ]);
  });
});

test.each([
  ['example.com', 'a.example.com', true],
  ['.example.com', 'example.com', true],
  ['example.com', 'notexample.com', false],
  ['a, Example.com:443', 'example.com', true],
  ['example.com:8443', 'example.com', false],
  ['10.0.0.0/8', '10.1.2.3', true],
  ['10.0.0.0/8', '11.1.2.3', false],
  ['*', 'example.com', true],
  ['', 'localhost', true],
])('with NO_PROXY=%s, going round the proxy to %s is %s', (list, host, isDirect) => {
  const proxy = findUpstreamProxy({ HTTPS_PROXY: 'proxy.invalid:3128', NO_PROXY: list }, 'https', { host, port: 443 });
  expect(proxy?.host).toBe(isDirect ? undefined : 'proxy.invalid:3128');
});
