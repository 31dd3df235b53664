import { PassThrough } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { readInput } from '../../src/cli/stdin.ts';
import { endpoint, says } from '../support/endpoint.ts';
import { project, until } from '../support/project.ts';

const PNG = Buffer.from('\x89PNG\r\n\x1a\n\0\0\0\0first', 'latin1');
const JPEG = Buffer.from('\xff\xd8\xff\xe0\0\0second', 'latin1');

async function setUp(files = {}) {
  const work = project(files, 'full');
  const server = await endpoint([says('One.'), says('Two.'), says('Three.')]);
  const userMessages = () => server.requests.at(-1).body.messages.filter(({ role }) => role === 'user');
  /** `line` is a shell line, in which "$@" is the command. */
  const inShell = (line, ...args) => work.spawnCli([...args, ...server.flags], { through: ['bash', '-c', line, '-'] });
  const cli = (...args) => work.cli(...args, ...server.flags);
  return { work, server, cli, inShell, userMessages, said: () => userMessages().at(-1).content };
}

describe('text that begins with a dash', () => {
  test('is a task or a message', async () => {
    const { cli, said } = await setUp();
    for (const args of [
      ['run', '---\ntitle: Tidy up\n---\nRename it.'],
      ['resume', 'last', '- Rename it.\n- Run the tests.'],
      ['resume', 'last', '--json prints nothing'],
    ]) {
      expect((await cli(...args)).code).toBe(0);
      expect(said()).toContain(args.at(-1));
    }
  });

  test('is refused if it looks like a flag, with the way to pass it', async () => {
    const { code, stderr } = await project().cli('run', '--frobnicate');
    expect([code, stderr]).toEqual([2, expect.stringContaining('put it last, with -- before it')]);
  });
});

describe('stdin', () => {
  test('follows a task and a message, and is the message for -', async () => {
    const { inShell, said } = await setUp({ 'log.txt': Buffer.from('\ufefflinker\tfailed\r\n', 'utf16le') });
    const { stderr } = await inShell('"$@" < log.txt', 'run', 'Explain.').ended;
    expect(said()).toContain('Explain.\n\n<stdin>\nlinker\tfailed\n</stdin>');
    expect(stderr).toContain('from stdin');
    await inShell('echo again | "$@"', 'resume', 'last', 'And this?').ended;
    expect(said()).toContain('And this?\n\n<stdin>\nagain\n</stdin>');
    await inShell('echo Go on. | "$@"', 'resume', 'last', '-').ended;
    expect(said()).toMatch(/Go on\.$/);
    expect((await inShell('echo more | "$@"', 'resume', 'last').ended).stderr).toContain('stdin is not read');
  });

  test('reaches a detached run', async () => {
    const { work, server, inShell, said } = await setUp();
    const { stderr } = await inShell('echo widget.o | "$@"', 'run', 'Explain.', '--detach').ended;
    await until(() => server.requests.length);
    expect([said(), stderr]).toEqual([expect.stringContaining('widget.o'), expect.stringContaining('from stdin')]);
    await work.cli('attach', 'last');
  });

  test('does not hold a run up if it stays open and silent', async () => {
    const { inShell } = await setUp();
    const { code, stdout, stderr } = await inShell('mkfifo ../pipe; "$@" 0<> ../pipe', 'run', 'Explain.').ended;
    expect([code, stdout, stderr]).toEqual([0, 'One.\n', expect.stringContaining('Nothing has come on stdin')]);
  });

  test.each([{ nextMs: 1 }, { totalMs: 50 }])('is taken as far as it has come after %o', async (wait) => {
    const input = new PassThrough();
    input.write('so far');
    const { bytes, hasEnded } = await readInput(input, { firstMs: 1e9, nextMs: 1e9, totalMs: 1e9, ...wait });
    expect([bytes.toString(), hasEnded]).toEqual(['so far', false]);
  });

  test('is refused if it is no text', async () => {
    const { inShell } = await setUp({ 'shot.png': PNG });
    const { code, stderr } = await inShell('"$@" < shot.png', 'run', 'Explain.').ended;
    expect([code, stderr]).toEqual([2, expect.stringContaining('--image')]);
  });
});

describe('--image', () => {
  test('attaches pictures to a task and to a message, and a fork keeps them', async () => {
    const { work, cli, userMessages } = await setUp({ 'a shot.png': PNG, photo: JPEG });
    const pictures = () =>
      userMessages().map(({ content }) => [content].flat().flatMap((part) => part.image_url?.url ?? []));
    const png = `data:image/png;base64,${PNG.toString('base64')}`;
    const jpeg = `data:image/jpeg;base64,${JPEG.toString('base64')}`;
    const { stderr } = await cli('run', '--image', 'a shot.png', '--image', 'photo', 'Compare.');
    expect([pictures(), stderr]).toEqual([[[png, jpeg]], expect.stringContaining('Attached a shot.png')]);
    work.sh('rm *.png');
    await cli('resume', 'last', 'And this?', '--image', 'photo');
    expect(pictures()).toEqual([[png, jpeg], [jpeg]]);
    expect((await work.cli('replay', 'last', '--check')).code).toBe(0);
    await cli('fork', 'last', 'Again.', '--at', '2', '--into', '../fork');
    expect(pictures()).toEqual([[png, jpeg], [jpeg], []]);
  });

  test("still names Docker's image, even beside a file of that name", async () => {
    const { cli } = await setUp({ node: '#!/bin/sh\n' });
    const { stdout } = await cli('run', 'Go.', '--image', 'node', '--json');
    const started = JSON.parse(stdout.split('\n')[0]);
    expect([started.settings.image, started.images]).toEqual(['node', undefined]);
  });

  test.each([
    [['run', 'Look.', '--image', 'gone.png'], 'There is no file gone.png'],
    [['run', 'Look.', '--image', 'logo.svg'], 'no PNG, JPEG, GIF or WebP'],
    [['project', 'Build it.', '--image', 'shot.png'], 'Put it in the workspace'],
  ])('refuses %j', async (args, error) => {
    const { cli } = await setUp({ 'shot.png': PNG, 'logo.svg': '<svg/>' });
    const { code, stderr } = await cli(...args);
    expect([code, stderr]).toEqual([2, expect.stringContaining(error)]);
  });
});
