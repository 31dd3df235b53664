import { existsSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { endpoint, runs, says } from '../support/endpoint.ts';
import { launchBrowser, serving } from '../support/inspector.ts';
import { cast, REFUSAL } from '../support/jobs.ts';
import { bash, project, steps, times, until } from '../support/project.ts';
import { ACCEPT, queueOf } from '../support/queues.ts';

const HOSTILE = `</script><img src=x onerror="document.title='owned'"><script>document.title='owned'</script>`;
const opened = await launchBrowser();

test('it answers only with its token, to its own name and page', async () => {
  const url = new URL(await serving(project()));
  const authorization = `Bearer ${url.searchParams.get('token')}`;
  const status = (path, headers = {}) =>
    new Promise((resolve) => get(new URL(path, url), { headers }, (response) => resolve(response.resume().statusCode)));
  const asked = [
    status(url.href),
    status('/api/runs', { authorization }),
    status('/'),
    status('/api/runs', { authorization: 'Bearer guess' }),
    status('/api/runs', { authorization, host: `rebound.example:${url.port}` }),
    status('/api/runs', { authorization, origin: 'http://127.0.0.1:1' }),
  ];
  expect(await Promise.all(asked)).toEqual([200, 200, 401, 401, 403, 403]);
});

test('runs appear as they come, with those that need someone first, and all their text stays text', async () => {
  const work = project();
  const { page, shows } = await opened(await serving(work));
  await shows('No runs yet');
  await work.run([REFUSAL], { task: 'Fail.' });
  await work.run(
    [
      {
        text: HOSTILE,
        calls: [call('write', { path: '<img src=x>', content: HOSTILE }).calls[0], bash('cat ./*').calls[0]],
      },
      HOSTILE,
    ],
    { task: HOSTILE },
  );
  await shows('Finished');
  expect(await page.locator('.glance strong').allTextContents()).toEqual(['Fail.', HOSTILE]);
  for (const key of ['j', 'j', 'Enter']) await page.keyboard.press(key);
  await shows('Step 2');
  await page.keyboard.press('k');
  await shows(`+${HOSTILE}`);
  await page.keyboard.press('r');
  await shows('exactly as they were sent');
});

test('a long run has only the rows in view, is searched, and shows what a compaction removed', async () => {
  const work = project({ needle: 'a rare word\n' });
  const reads = times(300, (number) =>
    number === 150 ? call('read', { path: 'needle' }) : call('plan', { decisions: [] }),
  );
  const { report } = await work.run(steps([...reads, call('compact', { summary: 'All read.' })]), {
    settings: { disable: ['stall'], keepSteps: 1000 },
  });
  const { page, shows, press } = await opened(`${await serving(work)}#/${report.id}/301`);
  await press('What was removed');
  await shows('Step 150: the result of read needle');
  expect(await page.locator('.row').count()).toBeLessThan(60);
  expect(await page.locator('.marks').first().getAttribute('d')).not.toBe('');
  await page.keyboard.press('/');
  await page.keyboard.type('RARE word');
  await shows('1 step');
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Step 150' }).waitFor();
});

test('a run is approved, steered, denied, cancelled, rolled back and forked', async () => {
  const work = project({}, 'ask');
  const server = await endpoint([
    runs('touch made; until [ -f go ]; do sleep 0.02; done'),
    runs('touch denied'),
    () => {},
    says('Forked off.'),
  ]);
  await work.cli('run', 'Work.', ...server.flags);
  onTestFinished(() => work.cli('cancel', 'last'));
  const { page, shows, press } = await opened(`${await serving(work)}`);
  await page.getByText('needs approval').click();
  await press('Approve');
  await shows('running');
  await page.getByPlaceholder('Steer it').fill('--help me');
  await press('Send');
  await shows('at its next step');
  work.write('go', '');
  await page.getByPlaceholder('To deny').fill('Not that');
  await press('Deny');
  await until(() => server.requests.length === 3);
  expect(JSON.stringify(server.requests[2].body)).toMatch(/--help me.*Not that/);
  await press('Cancel the run');
  await shows('cancelled');

  await page.locator('.row').first().click();
  await press('Roll back…');
  await press('Roll back');
  await shows('2 files restored');
  expect([work.read('made'), work.read('denied')]).toEqual([undefined, undefined]);
  await page.keyboard.press('Escape');
  await page.locator('.row').nth(1).click();
  await press('Fork…');
  await press('Fork');
  await shows('Forked off.');
  expect(existsSync(join(`${work.folder}-fork`, 'made'))).toBe(true);
});

test('an exported page needs no server, and holds the helpers', async () => {
  const work = project();
  await work.run(cast({ 'Do the job': [call('agent', { task: 'Help' })], Help: [HOSTILE] }));
  work.write('run.html', (await work.cli('export', 'last', '--format', 'html')).stdout);
  const { page, shows } = await opened(`file://${work.path('run.html')}`);
  await page.getByRole('tab', { name: 'Tree' }).click();
  await page.getByRole('link', { name: /helper/ }).click();
  await shows(HOSTILE);
  expect(await page.getByRole('button', { name: 'Fork…' }).count()).toBe(0);
});

test('a queue lists the tasks that need the user first, whose question is answered and which can be sent back', async () => {
  const work = queueOf(`- Make plain ${HOSTILE}\n- Make asked`);
  const server = await endpoint(({ headers, body, raw }) => {
    if (headers['x-longrein-purpose'] !== 'step') return says(ACCEPT());
    const [, word] = [...raw.matchAll(/Make (\w+)/g)].at(-1);
    return body.messages.some(({ role }) => role === 'assistant') ? says('Made.') : runs(`echo x > ${word}`);
  });
  await work.cli('queue', 'tasks', '--ask', 'write(asked)', '--verify', 'ls plain || ls asked', ...server.flags);
  const { id } = JSON.parse((await work.cli('show', 'last', '--json')).stdout);
  const { page, shows, press } = await opened(`${await serving(work)}#/${id}`);
  await shows('Proved');
  expect(await page.locator('.is-task > header .badge').allTextContents()).toEqual(['needs approval', 'done']);

  await page.getByRole('link', { name: 'Make asked' }).click();
  await press('Approve');
  await page.locator('.title .badge', { hasText: 'done' }).waitFor();
  await page.goBack();
  await shows('Every task is done');
  const tile = page.getByRole('article', { name: 'make-asked' });
  await tile.getByRole('button', { name: 'Send back' }).click();
  await tile.getByRole('textbox').fill('Make more');
  await tile.getByRole('textbox').press('Enter');
  await tile.getByText('2 files').waitFor();
  await shows('Every task is done');
});
