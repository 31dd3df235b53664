import { describe, expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { bash, news, project, steps, times } from '../support/project.ts';

describe('a stall', () => {
  const edit = (old_string, new_string) => call('edit', { path: 'a.txt', old_string, new_string });
  const cycle = (...replies) => times(70, (number) => replies[number % replies.length]);

  test.each([
    ['one call', cycle(bash('echo "failed in 0.$RANDOM s"; false')), 'same results', 10],
    [
      'one that exits with 0 and grows a log',
      cycle(bash('echo "(node:$$) Error: no" | tee -a log')),
      'same results',
      10,
    ],
    ['a cycle of three', cycle(bash('ls'), bash('pwd'), call('read', { path: 'a.txt' })), 'same results', 16],
    ['failure upon failure', times(70, (number) => bash(`cat missing${number}`)), 'has failed', 20],
    [
      'edits that undo each other',
      times(35, (number) => [number % 2 ? edit('one', 'two') : edit('two', 'one'), bash(`echo ${number}`)]).flat(),
      'undoing',
      16,
    ],
    [
      'searches that find nothing new',
      times(70, (number) => call('grep', { pattern: `nothing${number}` })),
      'nothing new',
      60,
    ],
  ])('by %s gets a warning with the goal, and then ends the run', async (_, replies, sign, most) => {
    const work = project({ 'a.txt': 'one' });
    const { report, requests } = await work.run(steps(replies), { task: 'Build the ark.' });
    expect(requests.map(news).find((text) => text.includes('<stall>'))).toMatch(
      /The goal: Build the ark.\nWhat you have tried:\n- \w+ /,
    );
    expect(report).toMatchObject({ outcome: 'failed', cause: 'stuck', reason: expect.stringContaining(sign) });
    expect(report.steps).toBeLessThanOrEqual(most);
    expect((await work.resume(steps([replies[0]]))).report.outcome).toBe('done');
  });

  test.each([
    ['polling something that moves', cycle(bash('echo . >> progress; wc -l progress'))],
    ['silent commands that change files', cycle(bash('echo . >> progress'))],
    [
      'waiting for a silent job',
      [bash('sleep 100', { background: true }), ...times(25, () => call('job', { id: 'c1', timeout: 0.01 }))],
    ],
    [
      'a flag that is turned on and off between real edits',
      times(8, (number) => [
        edit('one', 'two'),
        edit('two', 'one'),
        call('write', { path: 'b', content: `${number}` }),
      ]).flat(),
    ],
    [
      'changes that leave fewer and fewer tests failing',
      times(30, (number) => bash(`echo ${number} > b; echo ${31 - number} failed; false`)),
    ],
    ['silent work outside the files that are followed', times(60, (number) => bash(`mkdir -p node_modules/${number}`))],
    [
      'a model that heeds the warning',
      [...times(6, () => bash('false')), bash('echo new'), ...times(3, () => bash('false'))],
    ],
    [
      'the same failing test between different edits',
      times(30, (number) => [call('write', { path: 'b', content: `${number}` }), bash('false')]).flat(),
    ],
  ])('is not seen in %s', async (_, replies) => {
    expect((await project({ 'a.txt': 'one' }).run(steps(replies))).report.outcome).toBe('done');
  });

  test('of long reading with a check to pass gets one nudge', async () => {
    const { report, events } = await project().run(steps(times(110, (number) => bash(`echo ${number}`))), {
      settings: { verify: 'true' },
    });
    expect([report.outcome, events.filter(({ from }) => from === 'stall').length]).toEqual(['done', 1]);
  });
});
