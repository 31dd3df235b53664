import { expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { graph, nodes } from '../../support/graphs.ts';
import { cast, job, REFUSAL, taskOf } from '../../support/jobs.ts';
import { news } from '../../support/project.ts';
import { serve, withLoopback } from '../../support/server.ts';

const STUDY = { id: 'a', action: 'Study' };
const constrained = (constraints, ...all) => graph(`constraints: [${constraints}]\n${nodes(...all)}`);

test('require_sources sends an answer with no source back, and takes one that a command passes on', async () => {
  const { url } = await serve((_, response) => response.end('So.'));
  const work = withLoopback(constrained('require_sources', STUDY, { id: 'save', input: 'a', run: 'cat > report.md' }));
  const script = cast({ Study: ['It is so.', call('fetch', { url }), `It is so, says ${url}`] });
  const { report, requests } = await job('graph', work, script);
  expect([news(requests[1]), report.outcome]).toEqual([expect.stringContaining('cites none'), 'done']);
});

test.each([
  ['one action', [STUDY], 'node-failed'],
  ['two actions', [STUDY, { ...STUDY, id: 'b' }], 'constraint'],
  ['a command', [{ id: 'a', run: 'echo http://127.0.0.1/never-opened' }], 'constraint'],
])('require_sources fails %s with no source', async (_, all, cause) => {
  const { report } = await job('graph', constrained('require_sources', ...all), cast({}));
  expect(report).toMatchObject({ outcome: 'failed', cause });
});

test.each([
  '[{"met": true}, {"met": false, "why": "English."}]',
  '[{"met": true}, {"met": "No", "why": "English."}]',
  '{"met": false, "why": "English."}',
])('the verdict %s fails the graph, and resuming gives the last action its reason', async (verdict) => {
  const work = constrained('Be brief, In French', STUDY);
  const { report } = await job(
    'graph',
    work,
    cast({}, () => verdict),
  );
  expect(report).toMatchObject({ outcome: 'failed', cause: 'constraint', reason: expect.stringContaining('English.') });
  const again = await work.resume(cast({}, () => '[{"met": true}, {"met": true}]'));
  expect([taskOf(again.requests[0]), again.report.outcome]).toEqual([expect.stringContaining('(English.)'), 'done']);
});

test('a graph pauses if its reviewer cannot be reached', async () => {
  const work = constrained('In French', STUDY);
  expect(
    (
      await job(
        'graph',
        work,
        cast({}, () => REFUSAL),
      )
    ).report.outcome,
  ).toBe('paused');
  expect((await work.resume(cast({}, () => '[{"met": true}]'))).report).toMatchObject({ outcome: 'done', steps: 1 });
});
