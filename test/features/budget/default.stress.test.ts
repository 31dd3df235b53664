// The default budget of a project, which takes many whole runs to use up.
import { expect, test } from 'vitest';
import { createAppContext } from '../../../src/app.ts';
import { call, scriptedModel } from '../../../src/testing.ts';
import { cast, launch, taskOf } from '../../support/jobs.ts';
import { bash, project, times } from '../../support/project.ts';

/** Each request costs $10. */
function dear(script) {
  const model = scriptedModel(script);
  return { ...model, ask: async (request) => ({ ...(await model.ask(request)), cost: 10 }) };
}
const busy = (steps) => times(steps, (number) => bash(`echo ${number}`));

function build(steps, settings = {}) {
  const features = Object.keys(steps).map((id) => ({ id, description: `Make ${id}`, check: `test -f ${id}` }));
  const work = project({ 'feature_list.json': JSON.stringify(features) });
  const parts = Object.entries(steps).map(([id, replies]) => [`this one feature, ${id}:`, replies]);
  const script = cast(Object.fromEntries(parts));
  return launch('project', createAppContext(work), dear(script), settings);
}

test('a project has $50 for each feature, unless --max-cost sets one limit for all', async () => {
  const steps = { a: [...busy(2), bash('touch a')], b: [...busy(2), bash('touch b')] };
  expect(await build(steps)).toMatchObject({ outcome: 'done', cost: 80 });
  expect(await build(steps, { maxCost: 60 })).toMatchObject({ cause: 'max-cost', cost: 60 });
});

test("a feature's attempts and helpers share its $50", async () => {
  const givesUp = [...busy(2), call('blocked', { reason: 'Too hard.' })];
  expect(await build({ 'a-1': [bash('touch a-1')], a: givesUp })).toMatchObject({
    cost: 70,
    reason: expect.stringMatching(/\$50.00 for the feature a is reached.*\$70.00/),
  });

  const work = project({ 'feature_list.json': JSON.stringify([{ id: 'a', description: 'Make a', check: 'false' }]) });
  const [helper, builder] = [cast({ '': busy(9) }), cast({ '': [call('agent', { task: 'Count' })] })];
  const model = dear((request) => (taskOf(request).includes('this one feature') ? builder : helper)(request));
  expect(await launch('project', createAppContext(work), model)).toMatchObject({
    cause: 'max-cost',
    cost: 50,
    children: 2,
  });
});
