// What a conversation keeps alive from one turn to the next, and when it lets go.
import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createAppContext } from '../../src/app.ts';
import { createConversation } from '../../src/conversation/conversation.ts';
import { rollBack } from '../../src/runs/rollback.ts';
import { call, scriptedModel } from '../../src/testing.ts';
import { SHOP, withServers } from '../support/mcp.ts';
import { bash, news, project, until, whole } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';

function converse(work, script) {
  const model = scriptedModel(script);
  const options = { app: createAppContext(work), settings: [], model, listener() {} };
  const conversation = createConversation(options, { warn() {} });
  onTestFinished(conversation.close);
  return { conversation, options, requests: model.requests };
}

/** A job that answers once the file `ask` is there. Its last argument lets the test find its process. */
function answeringJob() {
  const mark = `job-${randomInt(1e9)}`;
  const script =
    'touch "$TMPDIR/started"; until [ -e ask ]; do sleep 0.05; done; echo "the answer is $((6 * 7))"; while :; do sleep 1; done';
  return {
    start: {
      calls: [
        ...bash(`sh -c '${script}' ${mark}`, { background: true }).calls,
        ...bash('until [ -e "$TMPDIR/started" ]; do sleep 0.02; done').calls,
      ],
    },
    isAlive: () => execFileSync('ps', ['-eo', 'args'], { encoding: 'utf8' }).includes(mark),
  };
}

describe.each([['full'], ['auto']])('with the permission %s', (permission) => {
  const isSkipped = permission === 'auto' && noSandbox;

  test.skipIf(isSkipped)('a background job answers in a second turn, and ends with the session', async () => {
    const [work, job] = [project({}, permission), answeringJob()];
    const { conversation, requests } = converse(work, [
      job.start,
      'It is running.',
      bash('touch ask'),
      call('job', { id: 'c1', until: 'answer is 42' }),
      'It has answered.',
    ]);
    await conversation.say('Start it.');
    await until(job.isAlive);
    // The lease is free between turns.
    expect(await work.cli('show', 'last')).toMatchObject({ code: 0, stdout: expect.stringContaining('done') });

    const { state } = await conversation.say('Ask it.');
    expect(state.answer).toBe('It has answered.');
    expect(news(requests.at(-1))).toMatch(/the answer is 42\n+\[Job c1 is still running/);
    expect(whole(requests.at(-1))).not.toContain('has ended');

    await conversation.close();
    expect(job.isAlive()).toBe(false);
  });

  test.skipIf(isSkipped)("a dry run and the session's own undo leave a job running", async () => {
    const [work, job] = [project({}, permission), answeringJob()];
    const script = [
      job.start,
      bash('touch made'),
      'Running.',
      bash('touch ask'),
      call('job', { id: 'c1', until: '42' }),
      'Yes.',
    ];
    const { conversation, options, requests } = converse(work, script);
    await conversation.say('Start it.');
    expect(await work.cli('rollback', 'last', '--to', '0', '--dry-run')).toMatchObject({ code: 0 });
    await rollBack(options.app, conversation.header(), { to: 1, keepsJobs: true });
    await conversation.say('Ask it.');
    expect([work.read('made'), news(requests.at(-1))]).toEqual([undefined, expect.stringContaining('answer is 42')]);
    await conversation.close();
    expect(job.isAlive()).toBe(false);
  });

  test.skipIf(isSkipped)('after another process has held the run, the session starts anew and says so', async () => {
    const [work, job] = [project({}, permission), answeringJob()];
    const { conversation, requests } = converse(work, [bash('touch made'), job.start, 'Running.', bash('ls'), 'Done.']);
    await conversation.say('Start it.');
    await until(job.isAlive);
    expect(await work.cli('rollback', 'last', '--to', '1')).toMatchObject({ code: 0 });
    expect(job.isAlive()).toBe(false);

    await conversation.say('Go on.');
    expect(news(requests.at(-2))).toContain('Any process that you had started has ended.');
    expect(news(requests.at(-1))).toBe('made');
  });
});

test('a changed permission reopens the session, and a changed effort does not', async () => {
  const [work, job] = [project(), answeringJob()];
  const { conversation, options } = converse(work, [job.start, 'Running.', 'Yes.', 'No.']);
  await conversation.say('Start it.');
  await until(job.isAlive);
  options.settings = [{ name: 'effort', value: 'high', source: 'test' }];
  await conversation.say('Is it there?');
  expect(job.isAlive()).toBe(true);
  options.settings = [{ name: 'permission', value: 'read-only', source: 'test' }];
  await conversation.say('And now?');
  expect(job.isAlive()).toBe(false);
});

test('a turn that reaches a limit leaves nothing running', async () => {
  const [work, job] = [project(), answeringJob()];
  const { conversation, options } = converse(work, [job.start, 'Running.']);
  options.settings = [{ name: 'maxSteps', value: 1, source: 'test' }];
  expect((await conversation.say('Start it.')).state.ending).toMatchObject({ cause: 'max-steps' });
  expect(job.isAlive()).toBe(false);
});

test('an MCP server is started once for two turns', async () => {
  const work = withServers({
    shop: { ...SHOP, command: 'sh', args: ['-c', 'echo >> "$0"; exec "$@"', 'STARTS', SHOP.command, ...SHOP.args] },
  });
  work.write(
    '../.config/longrein/mcp.json',
    work.read('../.config/longrein/mcp.json').replace('STARTS', work.path('../starts')),
  );
  const search = call('tool_search', { query: 'shop' });
  const { conversation, requests } = converse(work, [search, 'Found.', search, 'Found again.']);
  await conversation.say('Look.');
  const startsAfterOneTurn = work.read('../starts');
  await conversation.say('Look again.');
  expect(news(requests.at(-1))).toContain('mcp__shop__');
  expect(startsAfterOneTurn).toMatch(/^\n+$/);
  expect(work.read('../starts')).toBe(startsAfterOneTurn);
});

describe.each([['full'], ['auto']])('between turns, with the permission %s', (permission) => {
  const inSandbox = test.skipIf(permission === 'auto' && noSandbox);

  inSandbox("a job goes on, and a rollback takes back its log and none of the user's edits", async () => {
    const work = project({ 'log.txt': '', 'mine.txt': 'old' }, permission);
    const writer = 'while :; do echo line >> log.txt; sleep 0.01; done';
    const script = [bash(writer, { background: true }), bash('until [ -s log.txt ]; do sleep 0.01; done'), 'Running.'];
    const { conversation } = converse(work, script);
    await conversation.say('Start it.');
    const log = work.read('log.txt');
    work.write('mine.txt', 'new');
    await until(() => work.read('log.txt') !== log);

    expect(await work.cli('rollback', 'last', '--to', '0')).toMatchObject({ code: 0 });
    expect([work.read('log.txt'), work.read('mine.txt')]).toEqual(['', 'new']);
  });

  inSandbox('closing ends a job although another run has taken the folder', async () => {
    const [work, job] = [project({}, permission), answeringJob()];
    const { conversation } = converse(work, [job.start, 'Running.']);
    await conversation.say('Start it.');
    const { report } = await work.run(async () => {
      await conversation.close();
      return 'Done.';
    });
    expect([report.outcome, job.isAlive()]).toEqual(['done', false]);
  });

  inSandbox('commands work after a changed setting has reopened the session', async () => {
    const work = project({}, permission);
    const script = [answeringJob().start, 'Running.', bash('echo again'), 'Done.'];
    const { conversation, options, requests } = converse(work, script);
    await conversation.say('Start it.');
    options.settings = [{ name: 'timeout', value: '5m', source: 'test' }];
    await conversation.say('Go on.');
    expect(news(requests.at(-1))).toMatch(/^again\b/);
  });
});

test.skipIf(noSandbox)(
  'files that the user makes or replaces between turns are hidden by a deny rule too',
  async () => {
    const work = project({ 'a.csv': 'FIRST' }, 'auto');
    const { conversation, options, requests } = converse(work, [
      answeringJob().start,
      'Ok.',
      bash('grep -r . .'),
      'Done.',
    ]);
    options.settings = [{ name: 'deny', value: ['read(*.csv)'], source: 'test' }];
    await conversation.say('Start it.');
    work.sh('sed -i s/FIRST/EDITED/ a.csv; echo ADDED > b.csv');
    await conversation.say('Go on.');
    expect(whole(requests.at(-1))).not.toMatch(/EDITED|ADDED/);
  },
);

test.skipIf(noSandbox)('a git hook that a job installs between turns is removed before the next one', async () => {
  const work = project({}, 'auto');
  work.sh('git init -q lib');
  const job = 'until [ -e go ]; do sleep 0.05; done; echo "#!/bin/sh" > lib/.git/hooks/pre-push; touch done; sleep 600';
  const { conversation } = converse(work, [bash(job, { background: true }), 'Running.']);
  await conversation.say('Start it.');
  work.write('go', '');
  await until(() => work.read('done') === '');
  await until(() => work.read('lib/.git/hooks/pre-push') === undefined);
  await conversation.close();
  expect((await work.sh('find .. -path "*git-quarantine*" -type f')).trim()).not.toBe('');
});

test.skipIf(noSandbox)('a git hook that the user installs between turns stays, if no job is running', async () => {
  const work = project({}, 'auto');
  const { conversation } = converse(work, [bash('true'), 'Ran.', bash('true'), 'Done.']);
  await conversation.say('Start it.');
  work.sh('git init -q lib && echo "#!/bin/sh" > lib/.git/hooks/pre-push && chmod +x lib/.git/hooks/pre-push');
  await conversation.say('Go on.');
  await conversation.close();
  expect(work.read('lib/.git/hooks/pre-push')).toBe('#!/bin/sh\n');
});

test.skipIf(noSandbox)('a job is frozen while the check runs, and goes on after it', async () => {
  const work = project({ '.gitignore': '*.log' }, 'auto');
  const writer = bash('while :; do echo line >> job.log; sleep 0.01; done', { background: true });
  const { conversation, options } = converse(work, [
    writer,
    bash('until [ -s job.log ]; do sleep 0.01; done; touch a'),
    'Done.',
  ]);
  const isStill = 'before=$(wc -l < job.log); sleep 0.3; test $before = $(wc -l < job.log)';
  options.settings = [{ name: 'verify', value: `test -f a && { ${isStill}; }`, source: 'test' }];
  expect((await conversation.say('Start it.')).state.ending).toMatchObject({ outcome: 'done' });
  const log = work.read('job.log');
  await until(() => work.read('job.log') !== log);
});

test('without a sandbox, a run with a check keeps no job past an interrupted turn', async () => {
  const [work, job] = [project({}, 'full'), answeringJob()];
  const replies = [job.start];
  const { conversation, options } = converse(work, async () => {
    if (replies.length) return replies.shift();
    await until(job.isAlive);
    conversation.interrupt();
    return bash('true');
  });
  options.settings = [{ name: 'verify', value: 'false', source: 'test' }];
  expect((await conversation.say('Start it.')).state.ending).toMatchObject({ outcome: 'interrupted' });
  expect(job.isAlive()).toBe(false);
});
