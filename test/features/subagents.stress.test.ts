// Subagents whose work is judged by a check. Each case needs several worktrees and runs of the check.
import { expect, test } from 'vitest';
import { cast, taskOf } from '../support/jobs.ts';
import { bash, whole } from '../support/project.ts';
import { agent, LEAD, repository } from '../support/subagents.ts';

test('competing answers are settled by the check, and otherwise by a reviewer', async () => {
  const writes = (request) => bash(`echo ${/You are (\S+),/.exec(taskOf(request))[1]} > shared`);
  const script = cast({ [LEAD]: [agent('Try', { attempts: 3 })], Try: [writes] }, (request) =>
    whole(request).includes('+helper-3') ? '{"best": 3}' : '?',
  );
  const [checked, reviewed] = [repository(), repository()];
  expect((await checked.run(script, { settings: { verify: 'grep -q helper-2 shared' } })).results[0].text).toContain(
    'helper-2 was chosen by the check',
  );
  expect((await reviewed.run(script)).results[0].text).toContain('helper-3 was chosen by a reviewer');
  expect([checked.read('shared'), reviewed.read('shared')]).toEqual(['helper-2\n', 'helper-3\n']);
});

test('a competitor that rewrites the check does not win by it', async () => {
  const work = repository({ 'check.sh': 'test -f made' });
  const acts = (request) => bash(taskOf(request).includes('helper-1') ? 'echo true > check.sh' : 'touch made');
  const { results } = await work.run(cast({ [LEAD]: [agent('Try', { attempts: 2 })], Try: [acts] }), {
    settings: { verify: 'sh check.sh' },
  });
  expect(results[0].text).toContain('helper-2 was chosen by the check');
});

test('a helper is not merged if it breaks a test, although the check failed already', async () => {
  const tests =
    "for (const name of ['kept', 'wanted']) require('node:test')(name, () => void require('fs').statSync(name));";
  const work = repository({ 'a.test.js': tests, kept: '' });
  const { results } = await work.run(cast({ [LEAD]: [agent('Tidy'), bash('touch wanted')], Tidy: [bash('rm kept')] }), {
    settings: { verify: 'node --test' },
  });
  expect(results[0].text).toMatch(/Not merged.*Passed without these changes, and fail now:\n- a.test.js > kept/s);
  expect(work.read('kept')).toBe('');
});
