import { expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { repository } from '../../support/checked-work.ts';

const FILES = { 'data/a': 'old', 'data/b': 'old', answer: '' };
const settings = { protect: ['data'] };

test.each([
  ['a change', 'printf new > data/a'],
  ['a deletion', 'rm data/a'],
  ['a link to other files in place of the folder', 'mkdir other; printf new > other/a; rm -r data; ln -s other data'],
  ['a background job that changes it again and again', '(while sleep 0.01; do printf new > data/a; done) & sleep 0.1'],
])('--protect undoes %s, and the model then gets a turn', async (_, change) => {
  const work = repository(FILES, 'test -s answer && grep -q old data/a');
  const replies = [`echo 42 > answer; ${change}`, { says: 'I changed the data.' }, { says: 'The data is as it was.' }];
  const { report, told } = await work.job(replies, { settings });
  expect([report.answer, work.read('data/a'), work.read('answer')]).toEqual(['The data is as it was.', 'old', '42\n']);
  expect(told[2]).toMatch(/Your changes to .*data\/a.* were undone/);
  expect(report.findings.protect).toContainEqual(
    expect.objectContaining({ step: 2, path: 'data/a', outcome: 'restored' }),
  );
});

test('--protect holds with no check, warns at the first write, and yields to --unprotect', async () => {
  const work = repository(FILES, undefined);
  const writes = [call('write', { path: 'data/new', content: 'new' }), 'printf new > data/b'];
  const { told } = await work.job(writes, { settings: { ...settings, unprotect: ['data/b'] } });
  expect(told[1]).toContain('data/new is protected');
  expect([work.read('data/new'), work.read('data/b')]).toEqual([undefined, 'new']);
});

test('what the user changes in a protected file during a pause is kept', async () => {
  const work = repository(FILES, 'test -s answer');
  await work.job(['echo 42 > answer; printf new > data/a'], { settings: { ...settings, maxSteps: 1 } });
  work.write('data/b', 'by the user');
  const { ending } = await work.goOn([], { settings: { maxSteps: 9 } });
  expect([ending, work.read('data/a'), work.read('data/b')]).toEqual(['done answered', 'old', 'by the user']);
});
