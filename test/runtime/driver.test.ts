// A driver that is written outside Longrein, as one for another agent would be.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createAppContext } from '../../src/app.ts';
import { defineDriver } from '../../src/core/driver.ts';
import { startRun } from '../../src/runtime/launch.ts';
import { scriptedModel } from '../../src/testing.ts';
import { project } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';

/** Each step hands the new messages to a program, here a script, which changes the files by itself. */
const outsideAgent = defineDriver({
  name: 'outside-agent',
  features: ['limits', 'permissions', 'undo', 'check', 'messages'],
  messages: 'self',
  async work({ host }, steps) {
    const messages = await steps.begin();
    const { streams } = await host.run('sh agent.sh', { input: messages.join('\n'), timeoutMs: 60_000 });
    return { kind: 'done', answer: streams.stdout, reason: 'The agent finished.' };
  },
});

const AGENT = `touch ../escaped 2>/dev/null
if grep -q '41 is wrong'; then echo 42 > answer; else echo 41 > answer; fi
echo "I wrote $(cat answer)."`;
const CHECK = `test "$(cat answer)" = 42 || { echo "$(cat answer) is wrong"; exit 1; }`;

async function runOutsideAgent(work, given) {
  const plain = createAppContext(work);
  const app = { ...plain, builtins: { ...plain.builtins, drivers: [...plain.builtins.drivers, outsideAgent] } };
  const settings = Object.entries(given).map(([name, value]) => ({ name, value, source: 'test' }));
  const run = await startRun('Write the answer.', { app, settings, model: scriptedModel([]) }, outsideAgent);
  return run.finished;
}

test.skipIf(noSandbox)('gets the sandbox, a failed check sent back, and a rollback to its first step', async () => {
  const work = project({ 'agent.sh': AGENT, answer: '0\n' }, 'auto');
  const state = await runOutsideAgent(work, { verify: CHECK });
  expect(state).toMatchObject({ steps: 2, answer: 'I wrote 42.\n', ending: { outcome: 'done' } });
  expect(existsSync(work.path('../escaped'))).toBe(false);

  expect(await work.cli('rollback', 'last', '--to', '1')).toMatchObject({ code: 0 });
  expect(work.read('answer')).toBe('41\n');
  expect(await work.cli('rollback', 'last', '--to', '0')).toMatchObject({ code: 0 });
  expect(work.read('answer')).toBe('0\n');
});

test('is held to the limit on steps', async () => {
  const work = project({ 'agent.sh': AGENT, answer: '0\n' });
  const state = await runOutsideAgent(work, { verify: CHECK, maxSteps: 1 });
  expect(state).toMatchObject({ steps: 1, ending: { outcome: 'paused', cause: 'max-steps' } });
});
