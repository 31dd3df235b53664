import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { anthropic, calls, endpoint, runs, says, stream } from '../support/endpoint.ts';
import { project, until } from '../support/project.ts';
import { PNG } from '../support/providers.ts';
import { DOWN, ENTER, ESC, terminal } from '../support/terminal.ts';

async function session(work, replies, options = {}) {
  const server = await endpoint(replies);
  const screen = terminal(work, [...server.flags, '--prices', '{input: 1}'], options);
  await screen.shows('context 0%');
  async function turn(text, shown) {
    screen.send(text);
    await screen.shows(shown);
    await screen.idle();
  }
  return { screen, turn, said: () => JSON.stringify(server.requests.at(-1).body.messages.at(-1)) };
}

test('own commands, attachments, /diff, /review and /commit', async () => {
  const work = project({ 'notes.txt': 'apple\n', '../my shot.png': PNG, '.env': 'API_TOKEN=Zk4q81Lw0pXv73Hs9Tn2\n' });
  const { screen, turn, said } = await session(work, [
    says('One.'),
    runs('echo small > small; touch busy; until [ -f go ]; do sleep 0.02; done'),
    says('Two.'),
    says('Reviewed.'),
    runs('seq 3000 > large'),
    says('Committed.'),
  ]);
  await turn('!echo $((6 * 7)); cat .env; exit 3', /42\n.*masked secret.*\n +\[exit 3\. It ran as you/);
  await turn('Read @notes.txt', /Attached notes.txt \(1 line\).*One\./s);
  expect(said()).toMatch(/exit 3.*\\n42\\n.*apple.*Read @notes.txt/);
  expect(said() + screen.raw).not.toContain('Zk4q81');

  screen.send('!echo mine > mine; echo $$ > pid; sleep 60');
  await until(() => work.isRunning('pid'));
  screen.type(ESC);
  await screen.shows('[interrupted.');
  expect(work.isRunning('pid')).toBe(false);

  screen.send('Work');
  await until(() => work.read('busy') === '');
  screen.send('!touch early');
  await screen.shows("would count as the turn's work");
  screen.type('\x03');
  screen.send(work.path('../my shot.png').replaceAll(' ', '\\ '));
  await screen.shows('Next step:');
  work.write('go', '');
  await screen.shows('Two.');
  await screen.idle();
  expect([said(), work.read('early')]).toEqual([expect.stringContaining(PNG.toString('base64')), undefined]);

  await turn('/diff mine', 'None of these files has changed');
  await turn('/review', 'Reviewed.');
  expect(said()).toMatch(/\+small.*Review the uncommitted changes/);
  await turn('/commit in one go', 'Committed.');
  await screen.shows(/Commit the uncommitted work.*in one go/s);
  await turn('/diff', /Not shown: .* in 2 files: large, small/);
  await turn('/diff small', '+small');
});

test('reading needs no approval, and a question shows the diff and what "always" covers', async () => {
  const work = project({ 'a.txt': 'helo\n', 'a.test.js': '', '.claude/commands/review.md': 'My own review.' }, 'ask');
  const { screen, turn, said } = await session(work, [
    runs('ls | head -3'),
    calls('edit', { path: 'a.txt', old_string: 'helo', new_string: `${'long '.repeat(30)}end` }),
    runs('node --test'),
    runs('node --test a.test.js 2>&1 | tail -1'),
    says('Fine.'),
    says('Reviewed.'),
  ]);
  async function answer(question, keys) {
    await screen.shows(question);
    await sleep(400); // A question is deaf for a moment after it appears.
    screen.type(keys);
  }
  screen.send('Go');
  await answer(/May it do this\? edit a.txt\n.*@@\n +-helo\n +\+long.*end\n.*any change to a.txt/s, ENTER);
  await answer('commands that start with `node --test`', DOWN + ENTER);
  await screen.shows('Fine.');
  await screen.idle();
  await turn('/review', 'Reviewed.');
  expect(said()).toContain('My own review.');
});

test('resizing keeps what the terminal showed before, and every line of the conversation', async () => {
  const lines = Array.from({ length: 60 }, (_, index) => `- item${index}x ${'word '.repeat(index % 14)}`);
  const { screen, turn } = await session(project(), [says(`${lines.join('\n')}\n\nEnd.`)], { earlier: 'my shell\r\n' });
  async function resize(columns) {
    screen.resize(columns);
    await screen.shows(new RegExp(`^─{${columns}}\n.*\n─{${columns}}\n.*context.*\\s*$(?!\\s)`, 'm'));
  }
  await resize(70);
  await turn('List', 'End.');
  for (const columns of [50, 100, 60]) await resize(columns);
  const items = screen.text().match(/item\d+x/g);
  expect([screen.text().split('\n')[0], new Set(items).size]).toEqual(['my shell', 60]);
  expect(items.length).toBeLessThan(90);
  expect(screen.raw).not.toContain('\x1b[3J');
});

test('a key that is kept is private, and serves `run` too, whose commands do not get it', async () => {
  const work = project();
  const key = 'dummy-Zk4q81Lw0pXv73Hs9Tn2';
  const screen = terminal(work, []);
  for (const [question, keys] of [
    ['Where does your model run?', DOWN + ENTER],
    ['Paste your ANTHROPIC_API_KEY', key + ENTER],
    ["The model's name", ENTER],
    ['Keep the key?', ENTER],
  ]) {
    await screen.shows(question);
    screen.type(keys);
  }
  await screen.shows('The key is saved');
  expect(statSync(`${work.home}/logins/editor-keys.json`).mode & 0o777).toBe(0o600);
  const server = await endpoint([
    stream(anthropic({ call: ['bash', { command: 'env > seen' }] })),
    stream(anthropic({ text: 'Done.' })),
  ]);
  expect((await work.cli('run', 'Go.', '--base-url', server.url)).code).toBe(0);
  expect(server.requests[0].headers['x-api-key']).toBe(key);
  expect(work.read('seen')).toContain('PATH=');
  expect(work.read('seen') + screen.raw).not.toContain(key);
});
