import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openDatabase } from '../../src/journal/sqlite.ts';
import { call } from '../../src/testing.ts';
import { bash, project, steps } from '../support/project.ts';

const COUNT = [1, 2, 3].map((number) => bash(`echo ${number} >> log; echo said-${number * 11}`));

describe('replay', () => {
  test('goes to a step, or one step at a time', async () => {
    const work = project();
    await work.run([...COUNT, 'Done.']);
    expect((await work.cli('replay', 'last', '--to', '2')).stdout).toMatch(/Step 2.*said-22\n\n$/s);
    expect((await work.spawnCli(['replay', 'last', '--step'], { input: '\nq\n' }).ended).stdout).toMatch(
      /said-11\n\n$/,
    );
    expect((await work.cli('replay', 'last', '--to', '9')).code).toBe(2);
  });

  test('--check holds across compactions, resumes and helpers, and names the first request that differs', async () => {
    const work = project();
    const lead = [...COUNT, call('compact', { summary: 'Counted.' }), call('agent', { task: 'Help' })];
    await work.run(steps(lead), { settings: { maxSteps: 2 } });
    const { report } = await work.resume(steps(lead.slice(2)), { message: 'Go on.', settings: { maxSteps: null } });
    expect(await work.cli('replay', 'last', '--check')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^7 requests/),
    });

    const database = openDatabase(join(work.home, 'runs', report.id, 'journal.db'), 0);
    database.exec("UPDATE events SET event = replace(event, 'said-22', 'other')");
    database.close();
    expect(await work.cli('replay', 'last', '--check')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('step 3 of run'),
    });
  });
});
