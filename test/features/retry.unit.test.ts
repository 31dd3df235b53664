import { describe, expect, test } from 'vitest';
import { endpoint, says } from '../support/endpoint.ts';
import { bash, project } from '../support/project.ts';
import { limit, TIMED } from '../support/time-limits.ts';

describe('a failing model', () => {
  const failure = (kind, more = {}) => ({ failure: { kind, message: 'It went wrong.', ...more } });
  const waits = (events) => events.filter(({ type }) => type === 'retry/waiting').map(({ data }) => data.ms);

  test('is asked the same again, no sooner than it says', async () => {
    const { report, requests, events } = await project().run([failure('transient', { retryAfterMs: 600 }), 'Done.']);
    expect(requests[1].messages).toEqual(requests[0].messages);
    expect(waits(events)[0]).toBeGreaterThanOrEqual(600);
    expect(report).toMatchObject({ outcome: 'done', steps: 1 });
  });

  test('is tried for a time, and then the run pauses', TIMED, async () => {
    const work = project();
    const { report, events } = await work.run(() => failure('transient'), { settings: { retryTime: `${limit(1)}s` } });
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
