import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { endpoint, refuse, runs, says } from '../support/endpoint.ts';
import { project } from '../support/project.ts';

test("compiled code is used again, made anew when it is damaged, and outlasts another version's", async () => {
  const work = project({ '../data/compiled/old/part.js': '', '../data/compiled/recent/part.js': '' });
  const { flags } = await endpoint(() => says('Done.'));
  const run = async () => expect(await work.cli('run', 'Go.', ...flags)).toMatchObject({ code: 0, stdout: 'Done.\n' });
  const stores = join(work.home, 'compiled');
  utimesSync(join(stores, 'old'), 0, 0);
  await run();
  const [own, ...others] = readdirSync(stores).sort();
  expect(others).toEqual(['recent']);

  const files = readdirSync(join(stores, own)).map((name) => join(stores, own, name));
  const [largest, ...rest] = files.sort((a, b) => statSync(b).size - statSync(a).size);
  writeFileSync(largest, readFileSync(largest).fill(7, 5000, 50_000));
  for (const file of files) utimesSync(file, 0, 0);
  await run();
  expect([largest, ...rest].map((file) => statSync(file).mtimeMs > 0)).toEqual([true, ...rest.map(() => false)]);
});

test('the built command runs by itself, as it must for a global install that links to the clone', () => {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(execFileSync('dist/cli/main.cjs', ['--version'], { encoding: 'utf8' })).toBe(`${version}\n`);
});

// One `import { z } from 'zod'` would bring them all, and every start would load them.
test("the bundle has none of zod's translations", () => {
  const code = readdirSync('dist/cli').map((name) => readFileSync(join('dist/cli', name), 'latin1'));
  expect([
    code.some((text) => text.includes('Invalid input')),
    code.some((text) => text.includes('Ongeldige')),
  ]).toEqual([true, false]);
});

describe('a request to a model', () => {
  test('follows a redirect', async () => {
    const target = await endpoint([says('Done.')]);
    const { flags } = await endpoint(() => refuse(307, '', { location: `${target.url}/chat/completions` }));
    expect(await project().cli('run', 'Go.', ...flags)).toMatchObject({ code: 0, stdout: 'Done.\n' });
  });

  test('goes through the proxy of the environment', async () => {
    const model = await endpoint([says('Done.')]);
    const asked = [];
    const proxy = createServer().on('connect', ({ url }, socket) => {
      asked.push(url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      const onward = connect(Number(new URL(model.url).port), '127.0.0.1');
      for (const each of [socket, onward]) each.on('error', () => {});
      socket.pipe(onward).pipe(socket);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const env = { HTTP_PROXY: `http://127.0.0.1:${proxy.address().port}` };
    const args = ['run', 'Go.', ...model.flags, '--base-url', 'http://model.invalid/v1'];
    expect(await project().spawnCli(args, { env }).ended).toMatchObject({ code: 0, stdout: 'Done.\n' });
    expect(new Set(asked)).toEqual(new Set(['model.invalid:80']));
  });

  test('is sent again at once when a kept connection turns out to be closed', async () => {
    const { flags } = await endpoint([runs('true'), (response) => response.socket.resetAndDestroy(), says('Done.')]);
    const { code, stdout } = await project().cli('run', 'Go.', '--json', ...flags);
    expect([code, stdout.includes('model.failed')]).toEqual([0, false]);
  });
});
