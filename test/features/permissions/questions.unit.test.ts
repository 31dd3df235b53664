import { expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { bash, project } from '../../support/project.ts';

test('a program answers while the run goes on, and sees what "always" covers and each diff', async () => {
  const secret = 'Zk4q81Lw0pXv73Hs9Tn2';
  const work = project({ '.env': `API_TOKEN=${secret}\r\nPORT=80\r\n`, 'a.txt': 'a\n' }, 'ask');
  const answers = [true, { allow: false, reason: 'Too long.' }, { allow: true, always: true }];
  const requests = [];
  const { report, results, events } = await work.run(
    [
      bash('ls | head -1'),
      call('edit', { path: '.env', old_string: 'PORT=80', new_string: 'PORT=81' }),
      call('write', { path: 'big', content: 'line\n'.repeat(1000) }),
      bash('echo 1 >> log'),
      bash('echo 2 >> log'),
      'Done.',
    ],
    { onApproval: async (request) => answers[requests.push(request) - 1] },
  );
  expect([report.outcome, work.read('log'), work.read('big')]).toEqual(['done', '1\n2\n', undefined]);
  expect(results[2].text).toContain('Too long.');
  expect(requests).toMatchObject([
    {
      what: 'edit .env',
      always: 'any change to .env',
      diff: '@@ -1,2 +1,2 @@\n API_TOKEN=[masked secret: API_TOKEN]\n-PORT=80\n+PORT=81',
    },
    { diff: expect.stringMatching(/^@@ -0,0 \+1,1000 @@\n\+line\n.*\n\[Not shown: 701 more lines/s) },
    { what: 'bash echo 1 >> log', always: 'any change to log', diff: undefined },
  ]);
  const stored = events.filter(({ type }) => type === 'permissions/asked').map(({ data }) => [data.always, data.diff]);
  expect(stored).toEqual(requests.map(({ always, diff }) => [always, diff]));
});

test.each([
  ['nothing', () => undefined],
  ['something else', () => 'no'],
  ['an error', () => Promise.reject(new Error('Offline.'))],
])('the run pauses if the program answers with %s', async (_, onApproval) => {
  const work = project({}, 'ask');
  const { report } = await work.run([bash('touch made')], { onApproval });
  expect([report.cause, work.read('made')]).toEqual(['approval', undefined]);
  expect(report.reason).toContain('exactly `touch made`');
});
