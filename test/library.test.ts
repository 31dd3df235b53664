import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { defineEvent, defineFeature, deny, pause, start, stop, UsageError } from '../src/index.ts';
import { scriptedModel } from '../src/testing.ts';
import { bash, news, project, until } from './support/project.ts';

test.each(readdirSync('examples').filter((name) => name.endsWith('.mjs')))('the example %s runs', (name) => {
  const { folder, env } = project();
  expect(execFileSync(process.execPath, [resolve('examples', name)], { cwd: folder, env, encoding: 'utf8' })).toMatch(
    /^done/m,
  );
});

describe('a feature', () => {
  const counted = defineEvent('counter/counted', z.object({ by: z.number() }));
  const counter = defineFeature({
    name: 'counter',
    prompt: 'You are counted.',
    settings: { countBy: z.number().default(1) },
    events: [counted],
    initial: 0,
    reduce: (own, event) => (counted.is(event) ? own + event.data.by : own),
    afterTool: ({ settings }) => ({ events: [counted({ by: settings.countBy })] }),
    report: (own) => ({ label: 'Count', text: `${own}`, value: own }),
  });

  test('has its prompt, settings, state and report, and keeps them through a session without it', async () => {
    const work = project();
    const { requests } = await work.run([bash('true'), 'Done.'], { features: [counter], settings: { countBy: 10 } });
    expect(requests[0].system).toContain('You are counted.');
    const without = await work.resume([bash('true'), 'Done.'], { message: 'Again.' });
    expect(without.requests[0].system).toBe(requests[0].system);
    expect(without.events.some(({ text }) => /goes on without.*counter/.test(text))).toBe(true);
    expect(
      (await work.resume([bash('true'), 'Done.'], { message: 'Again.', features: [counter] })).report.findings.counter,
    ).toBe(20);
  });

  test.each([
    [[undefined, deny('No.')], 'done'],
    [[deny('No.'), pause('wait', 'Wait.')], 'paused'],
    [[pause('wait', 'Wait.'), stop('halt', 'Halt.'), deny('No.')], 'failed'],
  ])('stop beats pause beats deny beats going on: %j', async (verdicts, outcome) => {
    const work = project();
    const features = verdicts.map((verdict, index) =>
      defineFeature({ name: `f${index}`, beforeTool: () => ({ verdict }) }),
    );
    expect((await work.run([bash('touch made'), 'Done.'], { features })).report.outcome).toBe(outcome);
    expect(work.read('made')).toBeUndefined();
  });

  test('acts through its host, on the record and subject to the others', async () => {
    const reviewer = defineFeature({
      name: 'reviewer',
      async beforeEnd({ host }) {
        const { output } = await host.run('echo diff', { timeoutMs: 5000 });
        const { parts } = await host.ask('review', {
          system: 'Review.',
          tools: [],
          messages: [{ role: 'user', text: output }],
        });
        return { verdict: parts[0].text === 'Fine.' ? undefined : deny(parts[0].text) };
      },
    });
    const { report, requests, events } = await project().run(['Done.', 'Not yet.', 'Done now.', 'Fine.'], {
      features: [reviewer],
    });
    expect(requests.map(({ purpose }) => purpose)).toEqual(['step', 'review', 'step', 'review']);
    expect(news(requests[2])).toBe('<reviewer>\nNot yet.\n</reviewer>');
    expect([report.steps, events.filter(({ by }) => by === 'reviewer').length]).toEqual([2, 2]);

    const veto = defineFeature({
      name: 'veto',
      beforeAct: (_, { kind }) => ({ verdict: kind === 'ask' ? pause('veto', 'No.') : undefined }),
    });
    expect((await project().run(['Done.'], { features: [reviewer, veto] })).report.cause).toBe('veto');
  });

  test('that throws fails the run under its name', async () => {
    const faulty = defineFeature({ name: 'faulty', beforeModel: () => Promise.reject(new Error('Oops.')) });
    expect((await project().run([], { features: [faulty] })).report).toMatchObject({
      outcome: 'failed',
      reason: 'The feature "faulty" failed in beforeModel: Oops.',
    });
  });

  test.each(['verify', 'user', 'has space'])('cannot be named %s', async (name) => {
    await expect(project().run([], { features: [defineFeature({ name })] })).rejects.toThrow(UsageError);
  });
});

test('a message that arrives as the model finishes is not left behind, and comes once', async () => {
  const { folder, env } = project();
  const model = scriptedModel(async ({ messages }) => {
    if (messages.length === 1) await (await starting).steer('One more thing.');
    return 'Done.';
  });
  const starting = start({ task: 'Do it.', folder, env, model });
  expect((await (await starting).report).steps).toBe(2);
  expect(news(model.requests[1])).toBe('One more thing.');
});

test('after a cancel, a message is read before the rest of the reply is run', async () => {
  const work = project();
  const model = scriptedModel([{ calls: [...bash('touch begun; sleep 100').calls, ...bash('touch rash').calls] }]);
  const run = await start({ task: 'Do it.', folder: work.folder, env: work.env, model });
  await until(() => work.read('begun') === '');
  expect(await run.cancel()).toMatchObject({ outcome: 'interrupted', cause: 'cancelled' });
  const { results } = await work.resume(['Done.'], { message: 'Do not.' });
  expect([results.map(({ status }) => status), work.read('rash')]).toEqual([['interrupted', 'denied'], undefined]);
});
