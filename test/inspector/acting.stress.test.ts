// Acting on runs that other processes drive, from a page that is behind them.
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { createAppContext } from '../../src/app.ts';
import { startRun } from '../../src/runtime/launch.ts';
import { call, scriptedModel } from '../../src/testing.ts';
import { calls, endpoint, runs, says } from '../support/endpoint.ts';
import { lastRunId, launchBrowser, serving, waitFor } from '../support/inspector.ts';
import { cast } from '../support/jobs.ts';
import { bash, project, until } from '../support/project.ts';
import { ACCEPT, queueOf } from '../support/queues.ts';

const opened = await launchBrowser();

/** Starts a run, and opens its page once it has stopped. */
async function stoppedRun(permission, replies, ...flags) {
  const work = project({}, permission);
  const server = await endpoint(replies);
  await work.cli('run', 'Work.', ...server.flags, ...flags);
  onTestFinished(() => work.cli('cancel', 'last'));
  const address = `${await serving(work)}#/${await lastRunId(work)}`;
  return { work, server, address, ...(await opened(address)) };
}

/** A question appears a moment before the process that asks it has paused and ended. */
const hasStopped = (page) => page.getByRole('button', { name: 'Roll back…' }).waitFor();

const lastMessages = ({ requests }) => {
  const { messages } = requests.at(-1).body;
  return JSON.stringify(messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1));
};

test('a resume raises the limit that was hit, output appears as it comes, and a fork keeps its step', async () => {
  const replies = [
    runs('touch one'),
    runs('touch two'),
    runs(`echo first-$((6 * 7)); ${waitFor('next')}; echo second-$((6 * 7)); ${waitFor('go')}`),
    runs('touch four'),
    says('Forked off.'),
  ];
  const { work, address, page, shows, press, hasStatus } = await stoppedRun('full', replies, '--max-steps', '2');
  const limit = page.getByLabel('--max-steps');
  expect(await limit.inputValue()).toBe('4');
  await limit.fill('2');
  await press('Raise and resume');
  await shows('Raise --max-steps');

  const behind = await opened(address);
  await behind.hasStatus('paused');
  const thaw = await behind.freeze();
  await limit.fill('4');
  await press('Raise and resume');
  await shows('first-42');
  work.write('next', '');
  await shows('second-42');
  await hasStatus('running');
  await behind.press('Cancel the run');
  await behind.shows('resumed from elsewhere');
  thaw();

  await press('Fork…');
  work.write('go', '');
  await shows('The limit of 4 steps');
  await page.getByRole('heading', { name: 'Step 4', exact: true }).waitFor({ state: 'attached' });
  expect(await page.locator('dialog h2').textContent()).toBe('Fork after step 3');
  await press('Fork');
  await shows('Forked off.');
  expect(['two', 'four'].map((name) => work.read(`../work-fork/${name}`))).toEqual(['', undefined]);
});

test('a draft never answers a question, and what is typed before an approval is delivered', async () => {
  const replies = [runs(`touch one; ${waitFor('go')}`), runs('touch two'), runs('touch three'), runs('touch four')];
  const { work, server, page, shows, press, hasStatus } = await stoppedRun('ask', replies);
  await press('Approve');
  await hasStatus('running');
  await page.getByPlaceholder('Steer it').fill('Use tabs');
  work.write('go', '');
  await shows('touch two');
  await hasStatus('needs approval');
  await page.keyboard.press('Enter');
  await shows('at its next step: Use tabs');

  await page.getByPlaceholder('Steer it').fill('Be brief');
  await page.getByPlaceholder('To deny').fill('Then test it');
  await press('Approve');
  const question = page.getByRole('form', { name: 'Question' });
  await question.getByText('touch three').first().waitFor();
  expect(work.read('two')).toBe('');
  expect(lastMessages(server)).toMatch(/Use tabs.*Be brief.*Then test it/);
  expect(await page.locator('.actions').allInnerTexts()).not.toContainEqual(
    expect.stringMatching(/Approved|next step/),
  );

  await hasStopped(page);
  await page.getByPlaceholder('To deny').fill('Meant for three');
  await work.cli('approve', 'last');
  await work.cli('resume', 'last');
  await question.getByText('touch four').first().waitFor();
  expect(await page.getByPlaceholder('To deny').inputValue()).toBe('');

  await press('Cancel the run');
  await hasStatus('cancelled');
  expect([await question.count(), work.read('four')]).toEqual([0, undefined]);
});

test('the first answer counts, between two tabs and the command line, and each of them says which', async () => {
  const replies = [runs('touch one'), runs('touch two'), says('Finished.')];
  const { work, address, page, shows, press, hasStatus } = await stoppedRun('ask', replies);
  const behind = await opened(address);
  await behind.shows('It wants to');
  const thaw = await behind.freeze();
  await press('Deny');
  await page.getByRole('form', { name: 'Question' }).getByText('touch two').first().waitFor();
  await hasStopped(page);
  await behind.press('Approve');
  await behind.shows(/touch one" has already been denied by .* in the inspector/);

  thaw();
  await behind.page.getByRole('form', { name: 'Question' }).getByText('touch two').first().waitFor();
  await behind.page.unrouteAll();
  const thawAgain = await behind.freeze();
  expect((await work.cli('deny', 'last', 'Not now')).code).toBe(0);
  expect(await work.cli('approve', 'last')).toMatchObject({ code: 2, stderr: expect.stringMatching(/been denied/) });
  await behind.press('Approve');
  await behind.shows(/touch two" has already been denied/);
  thawAgain();
  await shows(/^Denied by .*: Not now/);
  await press('Resume');
  await hasStatus('done');
  expect([work.read('one'), work.read('two')]).toEqual([undefined, undefined]);
});

test('a question names the helper that asks', async () => {
  const replies = [calls('agent', { task: 'Help' }), runs('touch helped'), says('Helped.'), says('Finished.')];
  const { work, page, press, hasStatus } = await stoppedRun('ask', replies);
  expect(await page.getByRole('form', { name: 'Question' }).getByRole('link').textContent()).toMatch(/helper/);
  await press('Approve');
  await hasStatus('done');
  expect(work.read('helped')).toBe('');
});

test("a helper's question at a terminal is answered from the page, and the run is cancelled at the next", async () => {
  const work = project({}, 'ask');
  const script = { Help: [bash('touch one'), bash('touch two')], Work: [call('agent', { task: 'Help' })] };
  const run = await startRun('Work.', {
    app: createAppContext(work),
    settings: [],
    model: scriptedModel(cast(script)),
    confirm: (_, signal) => once(signal, 'abort').then(() => undefined),
  });
  const { page, shows, press, hasStatus } = await opened(await serving(work));
  await page.getByText('needs approval').click();
  await shows('helper wants to');
  await press('Approve');
  await page.getByRole('form', { name: 'Question' }).getByText('touch two').first().waitFor();
  await press('Cancel the run');
  await hasStatus('cancelled');
  expect([(await run.finished).ending.cause, work.read('one'), work.read('two')]).toEqual(['cancelled', '', undefined]);
});

test('a queue whose task has reached its own limit offers to raise that', async () => {
  const work = queueOf('- Make one');
  const server = await endpoint([runs('touch one'), says('Made.')]);
  await work.cli('queue', 'tasks', '--task-steps', '1', '--reviews', '0', ...server.flags);
  const { page, press, shows } = await opened(`${await serving(work)}#/${await lastRunId(work)}`);
  expect(await page.getByLabel('--task-steps').inputValue()).toBe('2');
  await press('Raise and resume');
  await shows('Every task is done');
});

test('a run ended by SIGTERM needs the user, a killed one shows its files, and a stopped graph is not running', async () => {
  const work = project({ 'job.yaml': 'nodes: [{id: slow, run: touch $(mktemp node-XXX); sleep 600}]' }, 'full');
  const server = await endpoint([runs('touch first; sleep 600'), runs('echo unsaved > made; touch ready; sleep 600')]);
  const url = await serving(work);
  const { page, shows, press, tab, visit, hasStatus } = await opened(url);
  async function stopAt(isReady, signal, ...args) {
    const { child, ended } = work.spawnCli([...args, ...server.flags]);
    await until(isReady);
    child.kill(signal);
    await ended;
    return lastRunId(work);
  }

  await stopAt(() => work.read('first') === '', 'SIGTERM', 'run', 'Terminated.');
  await page.locator('section', { hasText: 'Needs you' }).getByText('interrupted').waitFor();
  expect(await page.getByText('Finished').count()).toBe(0);

  await visit(await stopAt(() => work.read('ready') === '', 'SIGKILL', 'run', 'Killed.'));
  await hasStatus('crashed');
  await page.locator('.call .badge', { hasText: 'interrupted' }).waitFor();
  await tab('Changes');
  await shows('+unsaved');
  await tab('Report');
  await shows('2 changed: made (added), ready (added)');

  const nodesBegun = () => work.sh('ls').match(/node-/g)?.length;
  await visit(await stopAt(() => nodesBegun() === 1, 'SIGKILL', 'graph', 'job.yaml'));
  await shows('1 interrupted');
  work.spawnCli(['graph', 'job.yaml', ...server.flags]);
  await until(() => nodesBegun() === 2);
  await visit(await lastRunId(work));
  await shows('1 running');
  await press('Cancel the run');
  await hasStatus('cancelled');
  expect(await page.locator('.tile').innerText()).not.toContain('running');
});

test("a queue's board has a task's question and diff, and shows no task as running after a kill", async () => {
  const work = queueOf('- Make asked\n- Make slow');
  const server = await endpoint(({ headers, body, raw }) => {
    if (headers['x-longrein-purpose'] !== 'step') return says(ACCEPT());
    const [, word] = [...raw.matchAll(/Make (\w+)/g)].at(-1);
    if (word === 'slow') return () => {};
    return body.messages.some(({ role }) => role === 'assistant') ? says('Made.') : runs(`echo text-${word} > ${word}`);
  });
  const flags = ['--ask', 'write(asked)', '--verify', 'ls asked', '--concurrency', '2', ...server.flags];
  const { child, ended } = work.spawnCli(['queue', 'tasks', ...flags]);
  const { page, shows, hasStatus } = await opened(await serving(work));
  await page.getByText('needs approval').click();
  const [asked, slow] = ['make-asked', 'make-slow'].map((name) => page.getByRole('article', { name }));
  await asked.getByText('make-asked wants to').waitFor();
  await asked.getByRole('button', { name: 'Approve' }).click();
  await asked.getByText('Proved').waitFor();
  await hasStatus('running');

  await asked.getByRole('button', { name: 'Send back' }).click();
  await asked.getByRole('textbox').fill('Make more');
  await asked.getByRole('textbox').press('Enter');
  await asked.getByText('2 files').waitFor();
  await asked.getByRole('link', { name: 'Diff' }).click();
  await shows('+text-more');
  await shows('+text-asked');
  await page.goBack();

  await slow.locator('.badge', { hasText: 'running' }).waitFor();
  child.kill('SIGKILL');
  await ended;
  await hasStatus('crashed');
  expect(await slow.locator('.badge').textContent()).toBe('interrupted');
});

test('a question about a write shows its diff, and what "always" would cover', async () => {
  const { page, shows } = await stoppedRun('ask', [calls('write', { path: 'a.txt', content: '<b>new line</b>\n' })]);
  await shows('Always covers: any change to a.txt');
  expect(await page.getByRole('form', { name: 'Question' }).textContent()).toContain('+<b>new line</b>');
});

test.each([
  ['--max-cost', ['0.0001', '--prices', '{input: 1}'], '1'],
  ['--max-time', ['3s'], '10m'],
])('a resume raises %s', async (flag, given, raised) => {
  const replies = [runs(flag === '--max-time' ? 'sleep 4' : 'true'), says('Finished.'), says('Finished.')];
  const { page, press, hasStatus } = await stoppedRun('full', replies, flag, ...given);
  await page.getByLabel(flag).fill(raised);
  await press('Raise and resume');
  await hasStatus('done');
});
