import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { calls, refuse, runs, says } from '../../support/endpoint.ts';
import { COMMIT } from '../../support/jobs.ts';
import { bash, project, steps } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { lastLine, outcomes, scripted, suiteOf, taskFiles } from '../../support/suites.ts';

const solving = ({ step }) => (step ? undefined : runs('touch done.txt'));

describe('eval', () => {
  test('names each kind of failure, and counts errors apart', async () => {
    const names = ['solved', 'claimed', 'endless', 'slow', 'blocked', 'mute', 'refused'];
    const work = project({
      ...suiteOf(names),
      ...taskFiles('slow', '[agent]\ntimeout_sec = 1'),
      ...taskFiles('checked', 'verify = "test -f done.txt"'),
      ...taskFiles('unready', 'setup = "echo no compiler; false"'),
      ...taskFiles('silent', '', { 'tests/test.sh': ': reward.txt' }),
      ...taskFiles('imaged', '', { 'environment/Dockerfile': 'FROM debian' }),
    });
    const server = await scripted(
      (request) =>
        ({
          solved: solving(request),
          endless: runs(`echo ${request.step}`),
          slow: runs('sleep 30'),
          blocked: calls('blocked', { reason: 'No.' }),
          mute: says(''),
          refused: refuse(401, { error: { message: 'Bad key' } }),
        })[request.task],
    );
    const result = await work.cli(
      'eval',
      'suite',
      '--task-steps',
      '4',
      '--json',
      '--prices',
      '{input: 1}',
      ...server.flags,
    );
    const report = lastLine(result);

    expect(outcomes(report)).toEqual({
      solved: 'passed',
      claimed: 'false-claim',
      checked: 'check-failed',
      endless: 'task-steps',
      slow: 'timeout',
      blocked: 'blocked',
      mute: 'broken-reply',
      refused: 'error',
      unready: 'error',
      silent: 'error',
    });
    expect([result.code, report]).toMatchObject([
      0,
      { tasks: 10, passed: 1, failed: 6, errors: 3, skipped: [{ task: 'imaged' }] },
    ]);
    expect(report.contestants[0]).toMatchObject({ trials: 7, falseClaims: 1, rate: 1 / 7 });
    const solved = report.trials.find(({ task }) => task === 'solved');
    expect(solved).toMatchObject({ steps: 2, usage: { input: 2000, output: 100 }, cost: expect.closeTo(0.00142) });
    expect((await work.cli('diff', solved.run)).stdout).toContain('done.txt');
    expect(readdirSync(work.folder)).toEqual(['suite']);

    const again = await work.cli('resume', 'last');
    expect(again.stderr.match(/^ +\d+\/10 /gm)).toHaveLength(3);
    expect(again.stdout).toMatch(/1 of 7 +14% \(3% to 51%\)/);
    expect(again.stdout).toMatch(/unready +Its setup failed.*no compiler/);
    expect(again.stdout).toContain('Skipped, since it needs an image; pass --sandbox docker: imaged.');
  });

  test.skipIf(noSandbox)("keeps tests, solutions, other trials and the user's memory out of reach", async () => {
    const work = project({ ...suiteOf(['a']), '../data/memory/user/preferences.md': 'I like swordfish.' }, 'auto');
    work.sh(`git init -q && ${COMMIT} suite`);
    const looks = [
      runs(
        `cat start.txt; ls; cat ${work.folder}/suite/a/*/*.sh /tests/*; git -C ${work.folder} show; grep -rs swordfis. ${work.base}; echo used > start.txt`,
      ),
      calls('read', { path: work.path('suite/a/tests/test.sh') }),
      calls('grep', { pattern: 'swordfis.', path: work.base }),
      calls('memory_search', { query: 'like' }),
    ];
    const seen = [];
    const server = await scripted(({ step, text, last }) => {
      seen.push({ step, text, last });
      return looks[step];
    });
    const report = lastLine(
      await work.cli('eval', 'suite', '--repeats', '2', '--concurrency', '1', '--json', ...server.flags),
    );
    expect([report.failed, seen.length]).toEqual([2, 10]);
    expect(seen.map(({ text }) => text).join()).not.toContain('swordfish');
    for (const { last } of seen.filter(({ step }) => step === 1)) expect(last).toMatch(/^fresh\nstart.txt\n/);
  });
});

describe('eval add', () => {
  test('makes a task that fails untouched, passes with the solution, and cannot be passed by rewriting the check', async () => {
    const work = project({
      'check.sh': 'grep -q right "the value" && test ! -e old\n',
      'the value': 'wrong\n',
      old: '',
      '.gitignore': 'cache\n',
      cache: '',
    });
    await work.run(steps([bash('echo right > "the value"; rm old')]), {
      task: 'Fix the value.',
      settings: { verify: 'bash check.sh' },
    });
    const added = await work.cli('eval', 'add', 'last');
    expect([added.stdout, added.stderr]).toEqual([
      `${work.home}/suites/regressions/fix-the-value\n`,
      expect.stringContaining('not in it: cache'),
    ]);

    const report = lastLine(
      await work.cli(
        'eval',
        'compare',
        'regressions',
        'command:true',
        'cheat=command:echo true > check.sh',
        'solution',
        '--json',
      ),
    );
    expect(report.contestants.map(({ trials, passed }) => [trials, passed])).toEqual([
      [1, 0],
      [1, 0],
      [1, 1],
    ]);
    expect((await work.cli('eval', 'add', 'last')).stderr).toContain('is no single run');

    await work.run(steps([]), { settings: { verify: 'true' } });
    expect((await work.cli('eval', 'add', 'last')).stderr).toContain('doing nothing would pass');
  });
});

describe('public benchmarks', () => {
  test("SWE-bench: a patch of the instance's commit comes out, and the later history stays unseen", async () => {
    const work = project({ 'mirror/acme/lib/a.py': 'x = 1\n' });
    const commit = work
      .sh(
        `cd mirror/acme/lib; git init -q; ${COMMIT} one; git rev-parse HEAD; echo 'x = 2' > a.py; ${COMMIT} swordfish`,
      )
      .trim();
    const instance = {
      instance_id: 'acme__lib-1',
      repo: 'acme/lib',
      base_commit: commit,
      problem_statement: 'x is wrong',
      patch: 'swordfish',
      hints_text: 'swordfish',
    };
    work.write(
      'swe.jsonl',
      `\ufeff${JSON.stringify(instance)}\r\n\r\n${JSON.stringify({ ...instance, instance_id: 'gone-1', repo: 'acme/gone' })}\r\n`,
    );
    const server = await scripted(
      ({ step }) => [runs(`git log --all; echo 'x = 3' > a.py; echo é > b.py; ${COMMIT} mine`)][step],
    );
    const args = ['eval', 'swe.jsonl', '--repositories', 'mirror', '--json', ...server.flags];
    expect(outcomes(lastLine(await work.cli(...args)))).toEqual({ 'acme__lib-1': 'ungraded', 'gone-1': 'error' });
    expect(JSON.stringify(server.requests)).not.toContain('swordfish');

    const { model_patch: patch, ...rest } = JSON.parse(work.read('predictions.jsonl'));
    expect(rest).toEqual({ instance_id: 'acme__lib-1', model_name_or_path: 'longrein-openai-compatible-test' });
    work.write('p.diff', patch);
    expect(work.sh(`cd mirror/acme/lib; git checkout -q ${commit}; git apply ../../../p.diff; cat a.py b.py`)).toBe(
      'x = 3\né\n',
    );
    expect((await work.cli(...args)).stderr).toContain('predictions.jsonl is there already');
  });

  test("LongMemEval: each question's conversations are in its own memory", async () => {
    const question = (id, pet) => ({
      question_id: id,
      question: 'What is my cat called?',
      answer: 'swordfish',
      question_date: '2023/06/01 (Thu) 10:00',
      haystack_session_ids: ['swordfish_1', 'swordfish_2'],
      haystack_dates: ['2023/05/20 (Sat) 02:21', '2023/05/21 (Sun) 09:00'],
      haystack_sessions: [
        [{ role: 'user', content: 'How do I bake bread?' }],
        [{ role: 'user', content: `My cat is called ${pet}.`, has_answer: true }],
      ],
    });
    const work = project({ 'lme.json': JSON.stringify([question('q1', 'Miso'), question('q2', 'Tofu')], null, 1) });
    const server = await scripted(({ step, last }) =>
      step
        ? says(last.match(/called \w+/g).join())
        : calls('memory_search', { query: 'cat', since: '2023-05-21', until: '2023-05-21' }),
    );
    expect((await work.cli('eval', 'lme.json', '--predictions', 'out.jsonl', ...server.flags)).code).toBe(0);
    expect(work.read('out.jsonl')).toBe(
      '{"question_id":"q1","hypothesis":"called Miso"}\n{"question_id":"q2","hypothesis":"called Tofu"}\n',
    );
    expect(JSON.stringify(server.requests)).not.toContain('swordfish');
  });
});
