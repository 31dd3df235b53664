import { describe, expect, test } from 'vitest';
import { estimatePrompt } from '../src/core/request.ts';
import { call } from '../src/testing.ts';
import { endpoint, says } from './support/endpoint.ts';
import { bash, isRunning, news, project } from './support/project.ts';

describe('the check', () => {
  const settings = { verify: 'echo "no answer after $RANDOM ms"; test -f answer' };

  test('runs at the start, sends a false "done" back, and ends the run when it passes', async () => {
    const { report, requests } = await project().run(['Done.', bash('touch answer'), 'Now done.'], { settings });
    expect(news(requests[0])).toMatch(/It fails now \(exit 1\):\nno answer/);
    expect(news(requests[1])).toMatch(/Not done.*no answer/s);
    expect(report).toMatchObject({
      outcome: 'done',
      answer: 'Now done.',
      findings: { verify: { passed: true, step: 3 } },
    });
  });

  test('fails the run when the model keeps finishing with nothing changed, whatever the check itself writes', async () => {
    const work = project();
    const script = ({ messages }) => (messages.at(-1).role === 'tool' ? 'Done.' : bash('ls'));
    const { report } = await work.run(script, { settings: { verify: `date +%N >> log; ${settings.verify}` } });
    expect(report).toMatchObject({ outcome: 'failed', cause: 'check-failed', steps: 8, answer: undefined });
    expect((await work.resume([bash('touch answer'), 'Done.'])).report.outcome).toBe('done');
  });

  test('has patience with work that shows only in its output, but not for ever', async () => {
    const script = ({ messages }) =>
      messages.at(-1).role === 'tool' ? 'Done.' : bash(`echo ${messages.length} | tee -a ../outside`);
    const counting = (goal) => ({
      settings: { verify: `touch ../outside; wc -l ../outside; test $(wc -l < ../outside) = ${goal}` },
    });
    expect((await project().run(script, counting(8))).report.outcome).toBe('done');
    expect((await project().run(script, counting(99))).report).toMatchObject({ cause: 'check-failed', steps: 26 });
  });

  test('leaves no process to answer for the next one', async () => {
    const work = project();
    const script = () => (isRunning(work.read('pid')) ? 'It lives.' : 'It is gone.');
    expect((await work.run(script, { settings: { verify: 'sleep 100 & echo $! > pid' } })).report.answer).toBe(
      'It is gone.',
    );
  });

  test('has patience with a model that is changing things', async () => {
    const tries = [1, 2, 3, 4, 5, 6].flatMap((number) => [bash(`echo ${number} > try`), 'Done.']);
    expect((await project().run([...tries, bash('touch answer'), 'Done.'], { settings })).report.outcome).toBe('done');
  });

  test.each(['no-such-program --all', './nope.sh', 'echo "unclosed'])(
    'that cannot run ends the run before any request: %s',
    async (verify) => {
      const work = project();
      const { report, requests } = await work.run([], { settings: { verify } });
      expect([report.cause, requests]).toEqual(['settings', []]);
      expect((await work.resume([bash('touch a'), 'Done.'], { settings: { verify: 'true' } })).report.outcome).toBe(
        'done',
      );
    },
  );

  test('may be a script that is still to be written', async () => {
    const { report } = await project().run([bash('echo true > check.sh; chmod +x check.sh'), 'Done.'], {
      task: 'Write check.sh.',
      settings: { verify: './check.sh' },
    });
    expect(report.outcome).toBe('done');
  });

  test('that already passes is said to prove nothing, and runs in the root wherever the shell is', async () => {
    const { report, requests } = await project({ 'sub/a': '' }).run([bash('cd sub; touch b'), 'Done.'], {
      settings: { verify: 'test -d sub' },
    });
    expect(news(requests[0])).toContain('passes before any change');
    expect(report.outcome).toBe('done');
  });

  test('that hangs has failed', async () => {
    const script = ['Done.', bash('touch answer'), 'Done.'];
    const { requests } = await project().run(script, {
      settings: { verify: 'test -f answer || sleep 100', verifyTimeout: '300ms' },
    });
    expect(news(requests[1])).toContain('timed out after 300ms');
  });

  test('is not reported as passed once files may have changed since', async () => {
    const { report } = await project().run([bash('touch a')], { settings: { verify: 'true', maxSteps: 1 } });
    expect(report.findings.verify.passed).toBe(false);
  });

  test('that is given to a finished run is run', async () => {
    const work = project();
    await work.run(['Done.']);
    expect((await work.resume([bash('touch answer'), 'Now done.'], { settings })).report.answer).toBe('Now done.');
  });
});

test('a blocked model fails the run with its reason, also at the last step, and can be unblocked', async () => {
  const work = project();
  const blocked = call('tool_call', { name: 'blocked', arguments: { reason: 'No password.' } });
  const { report } = await work.run([blocked], { settings: { maxSteps: 1 } });
  expect(report).toMatchObject({
    outcome: 'failed',
    cause: 'blocked',
    reason: expect.stringContaining('No password.'),
  });
  expect((await work.resume(['Done.'], { message: 'It is in .env.', settings: { maxSteps: 5 } })).report.outcome).toBe(
    'done',
  );
});

describe('limits', () => {
  test('on steps are totals over all sessions', async () => {
    const work = project();
    await work.run(() => bash('echo x >> log'), { settings: { maxSteps: 2 } });
    expect((await work.resume(() => bash('echo x >> log'))).requests).toEqual([]);
    const { report } = await work.resume(() => bash('echo x >> log'), { settings: { maxSteps: 3 } });
    expect([report.outcome, report.cause, work.read('log')]).toEqual(['paused', 'max-steps', 'x\nx\nx\n']);
  });

  test('on time pause in the middle of a command, and end it', async () => {
    const work = project();
    const { report } = await work.run([bash('echo $$ > pid; echo begun; sleep 100')], { settings: { maxTime: '2s' } });
    expect([report.outcome, report.cause, isRunning(work.read('pid'))]).toEqual(['paused', 'max-time', false]);
    expect((await work.resume([])).report.cause).toBe('max-time');
    expect((await work.resume(['Done.'], { settings: { maxTime: '1h' } })).results[0].text).toMatch(
      /^Interrupted.*begun/s,
    );
  });

  test('on cost pause the run, and are refused where prices are unknown', async () => {
    const { url, requests } = await endpoint([says('Done.'), says('Done.'), says('Done.')]);
    const options = (more) => ({
      model: 'openai-compatible/x',
      settings: { baseUrl: url, verify: 'false', maxCost: 1, ...more },
    });
    await expect(project().run([], options())).rejects.toThrow(/on cost cannot be kept.*--prices/);
    const { report } = await project().run([], options({ prices: { input: 1000 } }));
    expect([report.cause, requests.length]).toEqual(['max-cost', 2]);
  });
});

describe('a failing model', () => {
  const failure = (kind, more = {}) => ({ failure: { kind, message: 'It went wrong.', ...more } });
  const waits = (events) => events.filter(({ type }) => type === 'retry/waiting').map(({ data }) => data.ms);

  test('is asked the same again, no sooner than it says', async () => {
    const { report, requests, events } = await project().run([failure('transient', { retryAfterMs: 600 }), 'Done.']);
    expect(requests[1].messages).toEqual(requests[0].messages);
    expect(waits(events)[0]).toBeGreaterThanOrEqual(600);
    expect(report).toMatchObject({ outcome: 'done', steps: 1 });
  });

  test('is tried for a time, and then the run pauses', async () => {
    const work = project();
    const { report, events } = await work.run(() => failure('transient'), { settings: { retryTime: '1s' } });
    expect([report.outcome, report.cause]).toEqual(['paused', 'transient']);
    expect(waits(events).length).toBeGreaterThan(1);
    expect((await work.resume([failure('transient'), 'Done.'])).report.outcome).toBe('done');
  });

  test('that asks for five hours is not waited for', async () => {
    const { report } = await project().run([failure('transient', { retryAfterMs: 5 * 3_600_000 })]);
    expect(report).toMatchObject({ outcome: 'paused', reason: expect.stringContaining('5h00m') });
  });

  test.each([failure('transient', { retryAfterMs: 1e9 }), failure('out-of-credit'), failure('refused')])(
    'gives way to the fallback model: $failure.kind',
    async (reply) => {
      const { url } = await endpoint([says('The fallback did it.')]);
      const { report } = await project().run([bash('true'), reply], {
        settings: { fallbackModel: 'vllm/spare', fallbackBaseUrl: url },
      });
      expect(report).toMatchObject({ outcome: 'done', model: 'vllm/spare', answer: 'The fallback did it.' });
    },
  );

  test('with a fallback that has no key is refused before it starts', async () => {
    await expect(project().run([], { settings: { fallbackModel: 'openai/gpt-5' } })).rejects.toThrow('OPENAI_API_KEY');
  });

  test.each([
    ['out-of-credit', 'paused'],
    ['wrong-request', 'failed'],
    ['refused', 'failed'],
  ])('%s is not retried: the run has %s', async (kind, outcome) => {
    const { report, requests } = await project().run(() => failure(kind));
    expect([report.outcome, report.cause, requests.length]).toEqual([outcome, kind, 1]);
  });

  test.each(['', '<think>Let me see</think>'])('that only ever says %j is never done', async (text) => {
    expect((await project().run(() => text)).report).toMatchObject({
      outcome: 'paused',
      cause: 'broken-reply',
      steps: 0,
    });
  });
});

describe('the first message', () => {
  test('has the environment, the instructions from the repository down, and then the task', async () => {
    const work = project({
      'AGENTS.md': '\ufeffUse tabs.\r\nAlways.\r\n',
      'CLAUDE.md': 'Shadowed.',
      'app/claude.md': 'Use tea.',
      'app/src/a.js': '',
    });
    work.sh(
      'git init -q -b trunk && git add AGENTS.md && git -c user.name=n -c user.email=n@example.com commit -qm "First one"',
    );
    const { requests } = await work.run(['Done.'], { folder: work.path('app') });
    expect(requests[0].messages).toHaveLength(1);
    expect(news(requests[0])).toMatch(
      /Git at the start: trunk, at \w+ First one; 2 files uncommitted.*Top level: claude.md, src\/\nInstalled: node.*\nUse tabs.\nAlways.\n.*Use tea.*Do the job.$/s,
    );
    expect(news(requests[0])).not.toContain('Shadowed');
  });

  test('stays under 2,000 tokens with the tools, however crowded the folder', async () => {
    const work = project(
      Object.fromEntries(Array.from({ length: 500 }, (_, index) => [`${index}-${'name'.repeat(30)}`, ''])),
    );
    work.sh('git init -q');
    expect(estimatePrompt((await work.run(['Done.'])).requests[0])).toBeLessThan(2000);
  });
});

test("a folder's instructions arrive once, when it is first touched", async () => {
  const work = project({ 'a/AGENTS.md': 'Rule A.', 'a/deep/x': '', 'b/AGENTS.md': 'Rule B.', 'b/y': '' });
  const look = call('read', { path: 'a/deep/x' });
  const { requests } = await work.run([look, look, bash('cat b/y'), 'Done.']);
  expect(requests.map((request) => /Rule \w/.exec(news(request))?.[0])).toEqual([
    undefined,
    'Rule A',
    undefined,
    'Rule B',
  ]);
});

test('the report names the files that really differ', async () => {
  const work = project({ '.gitignore': '*.log\n', changed: '1', removed: '1', restored: '1', untouched: '1' });
  const script = [
    bash('echo 2 | tee changed restored added x.log; rm removed'),
    bash('true'),
    bash('printf 1 > restored; touch untouched'),
    'Done.',
  ];
  const { changes } = (await work.run(script)).report.findings;
  expect(Object.fromEntries(changes.map(({ path, change }) => [path, change]))).toEqual({
    added: 'added',
    changed: 'modified',
    removed: 'deleted',
  });
});
