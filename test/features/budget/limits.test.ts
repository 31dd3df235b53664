import { describe, expect, test } from 'vitest';
import { endpoint, says } from '../../support/endpoint.ts';
import { bash, project } from '../../support/project.ts';
import { limit, TIMED } from '../../support/time-limits.ts';

describe('limits', () => {
  test('on steps are totals over all sessions', async () => {
    const work = project();
    await work.run(() => bash('echo x >> log'), { settings: { maxSteps: 2 } });
    expect((await work.resume(() => bash('echo x >> log'))).requests).toEqual([]);
    const { report } = await work.resume(() => bash('echo x >> log'), { settings: { maxSteps: 3 } });
    expect([report.outcome, report.cause, work.read('log')]).toEqual(['paused', 'max-steps', 'x\nx\nx\n']);
  });

  test('on time pause in the middle of a command, and end it', TIMED, async () => {
    const work = project();
    const { report } = await work.run([bash('echo $$ > pid; echo begun; sleep 100')], {
      settings: { maxTime: `${limit(1.5)}s` },
    });
    expect([report.outcome, report.cause, work.isRunning('pid')]).toEqual(['paused', 'max-time', false]);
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
