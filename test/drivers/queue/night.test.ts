// What a queue meets in a night: limits, questions, a provider's quota, and a user who adds to it.
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { endpoint, refuse, runs, says } from '../../support/endpoint.ts';
import { cast, of, REFUSAL } from '../../support/jobs.ts';
import { bash, project, until } from '../../support/project.ts';
import { ACCEPT, queueOf } from '../../support/queues.ts';

const LIST = '- Make one\n- Make two\n- Make three';
const MAKING = Object.fromEntries(['one', 'two', 'three'].map((word) => [`Make ${word}`, [bash(`echo x >> ${word}`)]]));

/** An endpoint at which the task "Make WORD" makes that file. `before` may answer in its place. */
const makingEndpoint = (before = (_word, _isFirst) => undefined) =>
  endpoint(async ({ headers, body, raw }) => {
    if (headers['x-longrein-purpose'] !== 'step') return says(ACCEPT());
    const [, word] = /Make (\w+)/.exec(raw);
    const isFirst = !body.messages.some(({ role }) => role === 'assistant');
    return (await before(word, isFirst)) ?? (isFirst ? runs(`echo x >> ${word}`) : says('Made.'));
  });
const tasksOf = async (work) => JSON.parse((await work.cli('show', 'last', '--json')).stdout).findings.queue.tasks;

test('a task pauses alone at its own limit, without its dependencies, and goes on with them under a higher one', async () => {
  const work = queueOf(
    'tasks:\n  long: {task: Take long, max_steps: 1}\n  short: Make one\n  later: {task: Make two, after: long}',
    { '.gitignore': 'node_modules' },
    { 'node_modules/a/index.js': 'a' },
  );
  const parts = { Take: [bash('touch half'), bash('cp node_modules/a/index.js whole')], ...MAKING };
  const first = await work.start(parts);
  expect([first.report.cause, first.outcomes]).toEqual(['task-steps', ['long paused', 'short done', 'later waiting']]);
  expect(first.subjectsOf('long')).toEqual(['Unfinished: Take long']);
  const folder = `${work.home}/runs/${first.report.id}/annex/task-1`;
  expect([existsSync(`${folder}/half`), existsSync(`${folder}/node_modules`), work.worktrees()]).toEqual([
    true,
    false,
    1,
  ]);

  const { report, changedBy, subjectsOf } = await work.goOn(parts, { settings: { taskSteps: 5 } });
  expect([report.outcome, changedBy('later'), subjectsOf('long'), work.worktrees()]).toEqual([
    'done',
    'half two whole',
    ['Take long'],
    0,
  ]);
});

test("a task's time runs out in the middle of a command", async () => {
  const work = queueOf('tasks:\n  slow: {task: Sleep, max_time: 1s}\n  quick: Make one');
  const { tasks } = await work.start({ Sleep: [bash('sleep 600')], ...MAKING });
  expect([tasks.slow.cause, tasks.quick.outcome]).toEqual(['task-time', 'done']);
});

test('there is a limit on cost for each task, and one for the whole', async () => {
  const work = queueOf(LIST);
  const server = await makingEndpoint((word) => (word === 'one' ? runs('echo x >> one') : undefined));
  // Each request costs $1.
  const prices = ['--prices', '{input: 1000, cacheRead: 1000, output: 0}', '--reviews', '0', '--concurrency', '1'];
  const { code, stderr } = await work.cli(
    'queue',
    'tasks',
    ...server.flags,
    ...prices,
    '--task-cost',
    '3',
    '--max-cost',
    '5',
  );
  expect([code, server.requests.length]).toEqual([3, 5]);
  expect(stderr).toContain('Resume with a higher --max-cost');
  expect((await tasksOf(work)).map(({ name, cause, cost }) => [name, cause, cost])).toEqual([
    ['make-one', 'task-cost', 3],
    ['make-three', 'max-cost', undefined],
    ['make-two', 'answered', 2],
  ]);
});

test('a usage limit is waited out until its reset, by all tasks, and no step is repeated', async () => {
  const work = queueOf(LIST);
  let resetsAt = 0;
  const tooEarly = [];
  const server = await makingEndpoint((word, isFirst) => {
    if (Date.now() < resetsAt) tooEarly.push(word);
    if (isFirst || resetsAt) return undefined;
    resetsAt = Date.now() + 2000;
    return refuse(429, {
      error: { type: 'usage_limit_reached', message: 'The usage limit has been reached', resets_in_seconds: 2 },
    });
  });
  const { code } = await work.cli('queue', 'tasks', ...server.flags, '--retry-time', '1s', '--concurrency', '1');
  expect([code, tooEarly]).toEqual([0, []]);
  expect(work.sh('git log --branches="longrein/*" --not HEAD --format= --numstat | sort')).toBe(
    '1\t0\tone\n1\t0\tthree\n1\t0\ttwo\n',
  );
});

test.each([
  ['is not stated', undefined],
  // A task that waited these twenty minutes within its own run would use up the queue's ten.
  ["lies beyond the queue's time", 1_200_000],
])('if the reset %s, the queue pauses and begins no other task', async (_, retryAfterMs) => {
  const work = queueOf(LIST);
  const quota = { failure: { kind: 'out-of-credit', message: 'No quota', retryAfterMs } };
  const first = await work.start({ 'Make one': [...MAKING['Make one'], quota] }, { maxTime: '10m' });
  expect([first.report.outcome, first.report.cause, Boolean(first.report.resetsAt)]).toEqual([
    'paused',
    'out-of-credit',
    Boolean(retryAfterMs),
  ]);
  expect(first.outcomes).toEqual(['make-one paused', 'make-two waiting', 'make-three waiting']);
  const { report, tasks } = await work.goOn(MAKING);
  expect([report.outcome, tasks['make-one'].size.added]).toEqual(['done', 1]);
});

test('server errors pause one task alone, and the queue only after three tasks in a row', async () => {
  const work = queueOf('- Make one\n- Make two\n- Fail a\n- Fail b\n- Fail c\n- Make three');
  const error = { failure: { kind: 'transient', message: 'Internal error' } };
  const parts = { ...MAKING, 'Make one': [...MAKING['Make one'], error], Fail: [error] };
  const { report, tasks, subjectsOf } = await work.start(parts, { retryTime: '1ms' });
  expect([report.cause, tasks['make-two'].outcome, tasks['make-three'].outcome]).toEqual([
    'transient',
    'done',
    'waiting',
  ]);
  expect(subjectsOf('make-one')).toEqual(['Unfinished: Make one']);
});

test('a key that is refused stops the queue after three tasks, and a resume tries those again', async () => {
  const work = queueOf(`${LIST}\n- Make four\n- Make five`);
  const first = await work.start(() => REFUSAL);
  expect([first.report.outcome, first.requests.length]).toEqual(['paused', 3]);
  expect(first.report.reason).toContain('The account is suspended');
  expect((await work.goOn(MAKING)).report.outcome).toBe('done');
});

test('a resume does not run a task again that its check has failed', async () => {
  const work = queueOf('- Make one');
  expect((await work.start(MAKING, { verify: 'false' })).tasks['make-one'].cause).toBe('check-failed');
  const { report, requests } = await work.goOn(MAKING);
  expect([report.outcome, of(requests, 'Make one')]).toEqual(['failed', []]);
});

test('a reviewer that still rejects fails the task', async () => {
  const { tasks } = await queueOf('- Make one').start(cast(MAKING, () => 'It is not what was asked.\nVERDICT: reject'));
  expect(tasks['make-one']).toMatchObject({ outcome: 'failed', review: 'rejected' });
});

test('while a queue works, the user answers a question, adds a task and sends one back, and gets one notice', async () => {
  const work = queueOf('- Make asked\n- Make denied\n- Make quick\n- Make slow');
  let isReleased = false;
  let isWaiting = false;
  const server = await makingEndpoint(async (word, isFirst) => {
    if (word === 'slow' && isFirst) {
      isWaiting = true;
      await until(() => isReleased);
    }
  });
  const queue = work.spawnCli([
    'queue',
    'tasks',
    ...server.flags,
    '--concurrency',
    '1',
    '--ask',
    'write(asked)',
    '--ask',
    'write(denied)',
    '--notify-command',
    'echo $RUN_OUTCOME >> ../notices',
  ]);
  await until(() => isWaiting);
  const [asked, denied] = await tasksOf(work);
  expect([asked.cause, denied.cause]).toEqual(['approval', 'approval']);
  expect((await work.cli('approve', 'last')).stderr).toContain('2 tasks wait for an approval');
  await work.cli('approve', asked.run);
  await work.cli('deny', denied.run);

  const added = await work.cli('queue', 'add', 'last', 'Make added', '--after', 'quick', '--verify', 'ls quick added');
  expect(added.stdout).toMatch(/^longrein\/\w+\/make-added\n$/);
  expect((await work.cli('queue', 'add', 'last', 'Make added')).stderr).toContain('has a task make-added already');
  expect((await work.cli('resume', added.stdout.trim().replace('added', 'quick'), 'Once more')).stderr).toContain(
    'The queue is at work',
  );
  isReleased = true;

  expect([(await queue.ended).code, work.read('../notices')]).toEqual([0, 'done\n']);
  const sizes = Object.fromEntries((await tasksOf(work)).map(({ name, size }) => [name, size?.added]));
  expect(sizes).toEqual({
    'make-asked': 1,
    'make-denied': undefined,
    'make-quick': 2,
    'make-slow': 1,
    'make-added': 1,
  });
  expect(work.sh(`git show ${added.stdout.trim()}:quick`)).toBe('x\nx\n');
});

test('a list on stdin goes on in the background, a task that is added later waits for a resume, and the report is Markdown too', async () => {
  const work = queueOf('');
  const server = await makingEndpoint();
  const input = '\ufeff{"number": 7, "title": "Make one <b>@you</b> [x](y)"}\r\n';
  const id = (await work.spawnCli(['queue', '-', '--detach', ...server.flags], { input }).ended).stdout.trim();
  await work.cli('attach', id);
  expect((await work.cli('queue', 'add', id, '- Make two')).stderr).toContain(`longrein resume ${id}`);

  const { code, stdout } = await work.cli('resume', id, '--json');
  const last = JSON.parse(stdout.trim().split('\n').at(-1));
  expect([code, last.type, last.tasks.map(({ name }) => name)]).toEqual([
    0,
    'queue/report',
    ['7-make-one-b-you-b-x-y', 'make-two'],
  ]);
  const markdown = (await work.cli('export', id, '--format', 'markdown')).stdout;
  expect(markdown).toContain('## Make one \\<b\\>@\u200byou\\</b\\> \\[x\\](y)\n\n- Outcome: **done**');
});

test('a queue that cannot work is refused before anything starts', async () => {
  const work = project({ 'tasks.yaml': '- task: x\n- task: y\n  model: anthropic/claude', 'tasks.md': '- x' });
  const refusal = async (...args) => {
    const { code, stderr } = await work.cli(
      'queue',
      ...args,
      '--model',
      'openai-compatible/x',
      '--base-url',
      'http://127.0.0.1:1/v1',
      '--context-window',
      '9000',
    );
    return `${code} ${stderr}`;
  };
  expect(await refusal('tasks.md')).toMatch(/^2 .*needs a git repository/);
  work.sh('git init -q');
  expect(await refusal('tasks.md')).toMatch(/^2 .*this repository has none/);
  work.sh('git -c user.name=U -c user.email=u@example.com commit -q --allow-empty -m Start');
  expect(await refusal('tasks.yaml')).toMatch(/^2 .*tasks.yaml:2: .*ANTHROPIC_API_KEY/);
  expect(await refusal('tasks.md', '--task-cost', '1')).toMatch(/^2 .*prices of openai-compatible\/x are not known/);
  expect((await work.cli('runs')).stderr).toContain('no runs');
  expect(await refusal('tasks.md', '--setup', 'false')).toMatch(/^2 .*No task could start/s);
});
