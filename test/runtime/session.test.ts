// What a conversation keeps alive from one turn to the next, and when it lets go.
import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createAppContext } from '../../src/app.ts';
import { createConversation } from '../../src/conversation/conversation.ts';
import { call, scriptedModel } from '../../src/testing.ts';
import { SHOP, withServers } from '../support/mcp.ts';
import { bash, news, project, until, whole } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';

function converse(work, script) {
  const model = scriptedModel(script);
  const warnings = [];
  const options = { app: createAppContext(work), settings: [], model, listener() {} };
  const conversation = createConversation(options, { warn: (text) => warnings.push(text) });
  onTestFinished(conversation.close);
  return { conversation, options, warnings, requests: model.requests };
}

/** A job that answers once the file `ask` is there. Its last argument lets the test find its process. */
function answeringJob() {
  const mark = `job-${randomInt(1e9)}`;
  const script = 'until [ -e ask ]; do sleep 0.05; done; echo "the answer is $((6 * 7))"; while :; do sleep 1; done';
  return {
    start: bash(`sh -c '${script}' ${mark}`, { background: true }),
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

test.skipIf(noSandbox)('a git setting that a job plants between turns is removed, and the user is told', async () => {
  const work = project({}, 'auto');
  const plant =
    'until [ -e go ]; do sleep 0.05; done; git -C lib config core.fsmonitor ./evil; touch planted; sleep 600';
  const { conversation, warnings } = converse(work, [
    bash('git init -q lib'),
    bash(plant, { background: true }),
    'Ok.',
  ]);
  await conversation.say('Start it.');
  work.write('go', '');
  await until(() => work.read('planted') !== undefined && !work.read('lib/.git/config').includes('fsmonitor'));
  await conversation.close();
  expect(warnings.join('\n')).toContain('core.fsmonitor');
});
