import { execFile, spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { parseRules } from '../../../src/core/rules.ts';
import { decidePermission } from '../../../src/features/permissions/decide.ts';
import { call } from '../../../src/testing.ts';
import { calls, endpoint, runs, says } from '../../support/endpoint.ts';
import { bash, project, steps } from '../../support/project.ts';

async function decision(mode, rules, command) {
  const workspace = { root: '/work', env: {}, sandbox: { tmp: '/tmp', realTmp: '/private' }, access: () => 'rw' };
  const policy = {
    mode,
    allow: parseRules(rules.allow),
    ask: parseRules(rules.ask),
    deny: parseRules(rules.deny),
    grants: new Set(),
  };
  return (
    await decidePermission(
      { tool: { name: 'bash', target: 'command' }, input: { command }, readOnly: false },
      policy,
      workspace,
    )
  ).decision;
}

describe('each part of a command line is judged', () => {
  test.each([
    ['git log | head -3', 'allow'],
    ['git log -3 2>&1 >/dev/null && head "a b"', 'allow'],
    ['git log > out/log', 'allow'],
    ['git log > log', 'ask'],
    ['git logs', 'ask'],
    ['git log; rm a', 'ask'],
    ['head $(rm a)', 'ask'],
    ['head <(rm a)', 'ask'],
    ['PAGER=rm git log', 'ask'],
    ['PATH=. ; git log', 'ask'],
    ['./git log', 'ask'],
    ['head <<END\n`rm a`\nEND', 'ask'],
    ['git log "', 'ask'],
  ])('with git log and head allowed, %j: %s', async (command, expected) => {
    expect(await decision('ask', { allow: ['Bash(git log:*)', 'bash(head)', 'write(out/**)'] }, command)).toBe(
      expected,
    );
  });

  test.each([
    ['git commit -m "push it" && echo git push', 'allow'],
    ['true && git push origin', 'deny'],
    ['/usr/bin/git -C . "pu"sh', 'deny'],
    ['X=1 timeout 5 git push', 'deny'],
    ["bash -c 'echo $(git push)'", 'deny'],
    ['eval git push', 'deny'],
    ['echo git push | sh', 'deny'],
    ['$GIT push', 'deny'],
    ['x=push; git $x', 'deny'],
    ['trap "git push" EXIT', 'deny'],
    ['echo x | bash -o pipefail', 'deny'],
    ['. <(echo x)', 'deny'],
    ['command -v bash; bash --version; git add $x', 'allow'],
    ['echo x >> secrets/a', 'deny'],
    ['npm publish', 'ask'],
  ])('with git push denied, %j: %s', async (command, expected) => {
    expect(
      await decision(
        'auto',
        { deny: ['bash(git push)', 'write(secrets)'], ask: ['bash(npm publish*)'], allow: ['bash'] },
        command,
      ),
    ).toBe(expected);
  });
});

test('a deny rule holds in every mode, through links and searches, and tells the model why', async () => {
  const work = project({ 'app/.env': 'word', other: 'word' });
  work.sh('ln -s app/.env link');
  const script = steps([
    call('read', { path: 'link' }),
    call('grep', { pattern: 'word' }),
    call('write', { path: 'new', content: '' }),
  ]);
  const { results } = await work.run(script, { settings: { deny: ['read(.env)', 'write'] } });
  expect(results.map(({ text }) => text)).toEqual([
    expect.stringContaining('rule read(.env)'),
    'other:1:word',
    expect.stringContaining('rule write'),
  ]);
});

describe('an approval', () => {
  test('pauses the run, counts for one call, and is on record with who gave it', async () => {
    const work = project({}, 'ask');
    const pay = runs('echo once >> log');
    expect((await work.cli('run', 'Go.', ...(await endpoint([pay, pay, says('Done.')])).flags)).code).toBe(3);
    expect([
      (await work.cli('resume', 'last')).code,
      (await work.cli('approve', 'last')).code,
      work.read('log'),
    ]).toEqual([3, 0, undefined]);
    expect((await work.cli('resume', 'last')).code).toBe(3);
    await work.cli('deny', 'last', 'Once is enough.');
    expect([
      (await work.cli('resume', 'last')).code,
      work.read('log'),
      (await work.cli('approve', 'last')).code,
    ]).toEqual([0, 'once\n', 2]);
    expect((await work.cli('show', 'last', '--audit')).stdout).toMatch(
      /^1 +command +allowed +mode ask +\S+ +bash echo once >> log\n2 +command +denied/m,
    );
    expect((await work.cli('show', 'last', '--step', '2')).stdout).toContain('Denied by the user: Once is enough.');
  });

  test('for always is remembered for that project, and for that command', async () => {
    const work = project({ 'sub/a': '' }, 'ask');
    await work.run([bash('touch a')]);
    await work.cli('approve', 'last', '--always');
    await work.resume(['Done.']);
    const outcome = async (command, more = {}) => (await work.run([bash(command), 'Done.'], more)).report.outcome;
    expect([
      await outcome('touch a'),
      await outcome('touch a b'),
      await outcome('touch a', { folder: work.path('sub') }),
    ]).toEqual(['done', 'paused', 'paused']);
  });

  test.skipIf(process.platform !== 'linux' || spawnSync('script', ['--version']).status !== 0)(
    'is asked in a terminal',
    async () => {
      const work = project({}, 'ask');
      const { flags } = await endpoint([calls('write', { path: 'made', content: 'new\n' }), says('Done.')]);
      const command = [process.execPath, `${process.cwd()}/dist/cli/main.cjs`, 'run', 'Go.', ...flags].join(' ');
      const child = execFile('script', ['-qec', command, '/dev/null'], { cwd: work.folder, env: work.env });
      let shown = '';
      child.stdout.on('data', (text) => {
        shown += text;
        if (text.includes('[y]es')) child.stdin.write('y\n');
      });
      expect([await new Promise((resolve) => child.on('exit', resolve)), work.read('made')]).toEqual([0, 'new\n']);
      expect(shown).toMatch(/\+new\s+"Always" allows, in this project, any change to made/);
    },
  );
});

test("a folder's own settings start nothing and widen nothing until they are trusted, and again once they change", async () => {
  const work = project({
    'longrein.yaml': 'verify: touch started\nallowHost: [npm]\nmaxCost: 99\nmaxSteps: 7\ndeny: [grep]\n',
  });
  work.write('../.config/longrein/longrein.yaml', 'maxCost: 1\ndeny: [find]\n');
  const { events } = await work.run(['Done.']);
  expect(events[0].settings).toMatchObject({ maxCost: 1, maxSteps: 7, deny: ['find', 'grep'] });
  expect([work.read('started'), events[1].text]).toEqual([
    undefined,
    expect.stringMatching(/verify, allowHost, maxCost.*--trust/),
  ]);

  await work.run(['Done.'], { trust: true });
  expect((await work.run(['Done.'])).events[0].settings.verify).toBe('touch started');
  work.write('longrein.yaml', 'verify: touch other\n');
  expect((await work.run(['Done.'])).events[0].settings.verify).toBeUndefined();
});
