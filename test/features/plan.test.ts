import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { news, project, steps, whole } from '../support/project.ts';

describe('plan', () => {
  const plan = (input) => call('plan', input);
  const two = plan({
    items: [{ text: 'Parse', criteria: 'tests pass' }, { text: 'Print' }],
    decisions: ['No new dependency.'],
  });

  test('is changed piece by piece, in any spelling, and shown in the report and in two files', async () => {
    const work = project();
    const both = {
      calls: [
        ...plan({ items: ['Ship'] }).calls,
        ...plan({ items: [{ content: 'Rest', status: 'cancelled', why: 'No time.' }] }).calls,
      ],
    };
    const finish = plan({
      items: [
        { id: '1', state: 'completed' },
        { text: 'Print', state: 'done' },
        { id: 3, state: 'dropped', reason: 'Not asked for.' },
      ],
    });
    const { report, results } = await work.run(steps([two, both, plan({ items: [{ id: 9, state: 'done' }] }), finish]));
    expect(results[3].text).toContain('there is no item 9');
    const file = (name) => readFileSync(`${work.home}/runs/${report.id}/${name}`, 'utf8');
    expect(file('plan.md')).toContain(
      '1. [done] Parse (done when: tests pass)\n2. [done] Print\n3. [dropped] Ship (because: Not asked for.)\n4. [dropped] Rest (because: No time.)\n## Decisions\n1. No new dependency.',
    );
    expect(file('progress.md')).toContain('- Step 4, done: Parse');
    expect((await work.cli('show', 'last')).stdout).toMatch(/Plan +2 of 4 done\n +1. \[done\] Parse/);
  });

  test('sends an early "done" back three times without running the check, and then fails', async () => {
    const work = project({}, 'full');
    const { report, requests } = await work.run(steps([two]), { settings: { verify: 'echo >> ../checks' } });
    expect(news(requests[2])).toMatch(/2 open items.*Parse.*Print/s);
    expect([report.cause, report.steps, work.read('../checks')]).toEqual(['open-plan', 5, '\n']);
    expect(report).toMatchObject({ outcome: 'failed', reason: expect.stringMatching(/2 open items.*Parse, Print/) });
  });

  test('lets a resumed run drop an item only with a reason, which the report shows', async () => {
    const work = project();
    await work.run(steps([plan({ items: [`Port ${'every single part '.repeat(12)}`] })]));
    const drop = (reason) => plan({ items: [{ id: 1, state: 'dropped', reason }] });
    const { report, results } = await work.resume(steps([drop(' '), drop('Upstream has ported it.')]));
    expect([results[0].text, report.outcome]).toEqual([expect.stringContaining('give its reason'), 'done']);
    expect((await work.cli('show', 'last')).stdout).toMatch(/\[dropped\] Port .*because: Upstream has ported it/);
  });

  test('has a budget', async () => {
    const { results } = await project().run(steps([plan({ decisions: ['word '.repeat(2000)] })]), { window: 10_000 });
    expect(results[0].text).toContain('would pass its 1,500 tokens');
  });

  test('--plan-first explores, plans, and then works from a clean context', async () => {
    const work = project({ 'a.txt': 'explored text' });
    const write = call('write', { path: 'b.txt', content: 'b' });
    const script = steps(
      [call('read', { path: 'a.txt' }), write, 'I would do it so.', two, write],
      () => `## Findings\nThe file says little. ${'So it goes. '.repeat(10)}`,
    );
    const { requests, results } = await work.run(script, { settings: { planFirst: true } });
    expect(results.map(({ status }) => status)).toEqual(['ok', 'denied', 'ok', 'ok']);
    expect(news(requests[3])).toContain('no plan yet');
    expect(whole(requests[5])).toMatch(/Parse \(done when.*Do the job.*The file says little.*Now carry it out/s);
    expect(whole(requests[5])).not.toMatch(/explored text|change nothing yet/);
  });
});
