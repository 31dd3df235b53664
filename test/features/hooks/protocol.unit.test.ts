// Points of Claude Code's reference for hooks. Loading them, and their events, are in plugins.test.ts.
import { expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { bash, project, steps } from '../../support/project.ts';

const withHook = (event, hook, matcher = undefined) =>
  project({
    '../.config/longrein/plugins/p/hooks/hooks.json': JSON.stringify({ [event]: [{ matcher, hooks: [hook] }] }),
  });

test.each([0, 1, 2])('a denial in JSON holds with exit %i, and gives the reason', async (code) => {
  const denial = { hookSpecificOutput: { permissionDecision: 'deny', permissionDecisionReason: 'Not so.' } };
  const work = withHook('PreToolUse', { command: `echo '${JSON.stringify(denial)}'; echo noise >&2; exit ${code}` });
  const { results } = await work.run(steps([bash('true')]));
  expect(results).toMatchObject([{ status: 'denied', text: 'The PreToolUse hook of p says: Not so.' }]);
});

test('a command comes with its timeout in milliseconds, and with the mode', async () => {
  const work = withHook('PreToolUse', { command: 'cat > seen' });
  await work.run(steps([bash('true', { timeout: 5, background: false })]), { settings: { permission: 'full' } });
  const { permission_mode, tool_input } = JSON.parse(work.read('seen'));
  expect(permission_mode).toBe('bypassPermissions');
  expect(tool_input).toEqual({ command: 'true', timeout: 5000, run_in_background: false });
});

const write = (path) => call('write', { path, content: 'x' });
const help = call('agent', { task: 'Help' });

test.each([
  ['Edit(src/**)', write('src/a.ts'), 'denied'],
  ['Write(./src/*.ts)', write('src/a.ts'), 'denied'],
  ['Edit(src/**)', write('lib/a.ts'), 'ok'],
  ['WebFetch(domain:127.0.0.1)', call('fetch', { url: 'ftp://127.0.0.1/a' }), 'denied'],
  ['Agent', help, 'denied'],
])('the condition %s is read as a rule (%#)', async (condition, made, status) => {
  const { results } = await withHook('PreToolUse', { command: 'exit 2', if: condition }).run(steps([made]));
  expect(results[0].status).toBe(status);
});

test.each(['Agent', 'Task'])('the matcher %s is for the start of a helper', async (matcher) => {
  const { results } = await withHook('PreToolUse', { command: 'exit 2' }, matcher).run(steps([help]));
  expect(results[0].status).toBe('denied');
});

test("Stop is for the run's own answer, not a helper's", async () => {
  const work = withHook('Stop', { command: 'cat >> seen; echo >> seen' });
  await work.run(steps([help, 'Helped.']));
  expect(work.read('seen').match(/"last_assistant_message":"[^"]*"/g)).toEqual(['"last_assistant_message":"Done."']);
});
