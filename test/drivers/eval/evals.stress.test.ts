// Evals that are interrupted, run in sequences or compare many trials.
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { calls, refuse, runs, says } from '../../support/endpoint.ts';
import { bash, project, steps, times, until } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { lastLine, outcomes, scripted, suiteOf, taskFiles } from '../../support/suites.ts';
import { limit, TIMED } from '../../support/time-limits.ts';

const solving = ({ step }) => (step ? undefined : runs('touch done.txt'));

describe('eval', () => {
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
    const work = project(suiteOf(['a', 'b', 'c']), 'full');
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
    const work = project({}, 'full');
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

  test(
    'time that is lost to an outage is an error, and the sequence goes on from there with its memory',
    TIMED,
    async () => {
      const work = project(suiteOf(['s-1', 's-2', 's-3'], () => 'sequence = "s"'));
      let isDown = true;
      const server = await scripted(({ task, step, text }) => {
        if (task === 's-1')
          return step
            ? undefined
            : calls('memory_save', { title: 'Use touch', content: 'Always.', kind: 'preference' });
        if (isDown) return refuse(503, { error: { message: 'Overloaded' } });
        return text.includes('Use touch') ? solving({ step }) : undefined;
      });
      const first = lastLine(await work.cli('eval', 'suite', '--task-time', `${limit(4)}s`, '--json', ...server.flags));
      expect(outcomes(first)).toEqual({ 's-1': 'false-claim', 's-2': 'error', 's-3': 'error' });
      isDown = false;
      expect((await work.cli('resume', 'last', '--model', 'openai-compatible/other')).stderr).toContain(
        'Resume with that model',
      );
      const again = lastLine(await work.cli('resume', 'last', '--model', 'openai-compatible/test', '--json'));
      expect(outcomes(again)).toEqual({ 's-1': 'false-claim', 's-2': 'passed', 's-3': 'passed' });
    },
  );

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
