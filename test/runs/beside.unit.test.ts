import { expect, test } from 'vitest';
import { createAppContext } from '../../src/app.ts';
import { BusyError } from '../../src/index.ts';
import { rollBack } from '../../src/runs/rollback.ts';
import { findRun } from '../../src/runs/runs.ts';
import { call } from '../../src/testing.ts';
import { bash, project } from '../support/project.ts';

const READ_ONLY = { settings: { permission: 'read-only' } };

function gate() {
  let open = (_value = undefined) => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

test("a read-only run works beside another, takes none of its changes for its own, and needs the folder's lease for more", async () => {
  const work = project({ 'a.txt': 'old\n' });
  const [questionBegun, written, finish] = [gate(), gate(), gate()];
  let questionSteps = 0;
  const question = work.run(async () => {
    if (++questionSteps === 1) return bash('ls');
    if (questionSteps > 2) return 'It is new.';
    questionBegun.open();
    await written.opened;
    return call('read', { path: 'a.txt' });
  }, READ_ONLY);
  await questionBegun.opened;
  let workSteps = 0;
  const working = work.run(async () => {
    if (++workSteps === 1) return bash('echo new > a.txt');
    written.open();
    await finish.opened;
    return 'Done.';
  });

  const { report, results } = await question;
  expect([report.outcome, results[1].text, report.findings.changes ?? []]).toEqual([
    'done',
    expect.stringContaining('new'),
    [],
  ]);
  const again = { run: report.id, message: 'And now?' };
  expect((await work.resume(['The same.'], again)).report.outcome).toBe('done');
  const withRights = { ...again, settings: { permission: 'full' } };
  await expect(work.resume(['Done.'], withRights)).rejects.toThrow(BusyError);
  finish.open();
  const worker = (await working).report;
  expect(worker.findings.changes).toEqual([{ path: 'a.txt', change: 'modified' }]);

  const later = await work.resume([bash('touch mine'), 'Done.'], withRights);
  expect(later.report.findings.changes).toEqual([{ path: 'mine', change: 'added' }]);
  const app = createAppContext({ folder: work.folder, env: work.env });
  await rollBack(app, await findRun(app, report.id), { to: 0 });
  expect([work.read('a.txt'), work.read('mine')]).toEqual(['new\n', undefined]);
  await rollBack(app, await findRun(app, worker.id), { to: 0 });
  expect(work.read('a.txt')).toBe('old\n');
});

test('a live read-only run is not deleted, and is not named as the one that holds the folder', async () => {
  const work = project();
  const finish = gate();
  async function begin(options) {
    const begun = gate();
    const ended = work.run(async () => {
      begun.open();
      await finish.opened;
      return 'Done.';
    }, options);
    await begun.opened;
    return { ended };
  }
  const { journal } = createAppContext({ folder: work.folder, env: work.env });
  const runs = [await begin(READ_ONLY)];
  expect(await journal.remove(await journal.list(), () => {})).toEqual([]);
  runs.push(await begin({}), await begin(READ_ONLY));
  const refusal = await work.run(['Done.']).catch((error) => error.message);
  finish.open();
  const [, worker] = await Promise.all(runs.map(({ ended }) => ended));
  expect(refusal).toContain(`longrein cancel ${worker.report.id}`);
});
