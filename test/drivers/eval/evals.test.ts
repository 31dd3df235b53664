import { existsSync, readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { calls, refuse, runs, says } from '../../support/endpoint.ts';
import { COMMIT } from '../../support/jobs.ts';
import { bash, project, steps, times, until } from '../../support/project.ts';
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

  test.skipIf(noSandbox || process.platform !== 'linux')(
    "gives a task its container's paths, however its files were saved",
    async () => {
      const files = taskFiles('a', '', {
        'instruction.md': '\ufeffTask a: make /app/done.txt.\r\n',
        'task.toml': '\ufeffversion = "1.0"\r\n\r\n[Verifier]\r\nTimeout_Sec = "30"\r\n',
        'tests/test.sh':
          '\ufeff#!/bin/bash\r\ncmp /app/done.txt /tests/wanted && echo \'{"reward": 1.0}\' > /logs/verifier/reward.json\r\n',
        'tests/wanted': 'fresh\nmore\n',
      });
      const replies = [
        calls('write', { path: '/app/half.txt', content: 'more\n' }),
        runs('cd /app'),
        runs('cat start.txt half.txt > done.txt; ! touch /new'),
      ];
      const server = await scripted(({ step }) => replies[step]);
      const [boxed, open] = await Promise.all(
        ['auto', 'full'].map((mode) => project(files, mode).cli('eval', 'suite', '--json', ...server.flags)),
      );
      expect(outcomes(lastLine(boxed))).toEqual({ a: 'passed' });
      expect(server.requests.at(-1).body.messages.at(-1).content).toContain('That path is read-only');
      expect([open.code, lastLine(open).skipped[0].why]).toEqual([1, expect.stringContaining("container's paths")]);
    },
  );

  test('pauses at its budget, survives a kill, and repeats no trial', async () => {
    const work = project(suiteOf(['a', 'b', 'c']));
    const [log, gate] = [work.path('../log'), work.path('../gate')];
    const server = await scripted(
      ({ step, task }) =>
        [runs(`echo ${task} >> ${log}; touch done.txt`), task === 'c' ? runs(`touch ${gate}; sleep 30`) : undefined][
          step
        ],
    );
    const paused = await work.cli('eval', 'suite', '--concurrency', '1', '--max-steps', '3', '--json', ...server.flags);
    expect([paused.code, lastLine(paused)]).toMatchObject([3, { outcome: 'paused', passed: 1 }]);

    const { child, ended } = work.spawnCli(['resume', 'last', '--max-steps', '100']);
    await until(() => existsSync(gate));
    expect((await work.run(['It is free.'])).report.outcome).toBe('done');
    child.kill('SIGKILL');
    await ended;
    const done = await work.cli('resume', lastLine(paused).id, '--json');
    expect([done.code, lastLine(done).passed, work.read('../log')]).toEqual([0, 3, 'a\nb\nc\n']);
  });

  test('a trial that is interrupted in a command or in its tests begins anew, and is not taken for a failure', async () => {
    const work = project();
    const wait = (name) => `[ -f ${work.base}/${name} ] || { touch ${work.base}/${name}; sleep 30; }`;
    const files = taskFiles('a', '', { 'tests/test.sh': `rm done.txt || exit 1; ${wait('testing')}` });
    for (const [path, text] of Object.entries(files)) work.write(path, text);
    const first = ['eval', 'suite', '--contestant', `command:${wait('working')}; touch done.txt`];
    for (const [args, sign] of [
      [first, '../working'],
      [['resume', 'last'], '../testing'],
    ]) {
      const { child, ended } = work.spawnCli(args);
      await until(() => work.read(sign) === '');
      child.kill('SIGINT');
      expect((await ended).code).toBe(130);
    }
    expect(outcomes(lastLine(await work.cli('resume', 'last', '--json')))).toEqual({ a: 'passed' });
  });

  test('time that is lost to an outage is an error, and the sequence goes on from there with its memory', async () => {
    const work = project(suiteOf(['s-1', 's-2', 's-3'], () => 'sequence = "s"'));
    let isDown = true;
    const server = await scripted(({ task, step, text }) => {
      if (task === 's-1')
        return step ? undefined : calls('memory_save', { title: 'Use touch', content: 'Always.', kind: 'preference' });
      if (isDown) return refuse(503, { error: { message: 'Overloaded' } });
      return text.includes('Use touch') ? solving({ step }) : undefined;
    });
    const first = lastLine(await work.cli('eval', 'suite', '--task-time', '4s', '--json', ...server.flags));
    expect(outcomes(first)).toEqual({ 's-1': 'false-claim', 's-2': 'error', 's-3': 'error' });
    isDown = false;
    expect((await work.cli('resume', 'last', '--model', 'openai-compatible/other')).stderr).toContain(
      'Resume with that model',
    );
    const again = lastLine(await work.cli('resume', 'last', '--model', 'openai-compatible/test', '--json'));
    expect(outcomes(again)).toEqual({ 's-1': 'false-claim', 's-2': 'passed', 's-3': 'passed' });
  });

  test('the tasks of a sequence share a memory, and no others do', async () => {
    const work = project(suiteOf(['s-9', 's-10', 'z'], (name) => (name === 'z' ? '' : 'sequence = "s"')));
    const lesson = {
      kind: 'rule',
      title: 'To make done.txt, use touch',
      content: 'Nothing else makes it.',
      evidence: ['c1'],
    };
    const server = await scripted(({ purpose, task, step, text }) => {
      if (purpose === 'memory') return says(JSON.stringify([lesson]));
      return task === 's-9' || text.includes(lesson.title) ? solving({ step }) : undefined;
    });
    const report = lastLine(
      await work.cli(
        'eval',
        'compare',
        'suite',
        'default',
        'no-memory',
        '--lessons',
        '1',
        '--concurrency',
        '1',
        '--json',
        ...server.flags,
      ),
    );
    const passed = report.trials
      .filter(({ status }) => status === 'passed')
      .map(({ contestant, task }) => `${contestant} ${task}`);
    expect(passed).toEqual(['default s-9', 'default s-10', 'no-memory s-9']);
    expect(report.comparisons).toMatchObject([{ verdict: 'no evidence', tasks: 2, worse: 1 }]);
    expect(existsSync(`${work.home}/memory`)).toBe(false);
  });

  test('runs a task that needs an image on the docker back end', async () => {
    const work = project(
      {
        ...taskFiles('a', '[environment]\nmemory_mb = 2048', {
          'environment/Dockerfile': 'FROM debian',
          'tests/test.sh': 'test -f done.txt -a -f built',
        }),
      },
      'auto',
    );
    // It stands in for the client: it notes its arguments, and runs the keeper with no container round it.
    const client = `#!/bin/bash\nprintf '%s\\n' "$*" >> ${work.base}/arguments
      case $1 in build) echo sha256:1;; create) echo c1;; inspect) echo /srv/code;; cp) touch "$3/built";;
      run) while [ "$1" != --entrypoint ]; do shift; done; shift 3; exec bash "$@";; esac`;
    work.write('../bin/docker', client, { mode: 0o755 });
    const server = await scripted(solving);
    const env = { PATH: `${work.base}/bin:${work.env.PATH}` };
    const result = await work.spawnCli(['eval', 'suite', '--sandbox', 'docker', '--json', ...server.flags], { env })
      .ended;
    expect(outcomes(lastLine(result))).toEqual({ a: 'passed' });
    const [agent, tests] = work.read('../arguments').match(/^run .*/gm);
    expect(agent).toMatch(/--memory 2147483648.*"target=\/srv\/code".*bash sha256:1/);
    expect([agent.includes('/tests'), tests.includes('"target=/tests"')]).toEqual([false, true]);
  });

  test.each([
    [{ 'suite/a/task.toml': '[agent]\ntimeout_sec = = 3' }, [], /a\/task.toml:2: /],
    [
      { 'suite/a/task.toml': '[verifier]\ntimeout_sec = 1\n[agent]\n\ntimeout_sec = "long"' },
      [],
      /task.toml:5: timeout_sec: expected a number/,
    ],
    [{ 'suite/b/instruction.md': 'Do it.' }, [], /b needs a tests\/test.sh/],
    [{}, ['--task', 'b'], /No task of suite fits "b"/],
    [{}, ['--repeats', 'many'], /--repeats is "many"/],
    [
      {},
      ['--task-cost', '1', '--model', 'openai-compatible/x', '--base-url', 'http://127.0.0.1:9/v1'],
      /prices of .* are not known/,
    ],
    [{}, ['--contestant', 'no-memroy'], /Did you mean no-memory\?/],
  ])('refuses bad input before anything runs: %#', async (files, flags, error) => {
    const work = project({ ...suiteOf(['a']), ...files });
    const { code, stderr } = await work.cli('eval', 'suite', ...flags);
    expect([code, stderr, existsSync(`${work.home}/runs`)]).toEqual([2, expect.stringMatching(error), false]);
  });
});

describe('eval compare', () => {
  test('tells a real difference from none, with other agents among the contestants', async () => {
    const work = project({
      ...suiteOf(times(7, (number) => `t${number}`)),
      ...taskFiles('t1', '', { 'instruction.md': "Task t1: '$(touch injected)' done.txt" }),
    });
    const server = await scripted(({ step, tools }) => (tools.includes('read') ? solving({ step }) : undefined));
    const other = `other=command:[ "$(cat)" = "$TASK" ] && [ ! -f injected ] && touch done.txt; echo '{"input": 70}' > "$USAGE_FILE"`;
    const { code, stdout } = await work.cli(
      'eval',
      'compare',
      'suite',
      'default',
      'minimal',
      other,
      '--disable',
      'browser',
      '--min-pass',
      '50%',
      ...server.flags,
    );
    expect(stdout).toContain(
      'minimal is worse than default (-100 points; better on 0 and worse on 7 of 7 tasks; p = 0.031).',
    );
    expect(stdout).toContain('other against default: no evidence of a difference (+0 points');
    expect(stdout).toMatch(/^other +7 of 7 +100% \(65% to 100%\) +0 +0 +- +70 /m);
    expect(code).toBe(1);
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
      task: 'Mend the value.',
      settings: { verify: 'bash check.sh' },
    });
    const added = await work.cli('eval', 'add', 'last');
    expect([added.stdout, added.stderr]).toEqual([
      `${work.home}/suites/regressions/mend-the-value\n`,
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

  test('takes the tests that the run has added, so work on a check that passed at the start makes a task too', async () => {
    const work = project({ 'tests/a.sh': 'true\n' });
    await work.run(steps([bash('touch made; echo "test -f made" >> tests/a.sh')]), {
      settings: { verify: 'for each in tests/*; do sh $each || exit; done' },
    });
    await work.cli('eval', 'add', 'last');
    const report = lastLine(await work.cli('eval', 'compare', 'regressions', 'command:true', 'solution', '--json'));
    expect(report.contestants.map(({ passed }) => passed)).toEqual([0, 1]);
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
