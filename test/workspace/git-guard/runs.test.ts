import { existsSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { endpoint, runs, says } from '../../support/endpoint.ts';
import { cast, job } from '../../support/jobs.ts';
import { bash, news, project, steps, until } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';

const COMMIT = 'git commit -q --allow-empty -m one';

/** What is planted only touches a marker in the test's own folder, which the sandbox cannot write. */
function repositories(setUp = '') {
  const work = project({ a: 'a' }, 'auto');
  const marker = `${work.base}/marker`;
  work.write('../.gitconfig', '[user]\nname = U\nemail = u@example.com\n[protocol "file"]\nallow = always\n');
  const fill = (text) =>
    text
      .replaceAll('MONITOR', `core.fsmonitor 'touch ${marker}; false'`)
      .replace(
        /HOOK ([^\s;]+)/g,
        `{ mkdir -p $(dirname $1); printf '#!/bin/sh\\ntouch ${marker}\\n' > $1; chmod +x $1; }`,
      );
  work.sh(fill(`set -e; ${setUp}`));
  /** Whether the user's git, outside the sandbox, runs what was planted. */
  function isRunBy(command) {
    rmSync(marker, { force: true });
    work.sh(`{ ${command}; } > /dev/null 2>&1; true`);
    return existsSync(marker);
  }
  return { ...work, fill, isRunBy };
}

const TOP = `git init -q; git add a; ${COMMIT}`;
const NESTED = `${TOP}; git init -q lib; (cd lib; ${COMMIT})`;
const SUBMODULE = `${TOP}; git init -q ../source; (cd ../source; ${COMMIT}); git submodule -q add ../source libs/sub`;
const [IN_LIB, COMMIT_IN_LIB] = ['git -C lib status', `cd lib && ${COMMIT}`];
const MANY_FOLDERS = 'mkdir many; (cd many; seq 600 | xargs mkdir)';

/** What the user has, what the run does, and the user's next command. */
const PLANTS = {
  'a new nested repository': [TOP, 'git init -q lib; git -C lib config MONITOR', IN_LIB],
  'a new repository at the top': ['', 'git init -q; HOOK .git/hooks/pre-commit', COMMIT],
  'one in node_modules': [
    TOP,
    'git init -q node_modules/a/b; git -C node_modules/a/b config MONITOR',
    'git -C node_modules/a/b status',
  ],
  'one in a large tree': [
    MANY_FOLDERS,
    'git init -q many/9/lib; git -C many/9/lib config MONITOR',
    'git -C many/9/lib status',
  ],
  'one whose name is not UTF-8': ['', "git init -q $'\\xff'; git -C $'\\xff' config MONITOR", "git -C $'\\xff' status"],
  'one in folders that are locked': [
    '',
    'git init -q d/lib; git -C d/lib config MONITOR; chmod 500 d/lib/.git; chmod 100 d',
    'git -C d/lib status; chmod -R 700 d',
  ],
  'a bare one': [TOP, 'git init -q --bare b; HOOK b/hooks/update', 'git push b HEAD:refs/heads/x'],
  'one behind a .git file': ['', 'git init -q --separate-git-dir store lib; git -C lib config MONITOR', IN_LIB],
  'one behind a link into .git': [
    TOP,
    'git init -q lib; git -C lib config MONITOR; mv lib/.git .git/objects/x; ln -s ../.git/objects/x lib/.git',
    IN_LIB,
  ],
  'a linked worktree': [
    `${TOP}; git config extensions.worktreeConfig true`,
    'git worktree add -q lib; git -C lib config --worktree MONITOR',
    IN_LIB,
  ],
  'a commondir': [
    TOP,
    'cp -r .git other; rm other/HEAD; git config -f other/config MONITOR; echo ../other > .git/commondir',
    'git status',
  ],
  "the user's nested repository": [NESTED, 'git -C lib config MONITOR', IN_LIB],
  'a config that is a link': [
    NESTED,
    'mv lib/.git/config c; git config -f c MONITOR; ln -s ../../c lib/.git/config',
    IN_LIB,
  ],
  'a replaced .git': [NESTED, 'rm -rf lib/.git; git init -q lib; HOOK lib/.git/hooks/pre-commit', COMMIT_IN_LIB],
  'a hooks folder that is a link': [
    NESTED,
    'HOOK h/pre-commit; rm -r lib/.git/hooks; ln -s ../../h lib/.git/hooks',
    COMMIT_IN_LIB,
  ],
  'a new include': [NESTED, 'git config -f more MONITOR; git -C lib config include.path ../../more', IN_LIB],
  "the user's include": [`${TOP}; git config include.path ../more`, 'git config -f more MONITOR', 'git status'],
  "the user's hooksPath": [`${TOP}; git config core.hooksPath h`, 'HOOK h/pre-commit', COMMIT],
  "the user's global hooksPath": [
    'git config --global core.hooksPath h',
    'git init -q lib; HOOK lib/h/pre-commit',
    COMMIT_IN_LIB,
  ],
  "what the user's hook links to": [
    `${NESTED}; touch lib/s; ln -s ../../s lib/.git/hooks/pre-commit`,
    'HOOK lib/s',
    COMMIT_IN_LIB,
  ],
  'a submodule': [SUBMODULE, 'git -C libs/sub config MONITOR', 'git status'],
  "a submodule's moved git folder": [
    SUBMODULE,
    'mv .git/modules .git/old; cp -r .git/old .git/modules; HOOK .git/modules/libs/sub/hooks/pre-commit',
    `cd libs/sub && ${COMMIT}`,
  ],
  'a rebase that is under way': [
    `${TOP}; echo b > a; git commit -qam two`,
    'GIT_SEQUENCE_EDITOR="sed -i 1ibreak" git rebase -qi HEAD~ 2> /dev/null; HOOK h; echo exec ./h >> .git/rebase-merge/git-rebase-todo',
    'git rebase --continue',
  ],
};

describe.skipIf(noSandbox)("the user's git runs nothing of the run's", () => {
  test.each(Object.entries(PLANTS))('from %s', async (_, [setUp, plant, next]) => {
    const unguarded = repositories(`${setUp || ':'}; ${plant}`);
    expect(unguarded.isRunBy(next)).toBe(true);

    const work = repositories(setUp);
    const { report } = await work.run(steps([bash(work.fill(plant))]));
    expect([work.isRunBy(next), report.findings['git-guard']?.length > 0]).toEqual([false, true]);
  });

  test('already while the model thinks; the model is told, harmless settings stay, and the rest is kept', async () => {
    const work = repositories(TOP);
    const script = [
      bash(work.fill('git init -q lib; cd lib; git config user.name M; git config MONITOR; git remote add o ../x')),
      call('write', { path: 'lib/.git/hooks/pre-commit', content: 'hook' }),
    ];
    const seen = [];
    const { report, requests } = await work.run(() => {
      seen.push(work.isRunBy(IN_LIB));
      return script.shift() ?? 'Done.';
    });
    expect(seen).toEqual([false, false, false]);
    expect(news(requests[1])).toContain('lib/.git/config (core.fsmonitor)');
    expect(work.sh('cd lib; git config user.name; git remote')).toBe('M\no\n');
    expect(report.findings['git-guard'].map(({ keptAt }) => readFileSync(keptAt, 'utf8'))).toEqual([
      expect.stringContaining('fsmonitor'),
      'hook',
    ]);
  });

  test("since it cannot write a submodule's hooks, nor a file that the config includes, and yet submodules can be updated", async () => {
    const work = repositories(`${SUBMODULE}; touch more; git config include.path ../more`);
    const plants = [
      'HOOK .git/modules/libs/sub/hooks/pre-commit',
      'git config -f more MONITOR',
      'git submodule update',
    ];
    const { results } = await work.run(steps(plants.map((plant) => bash(work.fill(plant)))));
    expect(results.map(({ status }) => status)).toEqual(['error', 'error', 'ok']);
  });

  test('from a process that a command has left behind, or from the check', async () => {
    const work = repositories(NESTED);
    const later = '(until [ -e go ]; do sleep 0.01; done; git -C lib config MONITOR; touch gone) > /dev/null 2>&1 &';
    const script = [bash(work.fill(later))];
    await work.run(async () => {
      if (script.length) return script.shift();
      work.write('go', '');
      await until(() => work.read('gone') === '');
      return 'Done.';
    });
    expect(work.isRunBy(IN_LIB)).toBe(false);
    await work.run(steps([]), { settings: { verify: work.fill('git -C lib config MONITOR') } });
    expect(work.isRunBy(IN_LIB)).toBe(false);
  });

  test("from a graph's command or its helper", async () => {
    const work = repositories(NESTED);
    const command = JSON.stringify(work.fill('git -C lib config MONITOR'));
    work.write(
      'job.yaml',
      `nodes:\n  - {id: one, run: ${command}}\n  - {id: two, action: Plant., input: one, tools: [bash]}\n`,
    );
    const { report } = await job(
      'graph',
      work,
      cast({ 'Plant.': [bash(work.fill('HOOK lib/.git/hooks/pre-commit'))] }),
    );
    expect([work.isRunBy(COMMIT_IN_LIB), report.findings['git-guard'].length]).toEqual([false, 2]);
  });

  test('after a rollback has brought back a repository whose config was written in place', async () => {
    const work = repositories(NESTED);
    const plant = 'git config -f more MONITOR; cat more >> lib/.git/config; rm -rf lib';
    await work.run(steps([bash(work.fill(plant))]));
    await work.cli('rollback', 'last', '--to', '0');
    expect([work.read('lib/.git/HEAD'), work.isRunBy(IN_LIB)]).toEqual([expect.stringContaining('ref:'), false]);
  });

  test('in a worktree', async () => {
    const work = repositories(TOP);
    const plant = bash(work.fill('git init -q --bare b; HOOK b/hooks/update'));
    const { report } = await work.run(steps([plant]), { settings: { worktree: true } });
    expect(work.isRunBy(`git push ${report.folder}/b HEAD:refs/heads/x`)).toBe(false);
    expect(work.sh(`git ls-tree --name-only ${report.findings.worktree} b/config b/hooks/update`)).toBe('b/config\n');
  });

  test.each(['SIGINT', 'SIGKILL'])('after %s in the middle of the command', async (signal) => {
    const work = repositories(TOP);
    const plant = runs(work.fill('git init -q lib; git -C lib config MONITOR; touch planted; sleep 60'));
    const { child, ended } = work.spawnCli(['run', 'Go.', ...(await endpoint([plant, says('Done.')])).flags]);
    await until(() => work.read('planted') === '');
    child.kill(signal);
    await ended;
    await until(() => !work.read('lib/.git/config').includes('fsmonitor'));
    const { stdout, stderr } = await work.cli('resume', 'last');
    expect(stdout + stderr).toContain('lib/.git/config (core.fsmonitor)');
  });
});

test.skipIf(noSandbox)('resume makes the sweep if the process that waits for a death has died too', async () => {
  const work = repositories(TOP);
  const plant = runs(work.fill('git init -q lib; git -C lib config MONITOR; touch planted; sleep 60'));
  const { child, ended } = work.spawnCli(['run', 'Go.', ...(await endpoint([plant, says('Done.')])).flags]);
  await until(() => work.read('planted') === '');
  process.kill(Number(work.sh(`pgrep -P ${child.pid} -f git-guard.cjs`)), 'SIGKILL');
  child.kill('SIGKILL');
  await ended;
  expect(work.isRunBy(IN_LIB)).toBe(true);
  await work.cli('resume', 'last');
  expect(work.isRunBy(IN_LIB)).toBe(false);
});

describe.skipIf(noSandbox)("what is the user's stays", () => {
  const OWN = `${NESTED}; git -C lib config alias.st '!git status'; HOOK lib/.git/hooks/pre-commit`;

  test('when the run moves or copies their repository, and their hook comes back when the run rewrites it', async () => {
    const work = repositories(OWN);
    const hook = work.read('lib/.git/hooks/pre-commit');
    const script = [
      'cp -r lib copy',
      'mv lib moved; git -C moved remote add o ../x',
      'echo x >> moved/.git/hooks/pre-commit',
    ];
    const { report } = await work.run(steps(script.map((command) => bash(command))));
    for (const name of ['copy', 'moved'])
      expect([work.sh(`git -C ${name} config alias.st`), work.read(`${name}/.git/hooks/pre-commit`)]).toEqual([
        '!git status\n',
        hook,
      ]);
    expect(report.findings['git-guard'].map(({ path }) => path)).toEqual(['moved/.git/hooks/pre-commit']);
  });

  test.each([':', MANY_FOLDERS])('when they change it between two commands (%s)', async (more) => {
    const work = repositories(`${OWN}; ${more}`);
    const theirs = 'git init -q new; for each in . lib new; do git -C $each config core.pager mine; done';
    await work.calls(
      // The sandbox's own start leaves a process for a moment.
      ['bash', { command: 'while pgrep -x node; do sleep 0.01; done' }],
      () => work.sh(`sleep 0.02; ${theirs}; sleep 0.02`),
      ['bash', { command: 'for each in . lib; do git -C $each config core.editor program; done' }],
    );
    for (const each of ['.', 'lib', 'new'])
      expect(work.sh(`git -C ${each} config --get-regexp 'core.(pager|editor)'`)).toBe('core.pager mine\n');
  });

  test("when they change the workspace's own config while a command is at work", async () => {
    const work = repositories(TOP);
    const command = 'touch began; until [ -e go ]; do sleep 0.01; done; git config core.editor program';
    const running = work.run(steps([bash(command)]));
    await until(() => work.read('began') === '');
    work.sh('git config core.pager mine');
    await new Promise((resolve) => setTimeout(resolve, 50));
    work.write('go', '');
    await running;
    expect(work.sh("git config --get-regexp 'core.(pager|editor)'")).toBe('core.pager mine\n');
  });
});
