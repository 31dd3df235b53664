import { existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project } from '../../support/project.ts';
import { sampleOf } from '../../support/sampling.ts';
import { lastLine } from '../../support/suites.ts';

const TASKS = readdirSync('suites/starter').filter((name) => existsSync(`suites/starter/${name}/task.toml`));

test('a task of the starter suite fails untouched, and passes with its solution', async () => {
  const work = project();
  const tasks = sampleOf(TASKS, 6);
  const flags = ['--json', ...tasks.flatMap((name) => ['--task', name])];
  const report = lastLine(await work.cli('eval', 'compare', 'starter', 'command:true', 'solution', ...flags));
  const odd = report.trials.filter(
    ({ contestant, status }) => status !== (contestant === 'true' ? 'failed' : 'passed'),
  );
  expect([odd, report.skipped]).toEqual([[], []]);
  expect([TASKS.length, report.trials.length]).toEqual([36, 2 * tasks.length]);
});
