import { expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { cast } from '../support/jobs.ts';
import { bash, project } from '../support/project.ts';

test('exports hold the children: ATIF with its references whole, and JSON lines', async () => {
  const work = project();
  const { report } = await work.run(
    cast({ 'Do the job': [call('bash', 'nonsense'), call('agent', { task: 'Help' })], Help: [bash('echo hi')] }),
  );
  const atif = JSON.parse((await work.cli('export', 'last', '--format', 'atif')).stdout);
  const [child] = atif.subagent_trajectories;
  const results = atif.steps.flatMap(({ observation }) => observation?.results ?? []);
  expect(results.flatMap((each) => each.subagent_trajectory_ref ?? [])).toEqual([
    { trajectory_id: child.trajectory_id },
  ]);
  expect(atif.steps.flatMap(({ tool_calls = [] }) => tool_calls.map((each) => each.arguments))).toEqual([
    { unreadable: 'nonsense' },
    { task: 'Help' },
  ]);
  expect(child.steps.find(({ source }) => source === 'agent').observation.results).toMatchObject([
    { source_call_id: 'c1', content: 'hi' },
  ]);
  expect(atif.final_metrics.total_prompt_tokens).toBe(report.usage.input);

  const lines = (await work.cli('export', 'last')).stdout.trim().split('\n').map(JSON.parse);
  expect([...new Set(lines.map(({ run }) => run))]).toEqual([report.id, child.trajectory_id]);
});

test('an exported page has no secret of a .env file', async () => {
  const work = project({ '.env': 'DB_PASSWORD=dummy9value8for7test\n' });
  await work.run([bash('echo X=1 >> .env; cp .env copy'), 'Done.']);
  expect((await work.cli('export', 'last', '--format', 'html')).stdout.includes('dummy9value')).toBe(false);
});
