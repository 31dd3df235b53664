// What the inspector shows of runs that have stopped, and rolling them back.
import { expect, test } from 'vitest';
import { call, scriptedModel } from '../../src/testing.ts';
import { launchBrowser, serving } from '../support/inspector.ts';
import { cast, job, REFUSAL } from '../support/jobs.ts';
import { bash, project, steps } from '../support/project.ts';

const opened = await launchBrowser();

test('the whole diff, the whole outputs and the search leave nothing out, and a link carries no token', async () => {
  const work = project({ 'old.txt': 'before\n' }, 'full');
  const verify = 'seq 20000; echo check-$((6 * 7)); seq 20000; test -f big.txt';
  const { report } = await work.run(
    steps([
      bash('seq 300000; echo clipped-$((6 * 7)); seq 20000'),
      bash('echo after > old.txt; seq -f "line %g" 30000 > big.txt; for n in $(seq 210); do echo $n > z$n; done'),
      'Made.',
    ]),
    { settings: { verify } },
  );
  await work.resume([REFUSAL], { message: 'More.' });
  const url = await serving(work);
  const { page, shows, press, tab } = await opened(`${url}#/${report.id}/1`);

  await press('Show the whole output');
  await page.getByRole('button', { name: /^Show more: .* left/ }).click();
  await shows('clipped-42');

  await page.locator('.row').nth(2).click();
  await press('Show more: 12 files left');
  await page.locator('summary', { hasText: 'z99' }).click();
  await shows('+99');

  for (const [query, found] of [
    ['CLIPPED-42', ['1']],
    ['account is suspended', ['3']],
    ['check-42', ['0', '3']],
  ] as const) {
    await page.getByRole('searchbox').fill(query);
    await page.locator('.row', { hasText: query }).first().waitFor();
    expect(await page.locator('.row .number:first-child').allTextContents()).toEqual(found);
  }

  await tab('Changes');
  await shows('Proved: the check fails on the starting code');
  await page.getByText("The check's whole output").click();
  await shows('check-42');
  await page.locator('summary', { hasText: 'old.txt' }).click();
  await shows('-before');
  await page.locator('summary', { hasText: 'big.txt' }).click();
  await shows('Show more: 25,001 lines left');

  const link = page.url();
  expect(link).toBe(`${new URL(url).origin}/#/${report.id}/changes`);
  await (await opened(link, page.context())).shows('big.txt');
  await (await opened(link)).shows('Open the whole address');
});

test('a rollback shows its files first, does exactly that, forgets its ticks, and can be undone', async () => {
  const work = project({ kept: 'start\n' }, 'full');
  const { report } = await work.run([bash('echo run > early; echo run > kept'), bash('echo run > late'), 'Done.']);
  for (const name of ['early', 'late']) work.write(name, 'mine\n');
  const { page, shows, press } = await opened(`${await serving(work)}#/${report.id}/1`);
  const files = () => ['early', 'late', 'kept'].map((name) => work.read(name));
  const listed = (name) => page.getByRole('region', { name, exact: true }).locator('.paths').innerText();

  await press('Roll back…');
  await page.getByLabel('Also delete late').check();
  await press('Close');
  await page.locator('.row').first().click();
  await press('Roll back…');
  expect(await listed('Will be restored')).toBe('kept');
  expect(await listed('In conflict')).toMatch(/Also delete early\s+Also delete late/);
  expect(await page.locator('input:checked').count()).toBe(0);

  await page.getByLabel('Also delete early').check();
  work.write('kept', 'mine too\n');
  await press('Roll back');
  await shows('files have changed since the list was made');
  await page.getByLabel('Also overwrite kept').check();
  expect(files()).toEqual(['mine\n', 'mine\n', 'mine too\n']);
  expect(await page.locator('input:checked').count()).toBe(1);

  await page.getByLabel('Also delete late').check();
  await press('Roll back');
  await shows('2 files restored');
  expect(files()).toEqual(['mine\n', undefined, 'start\n']);
  await press('Undo…');
  await press('Undo');
  await shows('2 files restored');
  expect(files()).toEqual(['mine\n', 'mine\n', 'mine too\n']);
});

test("a project's board follows a rollback, a graph's shows what was left out, and the chart counts helpers", async () => {
  const features = ['good', 'bad'].map((id) => ({ id, description: `The ${id} one`, check: `test -f ${id}` }));
  const nodes = [
    '{id: list, run: seq 2}',
    '{id: each, input: list, foreach: true, run: echo item-$ITEM; test $ITEM = 1, fallback: skip}',
    '{id: never, run: echo no, when: test -f nothing}',
  ];
  const work = project({ 'feature_list.json': JSON.stringify(features), 'job.yaml': `nodes: [${nodes}]` }, 'full');
  const built = await job('project', work, cast({ 'feature, good': [bash('touch good')] }));
  const graph = await job('graph', work);
  const free = scriptedModel(cast({ 'Do the job': [call('agent', { task: 'Help' })], Help: [bash('true')] }));
  const model = { ...free, ask: async (request) => ({ ...(await free.ask(request)), cost: 1 }) };
  const helped = await work.run([], { model });
  const { page, shows, press, tab, visit } = await opened(`${await serving(work)}#/${built.report.id}`);

  expect(await page.locator('.tile.is-blocked strong').textContent()).toBe('The bad one');
  await tab('Log');
  await press('Roll back…');
  await press('Roll back');
  await shows(/files? restored/);
  await press('Close');
  await tab('Features');
  expect(await page.locator('.tile.is-rolled-back strong').textContent()).toBe('The good one');
  expect(await page.locator('.tile.is-passes').count()).toBe(0);
  await press('Undo the rollback…');
  await press('Undo');
  await page.locator('.tile.is-passes').waitFor();
  await press('Close');
  await tab('Tree');
  await page.getByText('bad, attempt 3').click();
  await shows('The check failed');

  await visit(graph.report.id);
  await shows('1 done, 1 skipped');
  await shows('each[2]: skipped');
  expect(await page.locator('.tile', { hasText: 'never' }).locator('.badge').textContent()).toBe('not needed');
  await page.getByRole('link', { name: /^each/ }).click();
  await page.locator('summary', { hasText: 'each[1]' }).click();
  await shows('item-1');
  expect(await page.locator('.step').innerText()).not.toContain('seq 2');

  const charted = page.locator('figure', { hasText: 'Cost so far' }).locator('strong');
  await visit(`${helped.report.id}/1`);
  expect(await charted.textContent()).toBe('$3.00');
  await page.locator('.row').last().click();
  await charted.getByText('$4.00').waitFor();
});
