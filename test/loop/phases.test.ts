// The order in which features judge a call and an answer, and what reaches the model and the user from that.
import { expect, test } from 'vitest';
import * as z from 'zod';
import { defineFeature, defineTool, deny, start } from '../../src/index.ts';
import { call, scriptedModel } from '../../src/testing.ts';
import { bash, news, project } from '../support/project.ts';

const refusesFirstAnswer = (name) =>
  defineFeature({ name, beforeEnd: ({ run }) => (run.steps === 1 ? { verdict: deny(`${name} says no.`) } : {}) });

const toolThat = (more) =>
  defineTool({ name: 'act', description: 'Acts.', input: z.object({}), readOnly: false, timeout: 60, ...more });

test('every denial of an answer reaches the model', async () => {
  const features = [refusesFirstAnswer('lint'), refusesFirstAnswer('docs')];
  const { requests } = await project().run(['Done.', 'Now done.'], { features });
  expect(news(requests[1])).toMatch(/lint says no\..*docs says no\./s);
});

test('the check is not run on an answer that a feature has refused', async () => {
  const { events } = await project().run(['Done.', bash('touch made'), 'Now done.'], {
    features: [refusesFirstAnswer('lint')],
    settings: { verify: 'test -e made' },
  });
  const types = events.filter(({ type, by }) => type === 'model.replied' || by === 'verify').map(({ type }) => type);
  const [first] = types.join(' ').split('model.replied').slice(1);
  expect(types).toContain('command.started');
  expect(first.trim()).toBe('');
});

test('the user is not asked to approve a call that a later feature denies', async () => {
  const noPush = defineFeature({
    name: 'no-push',
    beforeTool: () => ({ verdict: deny('Leave pushing to the user.') }),
  });
  const { report, results, events } = await project({}, 'ask').run([bash('git push'), 'Done.'], { features: [noPush] });
  expect(results).toMatchObject([{ status: 'denied', text: 'Leave pushing to the user.' }]);
  expect(events.map(({ type }) => type)).not.toContain('permissions/asked');
  expect(report.outcome).toBe('done');
});

test('a tool does not start if the run has been cancelled since its call was admitted', async () => {
  const { folder, env } = project();
  let hasRun = false;
  const tool = toolThat({
    run() {
      hasRun = true;
      return 'Ran.';
    },
  });
  const cancels = defineFeature({
    name: 'cancels',
    aroundTool(_context, _call, runTool) {
      void starting.then((run) => run.cancel());
      return starting.then(runTool);
    },
  });
  const model = scriptedModel([call('act', {}), 'Done.']);
  const starting = start({ task: 'Act.', folder, env, model, tools: [tool], features: [cancels] });
  expect(await (await starting).report).toMatchObject({ outcome: 'interrupted', cause: 'cancelled' });
  expect(hasRun).toBe(false);
});

test.each([Infinity, 1e9])('a tool with a timeout of %s seconds is waited for', async (timeout) => {
  const tool = toolThat({ timeout, run: (_, { host, signal }) => host.wait(30, signal).then(() => 'Waited.') });
  const { results } = await project().run([call('act', {}), 'Done.'], { tools: [tool] });
  expect(results).toMatchObject([{ status: 'ok', text: 'Waited.' }]);
});

test("show has the findings of a program's own feature, also after a resume without it", async () => {
  const work = project();
  const counter = defineFeature({
    name: 'counter',
    initial: 0,
    reduce: (own, event) => own + Number(event.type === 'model.replied'),
    report: (own) => ({ label: 'Replies', text: `${own} counted`, value: own }),
  });
  await work.run([bash('true'), 'Done.'], { features: [counter] });
  expect((await work.cli('show', 'last')).stdout).toMatch(/Replies +2 counted/);
  await work.resume(['Done again.'], { message: 'Once more.' });
  expect(JSON.parse((await work.cli('show', 'last', '--json')).stdout).findings.counter).toBe(2);
});
