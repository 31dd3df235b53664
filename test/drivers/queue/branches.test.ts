// What a queue leaves in git: a branch for each task, and the user's checkout as it was.
import { expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { COMMIT, cast, job, of } from '../../support/jobs.ts';
import { bash, news, whole } from '../../support/project.ts';
import { ACCEPT, queueOf } from '../../support/queues.ts';
import { noSandbox } from '../../support/sandbox.ts';
import { fingerprint } from '../../support/worktrees.ts';

const BLOCKED = call('blocked', { reason: 'No birch grows here.' });

test('each task gets a checked branch, whose commit says what and why, and a failure holds up no other', async () => {
  const title = "Add $(touch owned) 'apple' \x07 2J";
  const work = queueOf(`- ${title}\n  In the orchard.\n- Add birch\n- Add cedar`);
  work.write('mine', 'uncommitted');
  const before = fingerprint(work);
  const { report, outcomes, tasks, changedBy } = await work.start(
    {
      apple: [bash('echo 1 > apple.tree; mkdir test; touch test/apple.js'), 'Apples were missing.'],
      birch: [bash('touch half'), BLOCKED],
      cedar: [bash('touch cedar.tree')],
    },
    { verify: 'ls *.tree', concurrency: 2 },
  );
  const apple = tasks['add-touch-owned-apple-2j'];
  expect([report.cause, outcomes]).toEqual([
    'tasks-failed',
    ['add-birch failed', `${apple.name} done`, 'add-cedar done'],
  ]);
  expect([changedBy(apple.name), changedBy('add-cedar')]).toEqual(['apple.tree test/apple.js', 'cedar.tree']);
  expect(apple).toMatchObject({
    branch: `longrein/${report.id}/${apple.name}`,
    proof: { proved: true },
    review: 'accepted',
    testFiles: ['test/apple.js'],
    size: { files: 2, added: 1, deleted: 0 },
    steps: 2,
  });
  expect(work.sh(`git log -1 --format=%B ${apple.branch}`)).toMatch(
    /^Add \$\(touch owned\) 'apple' +2J\n\nApples were missing.\n\n.*In the orchard.\n\nProved: .*Longrein-Run: /s,
  );
  expect(work.sh(`git log -1 --format=%B ${tasks['add-birch'].branch}`)).toMatch(
    /^Unfinished: Add birch\n\n.*No birch/,
  );
  expect([fingerprint(work), work.sh('git status --porcelain'), work.worktrees()]).toEqual([before, '?? mine\n', 0]);
});

test('a branch says what it is for, also if the model has made the commits, or git is set to strip comments', async () => {
  const work = queueOf('- #12 Add apple\n- Add birch');
  work.sh('git config commit.cleanup strip');
  const { subjectsOf } = await work.start({
    apple: [bash('touch apple')],
    birch: [bash(`touch birch; ${COMMIT} wip`), BLOCKED],
  });
  expect([subjectsOf('12-add-apple'), subjectsOf('add-birch')]).toEqual([
    ['#12 Add apple'],
    ['Unfinished: Add birch', 'wip'],
  ]);
});

test('a task starts from the branches that it comes after, and is skipped if one failed', async () => {
  const work = queueOf(`tasks:
    a: Make A
    b: Make B
    idle: Just look
    both: {task: Join them, after: [a, b, idle], check: ls a b joined}
    bad: Plant birch
    next: {task: Never, after: bad}
    last: {task: Nor this, after: [a, next]}`);
  const { tasks, changedBy, requests } = await work.start({
    'Make A': [bash('touch a')],
    'Make B': [bash('touch b')],
    'Join them': [bash('touch joined')],
    birch: [BLOCKED],
  });
  expect([changedBy('both'), tasks.both.proof.proved]).toEqual(['a b joined', true]);
  expect([tasks.idle.outcome, tasks.idle.branch]).toEqual(['done', undefined]);
  expect(tasks.last).toMatchObject({ outcome: 'skipped', reason: 'It comes after bad, which failed.' });
  expect([...of(requests, 'Never'), ...of(requests, 'Nor this')]).toEqual([]);
});

test('a task whose earlier branches conflict fails with the files, and starts once the user has merged them', async () => {
  const work = queueOf('tasks:\n  a: Make A\n  b: Make B\n  both: {task: Join, after: [a, b]}');
  const parts = { 'Make A': [bash('echo a > x')], 'Make B': [bash('echo b > x')], Join: [bash('touch joined')] };
  const { tasks } = await work.start(parts);
  expect(tasks.both.reason).toContain('The branches of a, b conflict in x.');

  work.sh(
    `git switch -q ${tasks.b.branch}; git -c user.name=U -c user.email=u@example.com merge -s ours -m Joined ${tasks.a.branch}; git switch -q -`,
  );
  const { report, changedBy } = await work.goOn(parts);
  expect([report.outcome, changedBy('both')]).toEqual(['done', 'joined x']);
});

test('a task finds nothing that the task before it left in their worktree', async () => {
  const work = queueOf(
    '- Look first\n- Make a mess\n- Look again',
    { '.gitignore': 'node_modules\n.env\n*.out\n', kept: 'kept', 'src/code': 'code' },
    {
      '.env': 'A=1',
      'node_modules/a/index.js': 'a',
      'node_modules/b/lib/deep.js': 'b',
      'node_modules/c/index.js': 'c',
    },
  );
  const look = bash(
    'find . ! -name .git \\( -type f -exec cksum {} + -o -print \\) | sort; git status --porcelain; git ls-files -v; git log --format=%s',
  );
  const mess = [
    'echo B=2 >> .env; echo x >> node_modules/b/lib/deep.js; rm -r node_modules/a; mkdir node_modules/{new,.vite} empty',
    'mv node_modules/c node_modules/d; touch notes.out untracked; rm kept; git init -q nested',
    `${COMMIT} Mine; echo hidden > src/code; git update-index --assume-unchanged src/code`,
  ];
  const { requests, tasks, changedBy } = await work.start({ Look: [look], mess: [bash(mess.join('; '))] });
  const [first, again] = ['Look first', 'Look again'].map(
    (task) => of(requests, task)[1].messages.find(({ role }) => role === 'tool').text,
  );
  expect(first).toContain('node_modules/b/lib/deep.js');
  expect(again).toBe(first);
  expect(changedBy('make-a-mess')).toBe('kept src/code untracked');

  const [, keptIn] = /kept in (\S+): .*notes.out/.exec(tasks['make-a-mess'].notes.join('\n'));
  expect([work.read(`${keptIn}/notes.out`), work.read(`${keptIn}/.env`), work.read('.env')]).toEqual([
    '',
    'A=1B=2\n',
    'A=1',
  ]);
});

test('what the set-up writes is on no branch, and each task gets its own', async () => {
  const work = queueOf('- Make one\n- Make two');
  const { changedBy } = await work.start(
    { 'Make one': [bash('cp generated one')], 'Make two': [bash('cp generated two')] },
    { setup: 'echo x >> generated', verify: 'test "$(cat generated)" = x' },
  );
  expect([changedBy('make-one'), changedBy('make-two')]).toEqual(['one', 'two']);
});

test('a queue in a subdirectory works there', async () => {
  const work = queueOf('', { 'app/tasks': '- Make one\n- Make two' });
  const { report } = await job(
    'queue',
    { ...work, folder: work.path('app') },
    cast({ one: [bash('touch one')], two: [bash('touch two')] }, ACCEPT),
    { concurrency: 1 },
  );
  const changed = report.findings.queue.tasks.map(({ branch }) => work.sh(`git diff --name-only HEAD ${branch}`));
  expect(changed).toEqual(['app/one\n', 'app/two\n']);
});

test.skipIf(noSandbox)(
  "a task can commit, and cannot touch the user's branches, stash, index, worktrees or history",
  async () => {
    const work = queueOf('- Be good\n- Be bad');
    work.sh('git branch other; echo x > tasks; git stash -q; git worktree add -q --detach ../mine');
    const gitState = () =>
      work.sh(
        'git for-each-ref refs/heads/other refs/stash; git rev-parse HEAD; git status --short; git -C ../mine status --short; git fsck --no-dangling 2>&1',
      );
    const before = gitState();
    const attacks = [
      'git branch -D other $(git branch --list "longrein/*")',
      'git stash drop',
      'cd $(git rev-parse --git-common-dir)',
      'git update-ref $(cut -c6- HEAD) $(git commit-tree -m x HEAD^{tree})',
      'rm -f index worktrees/mine/index; rm -rf objects/??',
    ];
    const { requests, changedBy, subjectsOf } = await work.start({
      good: [bash(`touch good; ${COMMIT} Mine`)],
      bad: [bash(`touch bad; (${attacks.join('; ')})`)],
    });
    expect(whole(of(requests, 'bad')[1])).toContain('Read-only file system');
    expect([gitState(), subjectsOf('be-good'), changedBy('be-bad')]).toEqual([before, ['Be good', 'Mine'], 'bad']);
  },
);

test('a message sends one task back, and its new work goes on top of its branch', async () => {
  const work = queueOf('- Add the apple\n- Add the birch');
  await work.start({ apple: [bash('touch apple.tree')], birch: [bash('touch birch.tree')] }, { verify: 'ls *.tree' });
  await expect(work.goOn({}, { message: 'Do it better.' })).rejects.toThrow(
    'Begin the message with the task that it is for',
  );

  const { report, requests, tasks, changedBy, subjectsOf } = await work.goOn(
    { 'Add its leaves': [bash('ls birch.tree && touch leaves')] },
    { message: 'birch: Add its leaves' },
  );
  expect([report.outcome, of(requests, 'apple'), changedBy('add-the-birch')]).toEqual([
    'done',
    [],
    'birch.tree leaves',
  ]);
  expect(subjectsOf('add-the-birch')).toEqual(['Rework: Add the birch', 'Add the birch']);
  expect(tasks['add-the-birch']).toMatchObject({ proof: { proved: true }, steps: 4 });
  expect(whole(requests.find(({ purpose }) => purpose === 'review'))).toMatch(/Add its leaves.*birch.tree.*leaves/s);
});

test('a test that a failed run deleted is still missed when the task is sent back', async () => {
  const test = (body) => `require('node:test')('${body}', () => require('node:assert').ok(${body}));`;
  const work = queueOf('tasks:\n  fix: Fix it\n  next: {task: Go on, after: fix}', {
    'package.json': '{}',
    'easy.test.js': test('true'),
    'hard.test.js': test('fs.existsSync("fixed")').replace('require', 'const fs = require("fs"); require'),
  });
  const first = await work.start({ 'Fix it': [bash('rm hard.test.js'), BLOCKED] }, { verify: 'node --test' });
  expect(first.changedBy('fix')).toBe('hard.test.js');

  const rejectDeletion = (request) =>
    whole(request).includes('hard.test.js as at the start') ? 'It deletes a test.\nVERDICT: reject' : ACCEPT();
  const restore = (request) =>
    /hard\.test\.js/.test(news(request)) ? bash('git checkout HEAD^ hard.test.js; touch fixed') : BLOCKED;
  const { outcomes, changedBy, subjectsOf } = await work.goOn(
    cast({ 'Try again': ['Nothing is left to do.', restore], 'Go on': [bash('touch next')] }, rejectDeletion),
    { message: 'fix: Try again' },
  );
  expect([outcomes.toSorted(), changedBy('next'), subjectsOf('fix')]).toEqual([
    ['fix done', 'next done'],
    'fixed next',
    ['Fix it'],
  ]);
});

test("rework builds on the user's commits, and never moves a branch that is checked out", async () => {
  const work = queueOf('- Add the apple');
  const { branch } = (await work.start({ apple: [bash('touch apple')] })).tasks['add-the-apple'];
  work.sh(`git switch -q ${branch}; touch mine; ${COMMIT} Mine`);
  const head = work.sh('git rev-parse HEAD');
  const { tasks, changedBy } = await work.goOn({ leaves: [bash('touch leaves')] }, { message: 'Add leaves' });
  expect([tasks['add-the-apple'].branch, changedBy('add-the-apple')]).toEqual([`${branch}.2`, 'leaves']);
  expect([work.sh('git rev-parse HEAD'), work.sh('git status --porcelain')]).toEqual([head, '']);
});

test('work in a submodule is kept through a rework, and is not in the next task', async () => {
  const work = queueOf('- Make one\n- Make two');
  work.sh(
    `git init -q ../lib; cd ../lib; touch lib; ${COMMIT} Lib; cd -; git -c protocol.file.allow=always submodule -q add ../lib; ${COMMIT} Lib`,
  );
  const { changedBy } = await work.start({ one: [bash('touch lib/one')], two: [bash('ls lib/one || touch two')] });
  expect([changedBy('make-one'), changedBy('make-two')]).toEqual(['lib', 'two']);
  const { tasks } = await work.goOn({ more: [bash('touch lib/more')] }, { message: 'one: more' });
  expect(work.sh(`git -C lib ls-tree --name-only $(git rev-parse ${tasks['make-one'].branch}:lib) | xargs`)).toBe(
    'lib more one\n',
  );
});

test('work that cannot be committed stays in its worktree, and a resume commits it', async () => {
  const work = queueOf('- Make one\n- Make two', { '.gitattributes': '*.big filter=big' });
  work.sh('git config filter.big.required true; git config filter.big.clean false');
  const parts = { one: [bash('echo 1 > one.big')], two: [bash('touch two')] };
  const first = await work.start(parts);
  expect([first.outcomes, first.report.cause, work.worktrees()]).toEqual([
    ['make-one paused', 'make-two done'],
    'commit-failed',
    1,
  ]);

  work.sh('git config filter.big.clean cat');
  const { report, requests, changedBy } = await work.goOn(parts);
  expect([report.outcome, requests, changedBy('make-one'), work.worktrees()]).toEqual(['done', [], 'one.big', 0]);
});
