import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { call } from '../../src/testing.ts';
import { cast, of, REFUSAL, taskOf } from '../support/jobs.ts';
import { bash, news, project, until, whole } from '../support/project.ts';
import { noSandbox } from '../support/sandbox.ts';
import { agent, LEAD, repository, task } from '../support/subagents.ts';

const together = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) });
const heard = (requests, text) => whole(of(requests, text).at(-1));

describe('a helper', () => {
  test('has a fresh context, and returns a bounded result with its outcome', async () => {
    const script = cast({
      [LEAD]: [together(agent('Talk'), agent('Break'))],
      Talk: ['word '.repeat(20_000)],
      Break: [REFUSAL],
    });
    const { report, results, requests } = await project().run(script);
    expect(taskOf(of(requests, 'Talk')[0])).not.toContain(LEAD);
    expect(results).toMatchObject([
      { status: 'ok', text: expect.stringMatching(/^\[helper(-2)?: done.*left out/s) },
      { status: 'error', text: expect.stringMatching(/^\[helper(-2)?: failed, wrong-request.*suspended/) },
    ]);
    // The two start side by side, so either may get the first name.
    expect(results.map(({ text }) => /^\[([\w-]+)/.exec(text)[1]).sort()).toEqual(['helper', 'helper-2']);
    expect(results[0].text.length).toBeLessThan(7000);
    expect(report).toMatchObject({ outcome: 'done', children: 2, steps: 3 });
  });

  test('has no more rights than its role and its parent', async () => {
    const role = '---\ndescription: Scribe\ntools: Write, Task\n---\nYou only write.';
    const work = project({ '.claude/agents/scribe.md': role });
    const write = (path) => call('write', { path, content: 'x' });
    const script = cast({
      [LEAD]: [agent('Look', { role: 'explorer' }), agent('Note', { role: 'Scribe' }), agent('x', { role: 'scirbe' })],
      Look: [write('one'), agent('Below')],
      Note: [write('allowed'), write('denied'), agent('Below')],
      Below: [bash('touch two')],
    });
    const { requests, results } = await work.run(script, { settings: { deny: ['write(denied)'] } });
    expect(work.sh('ls')).toBe('allowed\n');
    expect(of(requests, 'Note')[0].system).toContain('You only write.');
    expect(results[2].text).toContain('Did you mean scribe?');
  });

  test('is bounded in depth and in number', async () => {
    const many = together(agent('Split'), agent('Split'), agent('Split'), agent('Split'), agent('Split'));
    const { report, requests } = await project().run(cast({ '': [many] }));
    expect(report).toMatchObject({ outcome: 'done', children: 16 });
    expect(Math.max(...requests.map(({ run }) => run.split('-').length))).toBe(3);
  });

  test('in the background is waited for at the end, and can be stopped', async () => {
    const hangs = ({ signal }) => sleep(60_000, 'Late.', { signal });
    const slow = () => sleep(300, 'The answer is 42.');
    const lead = [
      together(agent('Slow', { background: true }), agent('Hang', { background: true, name: 'stuck' })),
      () => sleep(100, call('team_stop', { name: 'stuck' })),
    ];
    const { report, requests } = await project().run(cast({ [LEAD]: lead, Slow: [slow], Hang: [hangs] }));
    expect(report.outcome).toBe('done');
    expect(heard(requests, LEAD)).toContain('The answer is 42.');
    expect(heard(requests, LEAD)).toContain('[stuck: interrupted, cancelled');
  });

  test('that needs approval pauses the tree, even from the background', async () => {
    const work = project({}, 'ask');
    const script = cast({
      [LEAD]: [agent('Write', { background: true }), call('team_wait')],
      Write: [call('write', { path: 'x', content: 'x' })],
    });
    expect((await work.run(script)).report.cause).toBe('approval');
    expect((await work.cli('approve', 'last')).code).toBe(0);
    expect([(await work.resume(script)).report.outcome, work.read('x')]).toEqual(['done', 'x']);
  });
});

describe.each(noSandbox ? ['full'] : ['full', 'auto'])('helpers that write, with --permission %s', (permission) => {
  test("work apart and are merged; a conflict is the lead's task", async () => {
    const work = repository({ 'node_modules/dep/index.js': 'installed\n', '.gitignore': 'node_modules\n' }, permission);
    work.write('uncommitted', 'mine\n');
    const second = async () => {
      await until(() => work.read('one'));
      return bash('echo two | tee two > shared');
    };
    const script = cast({
      [LEAD]: [together(agent('One'), agent('Two'))],
      One: [bash('cat uncommitted node_modules/dep/index.js > one; echo one > shared')],
      Two: [second],
    });
    const { results, requests, report } = await work.run(script);
    expect([work.read('one'), work.read('shared'), work.read('two')]).toEqual([
      'mine\ninstalled\n',
      'one\n',
      undefined,
    ]);
    expect(results[1]).toMatchObject({
      status: 'error',
      text: expect.stringMatching(/conflicts.* shared.*Added as task 1/s),
    });
    expect(work.sh(/git diff \S+ \S+/.exec(results[1].text)[0])).toContain('+two');
    expect(news(requests.at(-1))).toContain('tasks that are not done');
    expect(report.findings.changes.map(({ path }) => path).sort()).toEqual(['one', 'shared']);
    expect(work.sh('git worktree list | wc -l; git log --oneline | wc -l').split(/\s+/).join('')).toBe('11');
  });
});

test('work that breaks the check is not merged, and work that does not yet fix it is', async () => {
  const work = repository();
  const script = cast({
    [LEAD]: [agent('Half'), agent('Rest'), agent('Harm')],
    Half: [bash('touch a')],
    Rest: [bash('touch b')],
    Harm: [bash('rm a')],
  });
  const { results, report } = await work.run(script, { settings: { verify: 'ls a b' } });
  expect(results.map(({ text }) => /The check \w+|Not merged/.exec(text)[0])).toEqual([
    'The check still',
    'The check passes',
    'Not merged',
  ]);
  expect(report.outcome).toBe('done');
});

test("a helper's ignored files come along, and rules that name whole paths hold in its worktree", async () => {
  const work = repository({ '.gitignore': 'out\n', 'out/old': 'mine', 'a.pem': 'key' });
  const helper = [
    bash('mkdir out; echo theirs | tee out/old out/new'),
    call('read', { path: 'a.pem' }),
    call('write', { path: 'b.lock', content: '' }),
  ];
  const { results, requests } = await work.run(cast({ [LEAD]: [agent('Write')], Write: helper }), {
    settings: { deny: ['read(~/work/*.pem)', `write(${work.folder}/*.lock)`] },
  });
  expect([work.read('out/new'), work.read('out/old'), work.read('b.lock')]).toEqual(['theirs\n', 'mine', undefined]);
  expect(results[0].text).toMatch(/dropped.*out\/old/);
  expect(news(of(requests, 'Write')[2])).toContain('Denied');
});

describe('a team', () => {
  test('claims are atomic, and a task gets the work of those before it', async () => {
    const work = repository();
    const mine = (request) => /Yours: Task (\d)/.exec(whole(request))?.[1];
    const worker = [
      task('claim'),
      (request) => (mine(request) ? call('team') : call('team_wait', { for: 1 })),
      (request) => (mine(request) ? call('team') : task('claim')),
      (request) => bash(mine(request) === '1' ? 'echo base > first' : 'cp first second'),
      (request) => task('done', { task: Number(mine(request)) }),
    ];
    const lead = [
      together(task('add', { title: 'Base' }), task('add', { title: 'Copy', after: [1] })),
      together(agent('Work'), agent('Work')),
    ];
    const { report } = await work.run(cast({ [LEAD]: lead, Work: worker }));
    expect(work.read('second')).toBe('base\n');
    expect(report.findings.team.tasks.map(({ owner, isDone }) => isDone && owner).sort()).toEqual([
      'helper',
      'helper-2',
    ]);
  });

  test('messages and handed-over tasks arrive, and the task of one that ends is open again', async () => {
    const lead = [
      together(agent('Wait', { background: true, name: 'ann' })),
      task('add', { title: 'Count' }),
      task('hand_over', { task: 1, to: 'ann' }),
      call('team_wait', { for: 'ann' }),
    ];
    const script = cast({
      [LEAD]: lead,
      Wait: [call('team_wait'), call('team_send', { to: 'lead', text: 'No time.' })],
    });
    const { report, requests } = await project().run(script);
    expect(heard(requests, 'You are ann')).toContain('From lead: This is yours now. Task 1');
    expect(heard(requests, LEAD)).toMatch(/From ann: No time.*without marking task 1/s);
    expect(report.findings.team.tasks[0].owner).toBeUndefined();
  });

  test('waits that can never end are ended', async () => {
    const script = cast({
      [LEAD]: [call('team_wait'), together(agent('One', { name: 'a' }), agent('Two', { name: 'b' }))],
      One: [() => sleep(50, call('team_wait', { for: 'b' }))],
      Two: [() => sleep(50, call('team_wait', { for: 'a' }))],
    });
    const { results, requests } = await project().run(script);
    expect(results[0].text).toContain('can never end');
    expect(['You are a', 'You are b'].map((name) => heard(requests, name).includes('can never end')).sort()).toEqual([
      false,
      true,
    ]);
  });

  test('a member is told when a file that it has read changes, and not of its own changes', async () => {
    const work = repository({ own: 'old\n' });
    let hasRead = false;
    const waits = () => {
      hasRead = true;
      return call('team_wait', { for: 'writer' });
    };
    const writes = () => until(() => hasRead).then(() => bash('echo new > shared'));
    const lead = [
      together(call('read', { path: 'shared' }), call('read', { path: 'own' })),
      bash('echo new > own'),
      together(agent('Read'), agent('Write', { name: 'writer' })),
    ];
    const { requests } = await work.run(
      cast({ [LEAD]: lead, Read: [call('read', { path: 'shared' }), waits], Write: [writes] }),
    );
    for (const who of [LEAD, 'You are helper']) expect(heard(requests, who)).toContain('since you read them: shared.');
  });

  test("--team briefs the lead, from the built-in team or the user's own", async () => {
    const work = project({ '.longrein/teams/Docs.md': '\ufeffHave a writer write.\r\n' });
    const first = async (team) => taskOf((await work.run(['Done.'], { settings: { team } })).requests[0]);
    expect(await first('software')).toMatch(/product.*architecture.*development.*test/s);
    expect(await first('docs')).toContain('Have a writer write.');
    expect((await work.run([], { settings: { team: 'sofware' } })).report).toMatchObject({
      cause: 'settings',
      reason: expect.stringContaining('Did you mean software?'),
    });
  });
});
