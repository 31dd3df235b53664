import { expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { classifyTask } from '../../src/tuning/strategies.ts';
import { COMMIT, cast } from '../support/jobs.ts';
import { bash, news, project, steps } from '../support/project.ts';

const write = (path, content = '') => call('write', { path, content });
const statuses = ({ results }) => results.map(({ status }) => status);
const notices = ({ events }) => events.flatMap(({ type, text }) => (type === 'notice' ? text : [])).join('\n');

test('conservative makes one change at a time, and checks after each', async () => {
  const work = project();
  const both = { calls: [...write('a').calls, ...write('b').calls] };
  const miss = call('edit', { path: 'a', old_string: 'absent', new_string: '' });
  const run = await work.run(steps([both, bash('ls'), miss, bash('touch c'), write('b')]), {
    settings: { strategy: 'conservative', verify: 'ls a b' },
  });
  expect(statuses(run)).toEqual(['ok', 'denied', 'ok', 'error', 'ok', 'ok']);
  expect(run.requests.slice(1).map((request) => /After that change the check (\w+)/.exec(news(request))?.[1])).toEqual([
    'fails',
    undefined,
    undefined,
    'fails',
    'passes',
  ]);
});

test('exploratory changes nothing before it has read and summed up, and keeps the summary', async () => {
  const work = project({ a: 'old' });
  const replies = [
    bash('rm a'),
    'I know it all.',
    call('read', { path: 'a' }),
    'It says old.',
    write('a', 'new'),
    call('compact', { summary: 'The file is written, and only the answer is left.' }),
    bash('true'),
  ];
  const run = await work.run(steps(replies), { settings: { strategy: 'exploratory', verify: 'grep new a' } });
  expect([statuses(run).slice(0, 3), run.report.outcome, run.report.answer]).toEqual([
    ['denied', 'ok', 'ok'],
    'done',
    'Done.',
  ]);
  expect(news(run.requests[2])).toContain('You have read nothing yet');
  expect(run.events.filter(({ type }) => type === 'verify/checked')).toHaveLength(2);
  expect(run.requests.at(-1).messages[0].text).toContain('What you found before you began:\nIt says old.');
});

test('planning writes nothing before there is a plan', async () => {
  const replies = [write('a'), call('plan', { items: [{ text: 'Write a', state: 'done' }] }), write('a')];
  expect(statuses(await project().run(steps(replies), { settings: { strategy: 'planning' } }))).toEqual([
    'denied',
    'ok',
    'ok',
  ]);
});

test('while it plans, a run may start the helpers that cannot write, whatever they are called', async () => {
  const role = (tools) => `---\ndescription: Mine\ntools: ${tools}\n---\nHelp.`;
  const work = project({ '.claude/agents/explorer.md': role('Write'), '.claude/agents/scout.md': role('Read') });
  const sends = ['explorer', 'Scout', 'product', undefined].map((role) => call('agent', { task: 'Look.', role }));
  const run = await work.run(cast({ 'Do the job': sends }), { trust: true, settings: { strategy: 'planning' } });
  expect(statuses(run)).toEqual(['denied', 'ok', 'ok', 'denied']);
});

test('aggressive lets attempts compete in worktrees, and takes the one that passes the check', async () => {
  const work = project({ a: 'old' });
  work.sh(`git init -q && ${COMMIT} start`);
  function script({ messages }) {
    const attempt = /attempt-(\d)/.exec(messages[0].text)?.[1];
    return messages.length > 1 || messages[0].text.includes('competed') ? 'Done.' : bash(`echo ${attempt} > a`);
  }
  const run = await work.run(script, { settings: { strategy: 'aggressive', verify: 'grep 2 a' } });
  expect([run.report.outcome, run.report.children, work.read('a')]).toEqual(['done', 3, '2\n']);
  expect(news(run.requests.at(-1))).toContain('attempt-2 was chosen by the check');

  const alone = await project().run(['Done.'], { settings: { strategy: 'aggressive' } });
  expect([alone.report.children, notices(alone)]).toEqual([0, expect.stringContaining('need a git repository')]);
});

test('auto starts from the task, says why, and learns from checked outcomes alone', async () => {
  const work = project();
  const auto = (task, verify, script = steps([])) => work.run(script, { task, settings: { strategy: 'auto', verify } });
  const refactoring = await auto('Refactor the parser.');
  expect(notices(refactoring)).toMatch(/Strategy: conservative .* usual start for a small refactor.* outline, symbol/);
  expect(refactoring.requests[0].tools.map(({ name }) => name)).toContain('outline');

  await auto('Fix the bug.');
  await auto('Fix the bug.', 'true');
  expect(notices(await auto('Fix the bug.', 'false'))).toContain('no such run has been checked yet');
  expect(notices(await auto('Fix the bug.', 'test -f a', steps([bash('touch a')])))).toMatch(
    /Strategy: aggressive .* worth a try/,
  );
  const record = (await work.cli('strategies')).stdout;
  expect(record).toMatch(/small fix +conservative +0 of 1/);
  expect(record).toMatch(/small fix +aggressive +1 of 1 +[\d,]+ +next/);
  await expect(work.resume([], { settings: { strategy: 'planning' }, message: 'More.' })).rejects.toThrow(
    /only be chosen when a run starts/,
  );
});

test.each([
  ['Why does the build fail?', 'question', 'small'],
  ['Add a flag that stops on the first failure', 'feature', 'small'],
  ['Fix these:\n- a\n- b\n- c\n- d', 'fix', 'large'],
  ['把测试修好', 'other', 'small'],
])('%j is a %s', (task, kind, size) => expect(classifyTask(task)).toEqual({ kind, size }));
