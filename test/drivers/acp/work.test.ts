// Runs in which another agent does the work: the check, messages, limits, approvals, resuming, and the agent's failures.

import { describe, expect, test } from 'vitest';
import { agentProject, finish, ANSWER_CHECK as verify } from '../../support/agents.ts';
import { until } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';

const WRITES_41 = [{ run: 'echo 41 > answer' }, 'I wrote 41.'];
const WRITES_42 = [{ run: 'echo 42 > answer' }, 'I wrote 42.'];
const HANGS = [{ run: 'echo 41 > answer' }, { hang: true }];

describe('the work', () => {
  test('is sent back by the check, shown, and rolled back by step', async () => {
    const work = agentProject({ '': ['Let me see.', ...WRITES_41], 'wrong-41': WRITES_42 });
    const { code, stdout, stderr } = await work.cli('run', 'Write it.', '--agent', work.agent, '--verify', verify);
    expect([code, stdout]).toEqual([0, 'I wrote 42.\n']);
    expect(stderr).toMatch(/ 1 .*turn\n.*\n +Let me see\.\n +> bash echo 41 > answer\n +I wrote 41\./);
    expect((await work.cli('show', 'last', '--step', '2')).stdout).toMatch(/\[call bash\].*echo 42.*I wrote 42/s);
    await work.cli('rollback', 'last', '--to', '1');
    expect(work.read('answer')).toBe('41\n');
    await work.cli('rollback', 'last', '--to', '0');
    expect(work.read('answer')).toBe('0\n');
  });

  test.each([false, true])('is sent back without a sandbox too (the agent loads sessions: %s)', async (canLoad) => {
    const work = agentProject({ '': WRITES_41, 'wrong-41': WRITES_42 }, { permission: 'full', canLoad });
    expect(await work.run({ verify })).toMatchObject({ outcome: 'done', answer: 'I wrote 42.', steps: 2 });
  });

  test('is stopped by Ctrl-C, and kept', async () => {
    const work = agentProject({ '': HANGS });
    const { child, ended } = work.spawnCli(['run', 'Write it.', '--agent', work.agent]);
    await until(() => work.read('answer') === '41\n');
    child.kill('SIGINT');
    expect(await ended).toMatchObject({ code: 130, stderr: expect.stringContaining('1 changed: answer') });
  });

  test('can be given up as blocked', async () => {
    const report = await agentProject({ 'BLOCKED: ': ['I tried.\n**BLOCKED:** no password'] }).run({ verify });
    expect(report).toMatchObject({ outcome: 'failed', cause: 'blocked', reason: 'The agent is blocked: no password' });
  });

  test('goes on after a turn that was cut off', async () => {
    const work = agentProject({ '': ['I was about to', { stop: 'max_tokens' }], 'Go on': WRITES_42 });
    expect(await work.run()).toMatchObject({ outcome: 'done', answer: 'I wrote 42.', steps: 2 });
  });

  const failsAtCancel = [HANGS[0], { untilCancelled: true, error: { code: -32603, message: 'Aborted' } }];
  test.each([[HANGS], [failsAtCancel]])('gets a message in the middle of a turn (%#)', async (actions) => {
    const work = agentProject({ '': actions, 'The user says:\nMake it 42': WRITES_42 });
    const run = await work.launch();
    await until(() => work.read('answer') === '41\n');
    await run.steer('Make it 42.');
    expect(await finish(run)).toMatchObject({ outcome: 'done', answer: 'I wrote 42.', steps: 2 });
  });

  test('ends with all its processes when it is cancelled', async () => {
    const work = agentProject({ '': [{ run: 'sleep 600 >/dev/null 2>&1 & echo $! > pid' }, ...HANGS] });
    const run = await work.launch();
    await until(() => work.read('answer') === '41\n');
    expect(work.isRunning('pid')).toBe(true);
    expect(await run.cancel()).toMatchObject({ outcome: 'interrupted' });
    expect(work.isRunning('pid')).toBe(false);
  });

  test('is not changed during the check by what the agent has left running', async () => {
    const spoiler = '(until [ -e checking ]; do sleep 0.05; done; echo 7 > answer) >/dev/null 2>&1 &';
    const work = agentProject({ '': [{ run: spoiler }, ...WRITES_42] });
    const report = await work.run({ verify: `${verify}; touch checking; sleep 0.5; ${verify}` });
    expect([report.outcome, report.steps, work.read('answer')]).toEqual(['done', 1, '42\n']);
  });
});

describe('limits', () => {
  test('steps', async () => {
    const report = await agentProject({ '': WRITES_41 }).run({ verify, maxSteps: 1 });
    expect(report).toMatchObject({ cause: 'max-steps', steps: 1 });
  });

  test('time, within a turn', async () => {
    expect(await agentProject({ '': HANGS }).run({ maxTime: '2s' })).toMatchObject({ cause: 'max-time' });
  });

  test("cost, within a turn, and a loaded session's total is counted once", async () => {
    const work = agentProject({ '': [{ cost: 0.5 }, { run: 'true' }, { cost: 2 }, { hang: true }] }, { canLoad: true });
    expect(await work.run({ maxCost: 1 })).toMatchObject({ outcome: 'paused', cause: 'max-cost', cost: 2 });
    work.setScript({ '': [{ cost: 2.5 }, 'Done.'] });
    expect(await work.resume({ settings: { maxCost: 5 } })).toMatchObject({ outcome: 'done', cost: 2.5 });
  });

  const AT = '2099-01-01T00:00:00.000Z';
  const rateLimit = { '_claude/rateLimit': { status: 'rejected', resetsAt: Date.parse(AT) / 1000 } };
  test.each([
    ['in the error', [{ error: { code: -32003, message: 'Spent', data: { resetsAt: AT } } }]],
    [
      'in an update',
      [
        { update: { sessionUpdate: 'usage_update', _meta: rateLimit } },
        { error: { code: -32603, message: "You've hit your limit" } },
      ],
    ],
    ['only in an update', [{ update: { sessionUpdate: 'usage_update', _meta: rateLimit } }]],
    ['after other words', ['Let me see.', `You've hit your usage limit. Try again at ${AT}.`]],
  ])('a usage limit whose reset is stated %s, and is too far off, pauses the run', async (_, actions) => {
    const report = await agentProject({ '': actions }).run();
    expect(report).toMatchObject({ outcome: 'paused', cause: 'usage-limit', resetsAt: Date.parse(AT) });
  });

  test("a reviewing session's usage limit pauses the run too, which then goes on with the review", async () => {
    const files = { 'a.test.mjs': "import test from 'node:test';\ntest('old', () => { throw new Error('no'); });\n" };
    const mends = [{ run: "echo \"import test from 'node:test'; test('old', () => {});\" > a.test.mjs" }, 'Done.'];
    const work = agentProject({ '': mends, VERDICT: [`You've hit your usage limit. Try again at ${AT}.`] }, { files });
    expect(await work.run({ verify: 'node --test' })).toMatchObject({ cause: 'usage-limit', resetsAt: Date.parse(AT) });
    work.setScript({ VERDICT: ['VERDICT: accept'] });
    expect(await work.resume()).toMatchObject({ outcome: 'done', steps: 1 });
  });

  test('a usage limit that ends in time is waited out', async () => {
    const limit = { error: { code: 429, message: 'Quota exceeded. Please retry in 1.2s.' } };
    const work = agentProject({ '': [{ run: 'echo 41 > answer' }, limit], 'is over now': ['$PROMPT'] });
    const { outcome, answer, events } = await work.run();
    expect([outcome, work.read('answer')]).toEqual(['done', '41\n']);
    expect(answer).toMatch(/Write the answer.*is over now/s);
    const [, second] = events.filter(({ type }) => type === 'step.started');
    expect(second.at - events.find(({ type }) => type === 'tool.finished').at).toBeGreaterThanOrEqual(1200);
  });
});

describe('permissions', () => {
  test('a denied call is not made, and the agent is told why', async () => {
    const work = agentProject({ '': [{ run: 'touch forbidden' }], 'not allowed.*bash\\(touch': WRITES_42 });
    expect(await work.run({ deny: ['bash(touch*)'] })).toMatchObject({ outcome: 'done', answer: 'I wrote 42.' });
    expect(work.read('forbidden')).toBeUndefined();
  });

  test.skipIf(noSandbox)('an approval pauses the run, and holds for that call once', async () => {
    const append = { run: 'echo once >> answer' };
    const work = agentProject({ '': [append, append, 'Done.'] }, { permission: 'ask' });
    const paused = await work.run();
    expect([paused.cause, work.read('answer')]).toEqual(['approval', '0\n']);
    await paused.run.approve();
    expect([(await work.resume()).cause, work.read('answer')]).toEqual(['approval', '0\nonce\n']);
  });

  test('an agent that does not ask is refused where it would have to', async () => {
    const work = agentProject({}, { as: 'pi-acp' });
    await expect(work.run({ agent: 'pi', deny: ['bash(git push*)'] })).rejects.toThrow('without asking');
  });
});

describe('after a kill', () => {
  async function killAndResume(options, more = {}) {
    const work = agentProject({ '': HANGS, 'harness had crashed': ['$PROMPT'], ...more }, options);
    const { child, seen, ended } = work.spawnCli(['run', 'Write the answer.', '--agent', work.agent]);
    await until(() => work.read('answer') === '41\n' && seen.stderr.includes('> bash'));
    child.kill('SIGKILL');
    await ended;
    return work.resume({ message: 'And be brief.' });
  }

  test('the session is loaded, and told only what is new', async () => {
    const { answer } = await killAndResume({ canLoad: true });
    expect(answer).toContain('And be brief.');
    expect(answer).not.toMatch(/Write the answer|An old message/);
  });

  test('so is one that had shown no work, which is told the task again', async () => {
    const work = agentProject({ '': [{ exit: 9 }] }, { canLoad: true });
    await work.run();
    work.setScript({ '': ['$PROMPT'] });
    const { answer, events } = await work.resume();
    expect(events.findLast(({ type }) => type === 'acp/session').data.isLoaded).toBe(true);
    expect(answer).toContain('Write the answer');
  });

  test('an agent that fails in a loaded session without calls is briefed anew', async () => {
    const work = agentProject({ '': ['First.'] }, { canLoad: true });
    await work.run();
    work.setScript({ '': [{ error: { code: -32603, message: 'Internal error' } }], 'Your task': ['Second.'] });
    expect(await work.resume({ message: 'Again.' })).toMatchObject({ outcome: 'done', answer: 'Second.' });
  });

  test.each([
    ['cannot load sessions', {}, {}],
    ['has lost the session', { canLoad: true }, { $load: [{ error: { code: -32002, message: 'Not found' } }] }],
    ['dies of loading it', { canLoad: true }, { $load: [{ exit: 1 }] }],
  ])('an agent that %s is briefed anew', async (_, options, more) => {
    const { answer } = await killAndResume(options, more);
    expect(answer).toMatch(/Write the answer.*And be brief.*answer \(modified\)/s);
  });
});

describe('failures', () => {
  const codexError = {
    sessionUpdate: 'session_info_update',
    _meta: { codex: { threadStatus: { type: 'systemError' } } },
  };
  test.each([
    ['dies', [{ exit: 9 }], 'agent-failed', /ended before it had finished \(exit 9\).*Out of memory/],
    ['floods its output', [{ print: 'noise\n'.repeat(1000), times: 200 }], 'agent-failed', /no protocol.*noise/],
    ['sends a huge line', [{ print: 'x'.repeat(1e6), times: 40 }], 'agent-failed', /a line of more than/],
    [
      'is not signed in',
      [{ error: { code: -32000, message: 'Authentication required' } }],
      'settings',
      /not signed in.*--agent-env/,
    ],
    ['gives an error as its answer', ['API Error: 500 Oops'], 'agent-failed', /500 Oops/],
    ['marks its turn as failed', [{ update: codexError }, 'No capacity.'], 'agent-failed', /No capacity/],
    ['refuses', [{ stop: 'refusal' }], 'refused', /refused the task/],
  ])('an agent that %s fails the run, which keeps its work and can be resumed', async (_, actions, cause, reason) => {
    const work = agentProject({ '': [{ run: 'echo 41 > answer' }, ...actions] });
    expect(await work.run()).toMatchObject({ outcome: 'failed', cause, reason: expect.stringMatching(reason) });
    expect(work.read('answer')).toBe('41\n');
    work.setScript({ '': WRITES_42 });
    expect(await work.resume()).toMatchObject({ outcome: 'done' });
  });

  test('silence, at the start or in a turn', async () => {
    const work = agentProject({ '': [{ hang: true }] });
    for (const agent of ['sleep 600', work.agent]) {
      const { reason } = await work.run({ agent, stallTimeout: '2s' });
      expect(reason).toMatch(/was silent for 2.*--stall-timeout/);
    }
  });

  test('turns with nothing in them are no success', async () => {
    expect(await agentProject({}).run()).toMatchObject({ outcome: 'failed', cause: 'agent-failed', steps: 2 });
    expect(await agentProject({}).run({ verify: 'true' })).toMatchObject({ outcome: 'failed', cause: 'agent-failed' });
  });

  test('a silent turn that makes the check pass is one', async () => {
    const work = agentProject({ '': [{ runUnasked: 'echo 42 > answer' }] });
    expect(await work.run({ verify })).toMatchObject({ outcome: 'done', steps: 1 });
  });

  test('a banner on stdout, and an answer that speaks of limits, are harmless', async () => {
    const answer = 'The rate limit now gives 429, and an invalid API key 401.';
    const work = agentProject({ '': [{ print: 'Welcome!\n{"level":"info"}\n[1]\n' }, answer] });
    expect(await work.run()).toMatchObject({ outcome: 'done', answer });
  });

  test('a missing agent is named, with the way to install it', async () => {
    const work = agentProject({});
    work.env.PATH = work.path('../bin');
    await expect(work.run({ agent: 'Claude' })).rejects.toThrow('npm install -g @agentclientprotocol/claude-agent-acp');
    await expect(work.run({ agent: 'codx' })).rejects.toThrow('codex');
  });

  test('so is a command that cannot be started', async () => {
    const report = await agentProject({}).run({ agent: 'no-such-agent --acp' });
    expect(report).toMatchObject({ cause: 'settings', reason: expect.stringContaining('command not found') });
  });

  test('so is a model that the agent does not take', async () => {
    expect((await agentProject({}).run({ agentModel: 'large' })).reason).toContain('does not take --agent-model large');
  });
});
