import { expect, test } from 'vitest';
import { call, scriptedModel } from '../../../src/testing.ts';
import { endpoint, says } from '../../support/endpoint.ts';
import { nodes } from '../../support/graphs.ts';
import { cast } from '../../support/jobs.ts';
import { bash, project, times } from '../../support/project.ts';

/** Each request costs $10. */
function dear(script) {
  const model = scriptedModel(script);
  return { ...model, ask: async (request) => ({ ...(await model.ask(request)), cost: 10 }) };
}
const busy = (steps) => times(steps, (number) => bash(`echo ${number}`));

test('a run pauses at $50 with what its helper has spent, and --max-cost lifts that', async () => {
  const work = project();
  const model = dear(cast({ Count: busy(6), 'Do the job': [call('agent', { task: 'Count' })] }));
  const { report, events } = await work.run([], { model });
  expect(events.map(({ text }) => text)).toContain('Limits: 8h of running time, $50.00.');
  expect(report).toMatchObject({ outcome: 'paused', cause: 'max-cost', cost: 50, children: 1 });
  expect((await work.resume([], { model })).report).toMatchObject({ cause: 'max-cost', cost: 50 });
  expect((await work.resume([], { model, settings: { maxCost: 200 } })).report.outcome).toBe('done');
});

test("a graph's file raises no default limit", async () => {
  const work = project({
    'job.yaml': `constraints: [max_cost: 900, max_duration: 20d]\n${nodes({ id: 'a', run: 'true' })}`,
  });
  const { stderr } = await work.cli('graph', 'job.yaml', ...(await endpoint([])).flags, '--prices', '{input: 1}');
  expect(stderr).toContain('Limits: 8h of running time, $50.00.');
});

test('a run says so if the prices of its model are not known', async () => {
  const { flags } = await endpoint([says('Done.'), says('Done.')]);
  const unknown = await project().cli('run', 'Go.', ...flags);
  expect(unknown).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/prices of \S+ are not known.*limit on cost does not hold/),
  });
  expect((await project().cli('run', 'Go.', ...flags, '--prices', '{input: 1}')).stderr).not.toContain('not known');
});

test("the user's own --max-time holds when it happens to equal the default", async () => {
  const work = project({ 'job.yaml': `constraints: [max_duration: 20h]\n${nodes({ id: 'a', run: 'true' })}` });
  const { stderr } = await work.cli('graph', 'job.yaml', ...(await endpoint([])).flags, '--max-time', '8h');
  expect(stderr).toContain('Limits: 8h of running time');
});
