// Another agent in a queue and in reviews, and in doctor and the inspector.
import { expect, test } from 'vitest';
import { buildStepDetail, createRowBuilder } from '../../../src/views/outline.ts';
import { ANSWER_CHECK, agentProject } from '../../support/agents.ts';
import { COMMIT } from '../../support/jobs.ts';
import { lastLine } from '../../support/suites.ts';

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
