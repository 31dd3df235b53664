// Another agent in projects and evals, which start many runs.
import { expect, test } from 'vitest';
import { agentProject } from '../../support/agents.ts';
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

test('an agent that is one arm of a comparison gets the --agent-model', async () => {
  const work = agentProject({}, { files: suiteOf(['a']) });
  const arms = ['solution', `agent:${work.agent}`];
  const { stdout } = await work.cli('eval', 'compare', './suite', ...arms, '--agent-model', 'large', '--json');
  expect(stdout).toContain('does not take --agent-model large');
});

test("an eval's --task-cost ends a trial within a turn", async () => {
  const work = agentProject({ '': [{ cost: 2 }, { hang: true }] }, { files: suiteOf(['a']) });
  const result = await work.cli('eval', './suite', '--agent', work.agent, '--task-cost', '1', '--json');
  expect(lastLine(result).trials).toMatchObject([{ status: 'failed', kind: 'task-cost' }]);
});
