import { expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { project } from '../support/project.ts';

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
