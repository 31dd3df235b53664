import { describe, expect, test } from 'vitest';
import { anthropic, chat, endpoint, google, refuse, responses, runs, says, stream } from '../support/endpoint.ts';
import { project, until } from '../support/project.ts';

const lines = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

async function inMidCommand(...more) {
  const work = project();
  const server = await endpoint([runs('echo $$ > pid; until [ -e go ]; do sleep 0.02; done'), says('Done.'), ...more]);
  const running = work.spawnCli(['run', 'Wait.', ...server.flags]);
  await until(() => work.isRunning('pid'));
  return { work, server, ...running };
}

describe('run', () => {
  test('puts the answer on stdout, and a line a step and the report on stderr', async () => {
    const { flags } = await endpoint([runs('touch answer'), says('Made it.')]);
    const { code, stdout, stderr } = await project().cli(
      'run',
      'Make it.',
      '--verify',
      'test -f answer',
      '--prices',
      '{input: 10}',
      ...flags,
    );
    expect([code, stdout]).toEqual([0, 'Made it.\n']);
    expect(stderr).toContain('Limits: 8h of running time, $50.00.');
    expect(stderr).toMatch(/^ +1 +[\d.]+s +ctx +1% +\$0.0071 +bash touch answer$/m);
    expect(stderr).toMatch(
      /Outcome +done.*Check +test -f answer: passed.*Files +1 changed: answer \(added\).*Steps +2.*2,000 in \(60% from the cache\), 100 out.*\$0.0142/s,
    );
  });

  test('with --json prints the events that are stored, and nothing else', async () => {
    const work = project();
    const { stdout } = await work.cli('run', 'Go.', '--json', ...(await endpoint([runs('true'), says('Done.')])).flags);
    expect(lines(stdout).at(-1)).toMatchObject({ type: 'run.ended', outcome: 'done' });
    expect(stdout).toBe((await work.cli('show', 'last', '--events')).stdout);
  });

  test('has every parser that it loads on first use, and shows a call that fails', async () => {
    const names = ['a.json', 'a.yaml', 'a.py'];
    const work = project(Object.fromEntries(names.map((name) => [name, '[1]\n'])));
    const breaks = names.map((path) => stream(chat({ call: ['edit', { path, old_string: '1]', new_string: '1' }] })));
    const { stderr } = await work.cli('run', 'Break them.', ...(await endpoint([...breaks, says('Done.')])).flags);
    for (const name of names) expect(stderr).toContain(`edit ${name}: Not changed: it would add a syntax error`);
  });

  test('reads a task of - from stdin', async () => {
    const { flags, requests } = await endpoint([says('Done.')]);
    await project().spawnCli(['run', '-', ...flags], { input: '\ufeffFirst.\r\nSecond.\r\n' }).ended;
    expect(requests[0].body.messages[1].content).toMatch(/\n\nFirst.\nSecond.$/);
  });

  test.each([
    ['ANTHROPIC_API_KEY', 'anthropic', anthropic],
    ['OPENAI_API_KEY', 'openai', responses],
    ['GEMINI_API_KEY', 'google', google],
  ])('picks a model by %s, and says which', async (variable, provider, wire) => {
    const { url } = await endpoint([stream(wire({ text: 'Done.' }))]);
    const { code, stderr } = await project().spawnCli(['run', 'Go.', '--base-url', url], {
      env: { [variable]: 'dummy' },
    }).ended;
    expect([code, stderr]).toEqual([0, expect.stringContaining(`${variable} is set: using ${provider}/`)]);
  });

  test("never hands a model's control characters to the terminal", async () => {
    const work = project();
    const nasty = '\x1b]0;title\x07\x9b2J\r';
    const { flags } = await endpoint([runs(`touch '${nasty}'`), says(`${nasty}!`)]);
    const commands = [
      ['run', nasty, ...flags],
      ['runs'],
      ['show', 'last'],
      ['show', 'last', '--step', '1'],
      ['show', 'last', '--events'],
    ];
    for (const args of commands) {
      const { stdout, stderr } = await work.cli(...args);
      expect(stdout).toContain('title');
      expect(stdout + stderr).not.toMatch(/(?!\n)\p{Cc}/u);
    }
  });

  test.each([
    [1, ['--verify', 'false']],
    [2, ['--verify', 'no-such-program']],
    [3, ['--verify', 'false', '--max-steps', '1']],
  ])('exits with %d for %j, and prints no answer', async (exit, more) => {
    const { flags } = await endpoint(Array(5).fill(says('Done.')));
    const { code, stdout, stderr } = await project().cli('run', 'Go.', ...flags, ...more);
    expect([code, stdout]).toEqual([exit, '']);
    expect(stderr).toMatch(/longrein resume \w{10}/);
  });
});

test.each([
  [['run'], /missing required argument/],
  [['run', ' ', '--model', 'vllm/x'], /task is empty/],
  [['run', 'Go.'], /No model is set/],
  [['run', 'Go.', '--model', 'antropic/x'], /Did you mean anthropic\/x/],
  [['run', 'Go.', '--model', 'openai/gpt-5'], /Set OPENAI_API_KEY/],
  [['run', 'Go.', '--model', 'openai-compatible/x'], /needs --base-url/],
  [['run', 'Go.', '--verify', ''], /--verify: it is empty/],
  [['run', 'Go.', '--max-steps', '0'], /--max-steps is 0/],
  [['resume', 'last'], /No run has been started/],
  [['show', '../x'], /There is no run/],
])('wrong usage exits with 2 and names the way out: %j', async (args, complaint) => {
  const { code, stderr } = await project().cli(...args);
  expect([code, stderr]).toEqual([2, expect.stringMatching(complaint)]);
});

describe('a run at work', () => {
  test.each(['SIGINT', 'SIGTERM'])('stops cleanly on %s, and prints the command that resumes it', async (signal) => {
    const { work, child, ended } = await inMidCommand();
    child.kill(signal);
    const { code, stderr } = await ended;
    expect([code, work.isRunning('pid')]).toEqual([130, false]);
    expect((await work.cli(...stderr.trim().split('longrein ').at(-1).split(' '))).stdout).toBe('Done.\n');
  });

  test('is steered from another process at its next step', async () => {
    const { work, server, ended } = await inMidCommand();
    expect((await work.cli('steer', 'last', 'Use blue.')).code).toBe(0);
    work.write('go', '');
    await ended;
    expect(server.requests[1].body.messages.at(-1)).toEqual({ role: 'user', content: 'Use blue.' });
    expect((await work.cli('steer', 'last', 'Too late.')).code).toBe(2);
  });

  test('is cancelled from another process, and that cancel does not hit its resume', async () => {
    const { work, ended } = await inMidCommand();
    expect((await work.cli('cancel', 'last')).code).toBe(0);
    expect([work.isRunning('pid'), (await ended).code]).toEqual([false, 130]);
    expect((await work.cli('resume', 'last', '--verify', 'sleep 0.5')).code).toBe(0);
  });

  test('keeps its lease and its folder, even while it is suspended', async () => {
    const { work, server, child, ended } = await inMidCommand();
    child.kill('SIGSTOP');
    expect((await work.cli('runs')).stdout).toContain('running');
    expect((await work.cli('resume', 'last')).code).toBe(2);
    expect((await work.cli('run', 'Another.', ...server.flags)).code).toBe(2);
    child.kill('SIGCONT');
    work.write('go', '');
    expect((await ended).code).toBe(0);
  });
});

test('a finished run is found by a prefix, shown, left alone by resume, and reopened by a message', async () => {
  const work = project();
  const { flags, requests } = await endpoint([runs('echo out; false'), says('First.'), says('Second.')]);
  await work.cli('run', 'Go.', ...flags);
  const [{ id }] = lines((await work.cli('runs', '--json')).stdout);
  expect((await work.cli('show', id.slice(0, 4))).stdout).toMatch(
    /Task: Go.*bash echo out; false.*exit 1.*First.*Outcome +done/s,
  );
  expect([(await work.cli('resume', id)).stdout, requests.length]).toEqual(['First.\n', 2]);
  expect((await work.cli('resume', id, 'More.')).stdout).toBe('Second.\n');
});

test('show lists the last steps of a long run, with the numbers and costs that they have in the whole', async () => {
  const work = project();
  const script = [runs('echo 1'), refuse(500, 'Busy.'), runs('echo 2'), runs('false'), runs('echo 4'), says('Done.')];
  await work.cli('run', 'Go.', '--prices', '{input: 10}', ...(await endpoint(script)).flags);
  const whole = (await work.cli('show', 'last')).stdout;
  expect(whole).toMatch(/^ +5 .*\$0\.\d+ +answer$/m);
  expect((await work.cli('show', 'last', '--limit', '5')).stdout).toBe(whole);
  for (const limit of [1, 3, 4]) {
    const [head, tail] = (await work.cli('show', 'last', '--limit', `${limit}`)).stdout.split(' --limit shows more.');
    expect(head).toContain(`Left out: the first ${5 - limit} step`);
    expect([whole.endsWith(tail), tail.match(/^ +\d+ .* ctx /gm).length]).toEqual([true, limit]);
  }
});

test.each(['demo', 'doctor'])('%s leaves nothing in the temporary folder that other users share', async (command) => {
  const work = project({ '../temporary/.keep': '' });
  await work.spawnCli([command], { env: { TMPDIR: work.path('../temporary') } }).ended;
  expect(work.sh('ls ../temporary')).toMatch(/^(longrein-demo-\w+\n)?$/);
});

describe('demo', () => {
  test('draws no lessons', async () => {
    const { code, stderr } = await project().spawnCli(['demo'], { env: { LONGREIN_LESSONS: undefined } }).ended;
    expect([code, stderr.includes('Lessons')]).toEqual([0, false]);
  });

  test('with no model plays its recording and says so, even if a key is set', async () => {
    const { code, stderr } = await project().spawnCli(['demo'], { env: { OPENAI_API_KEY: 'dummy' } }).ended;
    expect(code).toBe(0);
    expect(stderr).toMatch(
      /plays recorded.*check fails at the start.*check passed.*1 changed: dates.js.*longrein run/s,
    );
  });

  test('uses the model of the settings, and fails if that does not fix the bug', async () => {
    const { url, requests } = await endpoint(Array(5).fill(says('Done.')));
    const { code, stderr } = await project({ 'longrein.yaml': `model: vllm/x\nbaseUrl: ${url}\n` }).cli(
      'demo',
      '--trust',
    );
    expect([code, requests.length, stderr.includes('recorded')]).toEqual([1, 4, false]);
  });
});

describe('doctor', () => {
  test.each([
    [0, stream(chat({ call: ['ping', { word: 'hello' }] })), /ok +tool calling.*ok +window +100,000/s],
    [0, says('{"name": "ping", "arguments": {"word": "hello"}}'), /warn +tool calling.*--jinja/],
    [1, says('Hello!'), /fail +tool calling/],
    [1, refuse(401, { error: { message: 'Bad key.' } }), /fail +endpoint.*Check the key/],
  ])('exits with %d and says what to mend: %#', async (exit, reply, finding) => {
    const { code, stdout } = await project().cli('doctor', ...(await endpoint([reply])).flags);
    expect([code, stdout]).toEqual([exit, expect.stringMatching(finding)]);
  });

  test('names the missing key and programs', async () => {
    const { code, stdout } = await project().spawnCli(['doctor'], { env: { PATH: '/nowhere' } }).ended;
    expect([code, stdout]).toEqual([1, expect.stringMatching(/fail +bash.*fail +key.*ANTHROPIC_API_KEY/s)]);
  });
});
