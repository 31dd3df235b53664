import { expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { nodes } from '../../support/graphs.ts';
import { cast, job } from '../../support/jobs.ts';
import { bash, project } from '../../support/project.ts';
import { serve, withLoopback } from '../../support/server.ts';

const FILES = { '.gitignore': 'build\n', 'AGENTS.md': 'Be brief.\n', 'src/a.txt': 'one\n', 'build/b.txt': 'two\n' };

/** Returns a function that runs the graph and says whether the model was asked. */
function graphOf(work, replies, fields = {}) {
  work.write('job.yaml', nodes({ id: 'a', action: 'Study', ...fields }));
  return async (settings = {}) => {
    const { report, requests } = await job('graph', work, cast({ Study: replies }), settings);
    expect(report.outcome).toBe('done');
    return requests.length > 0;
  };
}

test.each([
  ['a file that it read', [call('read', { path: 'src/a.txt' })], 'echo new > src/a.txt'],
  ['an ignored file that it read', [call('read', { path: 'build/b.txt' })], 'echo new > build/b.txt'],
  ['a file that it did not find', [call('read', { path: 'src/c.txt' })], 'echo new > src/c.txt'],
  ['what it searched', [call('grep', { pattern: 'one' })], 'echo one > src/c.txt'],
  ['what it listed', [call('find', { pattern: '*.txt' })], 'touch src/c.txt'],
  ['a file that it made', [call('write', { path: 'DOCS.md', content: 'Docs' })], 'rm DOCS.md'],
  ['a file that it wrote', [call('write', { path: 'src/d.md', content: 'Docs' })], 'echo x > src/d.md'],
  ['its instructions', [], 'echo Be long. > AGENTS.md'],
  ['the top level', [], 'touch Makefile'],
  ['a prefetched file', [], 'seq 999 >> src/a.txt', { prefetch: ['src/a.txt'] }],
  ['what its check sees', [], 'rm src/a.txt', { verify: 'test -f src/a.txt || ! touch src/a.txt' }],
])('an action is reused until %s changes', async (_, replies, change, fields = {}) => {
  const work = project(FILES);
  const isAsked = graphOf(work, replies, fields);
  await isAsked();
  work.write('src/unrelated.md', 'Other.');
  expect(await isAsked()).toBe(false);
  work.sh(change);
  expect(await isAsked()).toBe(true);
});

test('an action is reused until a page that it fetched changes, or --fresh is given', async () => {
  let page = 'Old.';
  const { url } = await serve((_, response) => response.end(page));
  const isAsked = graphOf(withLoopback(project()), [call('fetch', { url })]);
  expect([await isAsked(), await isAsked(), await isAsked({ fresh: true })]).toEqual([true, false, true]);
  page = 'New.';
  expect(await isAsked()).toBe(true);
});

test('an action that ran a command is never reused', async () => {
  const isAsked = graphOf(project(), [bash('cat ../outside')]);
  expect([await isAsked(), await isAsked()]).toEqual([true, true]);
});

test('a command runs again after the action before it has, although the answer is the same', async () => {
  const check = { id: 'check', input: 'a', run: 'cat result' };
  const work = project({ 'job.yaml': nodes({ id: 'a', action: 'Study' }, check) });
  await job('graph', work, cast({ Study: [bash('echo PASSED > result')] }));
  const { report } = await work.resume(cast({ Study: [bash('echo FAILED > result')] }), { message: 'Again.' });
  expect(report.answer).toBe('FAILED');
});

test('a command always runs, and the action after it only for an input that is new', async () => {
  const each = { id: 'each', input: 'list', foreach: true, action: 'Study' };
  const work = project({ 'job.yaml': nodes({ id: 'list', run: 'cat data/list' }, each), 'data/list': 'a\nb\n' });
  const again = () => job('graph', work, cast({}));
  expect((await again()).requests).toHaveLength(2);
  work.write('data/list', 'a\nb\nc\n');
  expect((await again()).requests).toHaveLength(1);
  work.sh('rm data/list');
  expect((await again()).report.cause).toBe('node-failed');
});
