// Another agent in the jobs that are made of child runs, and in doctor and the inspector.
import { expect, test } from 'vitest';
import { buildStepDetail, createRowBuilder } from '../../../src/views/outline.ts';
import { ANSWER_CHECK, agentProject } from '../../support/agents.ts';
import { COMMIT } from '../../support/jobs.ts';
import { lastLine, scripted, suiteOf } from '../../support/suites.ts';

test("plans and builds a project, whose limit counts the agent's cost", async () => {
  const list = JSON.stringify([{ id: 'one', description: 'One', check: 'test -f one', passes: false }]);
  const work = agentProject({
    'Prepare a project': [{ run: `echo '${list}' > feature_list.json` }, { cost: 1 }, 'Planned.'],
    'There is no init.sh': [{ run: 'echo true > init.sh' }, 'Planned again.'],
    'this one feature': [{ cost: 2 }, { hang: true }],
  });
  work.sh(`git init -q && ${COMMIT} Start`);
  expect((await work.cli('project', 'Make one.', '--agent', work.agent, '--max-cost', '2.5')).code).toBe(3);
  work.setScript({ '': [{ run: 'touch one' }, 'Built.'] });
  expect(await work.resume({ settings: { maxCost: 9 } })).toMatchObject({ outcome: 'done', cost: 3 });
  expect(work.sh('git ls-files one')).toBe('one\n');
});

test("does a queue's tasks and their reviews, each with its own cost, and waits out a usage limit", async () => {
  const limit = { error: { code: 429, message: 'Quota exceeded. Please retry in 1s.' } };
  const work = agentProject(
    {
      'Make one': [{ run: 'touch one' }, { cost: 1 }, 'Made one.'],
      'Make two': [{ run: 'touch two' }, limit],
      'Make three': [{ cost: 9 }, { hang: true }],
      'usage-limit': [{ run: 'touch two-more' }, 'Made two.'],
      VERDICT: ['VERDICT: accept'],
    },
    { files: { '../tasks.md': '- Make one\n- Make two\n- Make three\n' } },
  );
  work.sh(`git init -q && ${COMMIT} Start`);
  const flags = ['--agent', work.agent, '--verify', 'test -f one -o -f two', '--task-cost', '5', '--json'];
  const { tasks } = lastLine(await work.cli('queue', '../tasks.md', ...flags));
  expect(tasks.toSorted((a, b) => a.name.localeCompare(b.name))).toMatchObject([
    { outcome: 'done', cost: 1 },
    { cause: 'task-cost', cost: 9 },
    { outcome: 'done' },
  ]);
  const { branch } = tasks.find(({ name }) => name.includes('two'));
  expect(work.sh(`git ls-tree --name-only ${branch}`)).toBe('answer\ntwo\ntwo-more\n');
});

test('is sent back by --reviews, which a fresh session of its own answers', async () => {
  const work = agentProject({
    '': [{ run: 'echo 41 > answer' }, 'First try.'],
    'One too few': [{ run: 'echo 42 > answer' }, 'Second try.'],
    '(?=.*VERDICT).*\\+41': ['One too few.\nVERDICT: reject'],
    '(?=.*VERDICT).*\\+42': ['VERDICT: accept'],
  });
  expect(await work.run({ reviews: 2 })).toMatchObject({ outcome: 'done', answer: 'Second try.', steps: 2 });
});

test('does the tasks of an eval with no model, and is one arm of a comparison', async () => {
  const work = agentProject({ '': [{ run: 'touch done.txt' }, { cost: 0.5 }, 'Done.'] }, { files: suiteOf(['a']) });
  const alone = await work.cli('eval', './suite', '--agent', work.agent, '--json');
  expect(lastLine(alone).trials).toMatchObject([{ status: 'passed', cost: 0.5 }]);

  const { flags } = await scripted(() => undefined);
  const both = await work.cli(
    'eval',
    'compare',
    './suite',
    'longrein',
    `other=agent:${work.agent}`,
    '--json',
    ...flags,
  );
  const statuses = Object.fromEntries(lastLine(both).trials.map(({ contestant, status }) => [contestant, status]));
  expect(statuses).toEqual({ longrein: 'failed', other: 'passed' });
});

test("an eval's --task-cost ends a trial within a turn", async () => {
  const work = agentProject({ '': [{ cost: 2 }, { hang: true }] }, { files: suiteOf(['a']) });
  const result = await work.cli('eval', './suite', '--agent', work.agent, '--task-cost', '1', '--json');
  expect(lastLine(result).trials).toMatchObject([{ status: 'failed', kind: 'task-cost' }]);
});

test('doctor lists the agents that it finds, and asks for no model beside one', async () => {
  const work = agentProject({}, { as: 'codex-acp' });
  const { code, stdout } = await work.cli('doctor', '--agent', 'codex');
  expect(stdout).toMatch(/ok +agent +codex: .*codex-acp/);
  expect(code).toBe(0);
});

test("the inspector has a row for each turn, with the agent's words and calls", async () => {
  const work = agentProject({
    '': [{ run: 'echo first' }, 'One.'],
    'harness.*Not done': [{ run: 'echo 42 | tee answer' }, 'Two.'],
  });
  const { events } = await work.run({ verify: ANSWER_CHECK });
  const rows = [];
  events.forEach(createRowBuilder(rows));
  expect(rows.slice(1)).toMatchObject([
    { line: 'One.', hasError: true },
    { line: 'Two.', hasEdits: true },
  ]);
  const detail = buildStepDetail(events.slice(rows[2].seq - 1), rows[2].call, []);
  expect(detail).toMatchObject({
    text: 'Two.\n\n',
    calls: [{ line: 'bash echo 42 | tee answer', status: 'ok', text: '42\n' }],
  });
});
