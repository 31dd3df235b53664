import { describe, expect, test } from 'vitest';
import { bash, news, project } from '../../support/project.ts';
import { limit, TIMED } from '../../support/time-limits.ts';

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
    const script = () => (work.isRunning('pid') ? 'It lives.' : 'It is gone.');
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

  test('that hangs has failed', TIMED, async () => {
    const script = ['Done.', bash('touch answer'), 'Done.'];
    const { requests } = await project().run(script, {
      settings: { verify: 'test -f answer || sleep 100', verifyTimeout: `${limit(1)}s` },
    });
    expect(news(requests[1])).toContain(`timed out after ${limit(1)}`);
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
