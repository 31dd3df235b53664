import { expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { bash, news, project } from '../support/project.ts';

const small = (task, settings = {}) => ({ task, settings: { preset: 'small', ...settings } });

test('the files that the task names are shown without line numbers, and can be replaced at once', async () => {
  const work = project({
    'src/a.txt': 'alpha\nbeta\n',
    'test.sh': 'echo gamma\n',
    'large.txt': 'delta\n'.repeat(1000),
  });
  const script = [call('write', { path: 'src/a.txt', content: 'new\n' }), call('read', { path: 'src/a.txt' }), 'Done.'];
  const { requests } = await work.run(script, small('Given large.txt and `sh test.sh`, replace src/a.txt.'));
  expect(news(requests[0])).toContain('src/a.txt now holds:\nalpha\nbeta\n');
  expect(news(requests[0])).not.toMatch(/gamma|delta/);
  expect([work.read('src/a.txt'), news(requests[2])]).toEqual(['new\n', 'new']);
});

test.each([{ deny: ['read(notes.txt)'] }, { ask: ['read(notes.txt)'] }])(
  'with %j, the file is not shown',
  async (rules) => {
    const work = project({ 'notes.txt': 'private words\n' });
    const { requests, report } = await work.run([bash('touch a'), 'Done.'], small('Leave notes.txt alone.', rules));
    expect(report.outcome).toBe('done');
    expect(JSON.stringify(requests)).not.toContain('private words');
  },
);

test.each([
  ['nothing', [], /No file has changed/],
  ['a call that failed', [bash('false')], /last call failed/],
])('an answer after %s is sent back once', async (_, before, note) => {
  const { requests, report } = await project().run([...before, 'Done.', 'Still done.'], small('Do it.'));
  expect(news(requests.at(-1))).toMatch(note);
  expect([report.outcome, report.answer]).toEqual(['done', 'Still done.']);
});

test('--disable takes more away, and other presets have none of this', async () => {
  const names = ({ requests }) => requests[0].tools.map(({ name }) => name);
  const fewer = await project().run([bash('touch a'), 'Done.'], small('Do it.', { disable: ['files'] }));
  expect(names(fewer)).toEqual(['bash']);
  const full = await project({ 'a.txt': 'alpha' }).run(['Done.'], small('See a.txt.', { preset: 'full' }));
  expect([full.report.steps, names(full).includes('plan'), news(full.requests[0]).includes('alpha')]).toEqual([
    1,
    true,
    false,
  ]);
});

test('a tool with another description, or one that is shown from the start, can be called', async () => {
  const settings = { toolDescriptions: { write: 'Save a file.' }, showTools: ['outline'] };
  const script = [
    call('write', { path: 'a.js', content: 'function one() {}\n' }),
    call('outline', { path: 'a.js' }),
    'Done.',
  ];
  const { requests } = await project().run(script, { settings });
  expect(news(requests[2])).toContain('one');
});
