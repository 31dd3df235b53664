import { describe, expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { graph, nodes } from '../../support/graphs.ts';
import { COMMIT, cast, job } from '../../support/jobs.ts';
import { bash, project } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';

const notices = (events) => events.flatMap(({ type, text }) => (type === 'notice' ? text : [])).join('\n');

describe('--setup', () => {
  test("runs before the first check, and what it writes is not the model's work", async () => {
    const work = project({}, 'full');
    const settings = { setup: 'echo once >> setups', verify: 'cat setups >> ../seen; test -f ok' };
    const { report } = await work.run([bash('touch ok'), 'Done.'], { settings });
    expect([report.outcome, work.read('../seen')?.slice(0, 5)]).toEqual(['done', 'once\n']);
    expect(report.findings.changes).toEqual([{ path: 'ok', change: 'added' }]);
  });

  test('runs again on resume only if it has changed', async () => {
    const work = project();
    await work.run(['Done.'], { settings: { setup: 'echo first >> setups' } });
    await work.resume(['Done.'], { message: 'More.' });
    const { report } = await work.resume(['Done.'], { message: 'More.', settings: { setup: 'echo second >> setups' } });
    expect([work.read('setups'), report.findings.changes]).toEqual(['first\nsecond\n', []]);
  });

  test('that fails ends the run before any request, and runs again on resume', async () => {
    const work = project();
    const { report, requests } = await work.run([], { settings: { setup: 'cat missing-list' } });
    expect([report.cause, requests.length]).toEqual(['settings', 0]);
    expect(report.reason).toMatch(/set-up failed \(exit 1\).*missing-list: No such file.*Fix/s);
    work.write('missing-list', '');
    expect((await work.resume(['Done.'])).report.outcome).toBe('done');
  });

  test.skipIf(noSandbox)('names the host that the sandbox refused', async () => {
    const { report } = await project({}, 'auto').run([], {
      settings: { setup: 'sleep 0.5; curl -fsS http://packages.invalid/list' },
    });
    expect(report.reason).toContain('--allow-host packages.invalid');
  });

  test('has its server ended, and the user is told', async () => {
    const work = project();
    const { events } = await work.run(['Done.'], { settings: { setup: 'sleep 60 & echo $! > pid' } });
    expect([work.isRunning('pid'), notices(events)]).toEqual([false, expect.stringContaining('--verify')]);
  });

  test("in a folder's own settings needs trust", async () => {
    const work = project({ 'longrein.yaml': 'setup: touch ran' });
    const { events } = await work.run(['Done.']);
    expect([work.read('ran'), notices(events)]).toEqual([undefined, expect.stringContaining('ignored: setup')]);
  });

  test('runs once for a graph, and not for the nodes in its folder', async () => {
    const work = graph(nodes({ id: 'a', action: 'One.' }, { id: 'b', action: 'Two.' }));
    const { report } = await job('graph', work, cast({}), { setup: 'echo once >> setups' });
    expect([report.outcome, work.read('setups'), report.findings.changes]).toEqual(['done', 'once\n', []]);
  });

  test("runs in a helper's worktree", async () => {
    const work = project({ '.gitignore': 'made\n' });
    work.sh(`git init -q; ${COMMIT} start`);
    const script = cast({
      'Do the job': [call('tool_call', { name: 'agent', arguments: { task: 'Help.' } })],
      'Help.': [bash('cp made where')],
    });
    await work.run(script, { settings: { setup: 'pwd > made' } });
    expect([work.read('made'), work.read('where')]).toEqual([`${work.folder}\n`, expect.stringContaining('/annex/')]);
  });
});
