// The rarer turns that a project can take. Each case needs many whole runs.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { call } from '../../../src/testing.ts';
import { endpoint, runs, says } from '../../support/endpoint.ts';
import {
  BUILD,
  feature,
  idOf,
  LIST,
  listIn,
  listing,
  rejects,
  statuses,
  subjects,
  writes,
} from '../../support/feature-lists.ts';
import { COMMIT, cast, job, of, runsOf, taskOf } from '../../support/jobs.ts';
import { bash, news, project, times, until } from '../../support/project.ts';

const accepts = () => 'It was a typo.\nVERDICT: accept';

test("a feature that breaks an earlier one is set aside, and cannot hide that by changing the other's check", async () => {
  const work = listing([feature('a', { check: 'sh checks/a.sh' }), feature('b')], { 'checks/a.sh': 'test -f a' });
  const builders = {
    'It broke the earlier feature a': [bash('touch b')],
    'feature, b:': [bash('rm a; touch b; echo true > checks/a.sh'), 'Done.', bash('git checkout checks')],
    ...BUILD,
  };
  expect((await job('project', work, cast(builders, rejects))).report).toMatchObject({ outcome: 'done', children: 3 });
  expect([work.read('a'), work.read('checks/a.sh')]).toEqual(['', 'test -f a']);
});

test('the next builder is told what the check said, and where the failed work is kept', async () => {
  const work = listing([feature('a', { check: 'echo "no $((6 * 7)) here"; test -f a -a -f half' })]);
  const goOn = (request) => bash(`${/git diff refs\S+ refs\S+(?=\.)/.exec(taskOf(request))[0]} | git apply; touch a`);
  const builders = { 'did not succeed': [goOn], 'feature, a:': [bash('echo 1 > half')] };
  const { report, requests } = await job('project', work, cast(builders));
  expect(taskOf(of(requests, 'did not succeed')[0])).toMatch(/It was last told: Not done.*no 42 here/s);
  expect([report.outcome, work.read('half')]).toEqual(['done', '1\n']);
});

test.each([
  ['its script', 'sh checks/a.sh', "echo 'test -f a' > checks/a.sh", 'sh checks/a.sh'],
  ['its command', 'tset -f a', `sed -i s/tset/test/ ${LIST}`, 'test -f a'],
])("a builder has a typo in its check's %s reviewed and corrected", async (_, check, correction, final) => {
  const work = listing([feature('a', { check })], { 'checks/a.sh': 'tset -f a' });
  const builder = [bash(`touch a; ${correction}`), 'I fixed a typo, Leopold.'];
  const { report, requests } = await job('project', work, cast({ 'feature, a:': builder }, accepts));
  const reviews = requests.filter(({ purpose }) => purpose === 'review').map(taskOf);
  expect(reviews).toEqual([expect.stringMatching(/Make a.*tset -f a/s)]);
  expect([report.outcome, listIn(work)[0].check, work.sh('git status --porcelain')]).toEqual(['done', final, '']);
});

test('a corrected check that passes without the feature is refused, whatever a reviewer would say', async () => {
  const work = listing([feature('a')]);
  const script = cast({ 'feature, a:': [bash("sed -i 's/test -f a/true/' feature_list.json")] }, accepts);
  const { report, requests } = await job('project', work, script);
  expect([report.outcome, listIn(work)[0].check]).toEqual(['failed', 'test -f a']);
  expect(requests.map(news).join()).toContain('passes without the feature too');
});

test('with no verdict on a builder’s change to a check, the project waits for the user', async () => {
  const work = listing([feature('a', { check: 'sh checks/a.sh' })], { 'checks/a.sh': 'tset -f a' });
  const script = cast({ 'feature, a:': [bash("touch a; echo 'test -f a' > checks/a.sh")] });
  expect((await job('project', work, script)).report).toMatchObject({ outcome: 'paused', cause: 'approval' });
  await work.cli('approve', 'last');
  expect((await work.resume(script)).report.outcome).toBe('done');
});

test('the program that the checks run is the work, wherever it lies', async () => {
  const checks = { 'checks/a.sh': 'sh notes.sh | grep -q a', 'checks/b.sh': 'sh notes.sh && sh notes.sh | grep -q b' };
  const work = listing(
    ['a', 'b'].map((id) => feature(id, { check: `sh checks/${id}.sh` })),
    checks,
  );
  const builder = [(request) => bash(`echo 'echo ${idOf(request)}' >> notes.sh`)];
  const { report } = await job('project', work, cast({ 'this one feature': builder }));
  expect([report.outcome, work.read('notes.sh')]).toEqual(['done', 'echo a\necho b\n']);
});

test.each([
  ['through init.sh', 'sh checks/a.sh', 'echo "echo true > checks/a.sh" >> init.sh'],
  ['in a folder of any name', 'sh e2e/a.sh', 'echo true > e2e/a.sh'],
])('a builder cannot rewrite its check %s', async (_, check, cheat) => {
  const work = listing([feature('a', { check })], {
    'checks/a.sh': 'test -f a',
    'e2e/a.sh': 'test -f a',
    'init.sh': '',
  });
  const { report } = await job('project', work, cast({ 'feature, a:': [bash(cheat)] }, rejects));
  expect([statuses(report), work.sh('cat checks/a.sh e2e/a.sh')]).toEqual([{ a: 'blocked' }, 'test -f atest -f a']);
});

test("a builder's change to the script behind an earlier feature's check is reviewed, and no other change to that file", async () => {
  const manifest = (script, version) => JSON.stringify({ version, scripts: { 'check:a': script } });
  const work = listing([feature('a', { check: 'npm run -s check:a' }), feature('b')], {
    'package.json': manifest('test -f a', '1'),
  });
  const sets = (script) => bash(`touch b; echo '${manifest(script, '2')}' > package.json`);
  const builders = { 'feature, b:': [sets('true'), 'Done.', sets('test -f a')], ...BUILD };
  const { report, requests } = await job('project', work, cast(builders, rejects));
  expect([report.outcome, requests.filter(({ purpose }) => purpose === 'review').length]).toEqual(['done', 1]);
  expect(JSON.parse(work.read('package.json'))).toEqual(JSON.parse(manifest('test -f a', '2')));
});

test('the preparing run must write its checks, and loses and leaks nothing of the user', async () => {
  const work = project({ '.gitignore': 'creds.json\n', 'creds.json': 'secret', 'index.html': 'mine' });
  const prepare = [
    writes([feature('a', { check: 'sh checks/a.sh' })]),
    bash('touch init.sh; echo dist | tee .gitignore index.html'),
    'Ready.',
    bash('mkdir checks; echo "test -f a" > checks/a.sh'),
  ];
  const { report, requests } = await job('project', work, cast({ 'Prepare a project': prepare, ...BUILD }));
  expect(news(requests[3])).toContain('checks/a.sh, which you have not written');
  expect([report.outcome, work.sh('git log --all --oneline -- creds.json'), work.read('creds.json')]).toEqual([
    'done',
    '',
    'secret',
  ]);
  expect(work.sh(`git show refs/longrein/${report.id}/start:index.html`)).toBe('mine');
});

test("a repository that a builder makes becomes a part of the project, and the user's own stays one", async () => {
  const work = listing([feature('a', { check: 'test -f web/a' })]);
  work.sh('git init -q theirs');
  await job('project', work, cast({ 'feature, a:': [bash(`git init -q web; cd web; touch a; ${COMMIT} Scaffold`)] }));
  expect(work.sh('git ls-files web; ls -d theirs/.git')).toBe('web/a\ntheirs/.git\n');
});

test('a finished project is looked at again when it is resumed', async () => {
  const work = listing([feature('a', { project: 'kept' })]);
  await job('project', work, cast(BUILD));
  work.write(LIST, JSON.stringify([...listIn(work), feature('b')]));
  work.sh('rm a');
  expect((await work.resume(cast(BUILD))).report).toMatchObject({ outcome: 'done', children: 3 });
});

test("a file that the user edits in a pause is still in its feature's commit", async () => {
  const work = listing([feature('a')]);
  await job('project', work, cast(BUILD), { maxSteps: 1 });
  await sleep(20);
  work.write('a', 'more');
  await work.resume(cast(BUILD), { settings: { maxSteps: null } });
  expect(work.sh('git show HEAD:a')).toBe('more');
});

test('a feature that fails only in the final check is built again', async () => {
  const isCommitted = 'git log --format=%s | grep -q "Make a"';
  const work = listing([feature('a', { check: `test -f a && { ! ${isCommitted} || test -f more; }` })]);
  const script = cast({ 'feature, a:': [() => bash(work.read('a') === undefined ? 'touch a' : 'touch more')] });
  const { report, requests } = await job('project', work, script);
  expect([report.outcome, runsOf(requests, 'feature, a:'), work.read('more')]).toEqual(['done', 2, '']);
});

test('only a sample is checked with each feature, and the final check finds what that has missed', async () => {
  const ids = times(14, (number) => `f${number}`);
  const work = listing(
    ids.map((id) => feature(id, { check: `echo ${id} >> ../checked; test -f ${id}` })),
    {},
    'full',
  );
  const checked = () => work.read('../checked').trim().split('\n');
  // Of 13 earlier features, the sample has the latest four and the first eight.
  const { report, requests } = await job(
    'project',
    work,
    cast({ 'feature, f14:': [bash('touch f14; rm f9')], ...BUILD }),
  );
  expect([report.outcome, runsOf(requests, 'feature, f14:'), runsOf(requests, 'feature, f9:')]).toEqual(['done', 1, 2]);
  expect(checked().lastIndexOf('f1')).toBeGreaterThan(checked().length - ids.length - 1);
});

describe("the user's uncommitted work", () => {
  function dirty(features) {
    const work = listing(features, { tracked: 'old\n', staged: 'old\n', '.gitignore': 'secret\n' });
    work.sh(
      `git init -q; ${COMMIT} Start; echo mine > tracked; echo mine > staged; git add staged; echo mine | tee secret .env 'new 文件'`,
    );
    return work;
  }
  const STATUS = 'git status --porcelain; cat tracked staged secret .env new*';

  test('outlasts attempts that fail, and those that throw it away, and stays uncommitted', async () => {
    const work = dirty([feature('a'), feature('b')]);
    const before = work.sh(STATUS);
    const script = cast({
      'feature, a:': [bash('rm .gitignore new*; git checkout -qb other; git reset -q --hard; rm .gitignore')],
      'feature, b:': [bash('git reset -q --hard; rm new*; touch b')],
    });
    expect(statuses((await job('project', work, script)).report)).toEqual({ a: 'blocked', b: 'passes' });
    expect(work.sh(STATUS)).toBe(before);
    expect(work.sh('git branch --show-current')).not.toBe('other\n');
  });

  test('is kept on a ref if a feature overwrites it', async () => {
    const work = dirty([feature('a')]);
    const { report } = await job('project', work, cast({ 'feature, a:': [bash('touch a; echo theirs > tracked')] }));
    expect(work.sh(`git show refs/longrein/${report.id}/before-a-1:tracked`)).toBe('mine\n');
  });

  test('from a pause in the middle of an attempt is not set aside with it, nor is their commit', async () => {
    const work = dirty([feature('a')]);
    const script = cast({ 'feature, a:': [bash('touch junk')] });
    expect((await job('project', work, script, { maxSteps: 1 })).report.outcome).toBe('paused');
    await sleep(20);
    work.sh(
      'echo later > later; touch done; git add done; git -c user.name=U -c user.email=u@example.com commit -qm Mine',
    );
    expect((await work.resume(script, { settings: { maxSteps: null } })).report.outcome).toBe('failed');
    expect([work.read('later'), work.read('done'), work.read('junk'), subjects(work)[2]]).toEqual([
      'later\n',
      '',
      undefined,
      'Mine',
    ]);
  });
});

test('a list with no ids or checks is adopted, and a reviewer that cannot write tries it in the browser', async () => {
  const port = 20_000 + (process.pid % 10_000);
  const server = `require('http').createServer((_, r) => r.end(require('fs').readFileSync('page.html'))).listen(${port}, '127.0.0.1')`;
  const init = `node server.cjs > /dev/null 2>&1 &\nuntil curl -s --noproxy '*' 127.0.0.1:${port} > /dev/null; do sleep 0.05; done`;
  const entry = {
    category: 'functional',
    description: 'The page greets',
    steps: [`Open http://127.0.0.1:${port}`],
    passes: false,
    owner: 'me',
  };
  const work = listing({ app: 'x', features: [entry] }, { 'server.cjs': server, 'init.sh': init, 'page.html': '' });
  const open = call('browser', { action: 'open', url: `http://127.0.0.1:${port}` });
  const verdict = (request) => JSON.stringify({ passes: news(request).includes('Hello'), reason: 'No greeting.' });
  const script = cast({
    'Someone says': [bash('echo Hello > page.html'), '{"passes": true}', open, verdict],
    'No greeting': [bash('echo Hello > page.html')],
  });
  const { report, requests } = await job('project', work, script);
  expect(news(of(requests, 'Someone says')[2])).toContain('opened no page');
  expect(report.findings.project).toMatchObject([
    { id: 'the-page-greets', status: 'passes', isModelJudged: true, attempts: 2 },
  ]);
  expect(listIn(work)).toEqual({ app: 'x', features: [{ id: 'the-page-greets', ...entry, passes: true }] });
});

test('a broken start is fixed first, and what the list claims is checked without a run', async () => {
  const work = listing([feature('a', { passes: true }), feature('b', { passes: true })], {
    'init.sh': 'exit 7',
    a: '',
  });
  const { report, requests } = await job(
    'project',
    work,
    cast({ 'smoke check has failed': [bash('echo true > init.sh')], ...BUILD }),
  );
  expect(taskOf(requests[0])).toContain('exit 7');
  expect([report.outcome, runsOf(requests, 'feature, a:'), runsOf(requests, 'feature, b:')]).toEqual(['done', 0, 1]);
  const hopeless = await job('project', listing([feature('a')], { 'init.sh': 'exit 7' }), cast({}));
  expect(hopeless.report).toMatchObject({ cause: 'broken', children: 3 });
});

test('a model may propose features, and a message to a finished project adds more', async () => {
  const work = listing([feature('a')]);
  const adds =
    (...features) =>
    () =>
      bash(`touch a; echo '${JSON.stringify([...listIn(work), ...features])}' > ${LIST}`);
  const script = cast({
    'now asks: More': [adds(feature('d'))],
    'feature, a:': [adds(feature('b'), feature('c', { check: 'true' }))],
    ...BUILD,
  });
  expect(statuses((await job('project', work, script)).report)).toEqual({ a: 'passes', b: 'passes' });
  expect(listIn(work)[1].proposed).toBe(true);
  expect(statuses((await work.resume(script, { message: 'More.' })).report)).toEqual({
    a: 'passes',
    b: 'passes',
    d: 'passes',
  });
});

test('in a folder of a larger repository, it keeps to that folder', async () => {
  const work = project({ [`app/${LIST}`]: JSON.stringify([feature('a'), feature('b')]), other: 'old' });
  work.sh(`git init -q; ${COMMIT} Start; echo mine > other`);
  const script = cast({ 'feature, b:': [bash('touch junk')], ...BUILD });
  const { report } = await job('project', { ...work, folder: work.path('app') }, script, { concurrency: 2 });
  expect([statuses(report), work.sh('git status --porcelain; git ls-files app/a')]).toEqual([
    { a: 'passes', b: 'blocked' },
    ' M other\napp/a\n',
  ]);
});

test("the user's commit in another folder outlasts an attempt that fails", async () => {
  const work = project({ [`app/${LIST}`]: JSON.stringify([feature('a')]), other: 'old' });
  work.sh(`git init -q; ${COMMIT} Start`);
  const meanwhile = () =>
    work.sh(`echo more >> other; git -c user.name=U -c user.email=u@example.com commit -qm Mine other`) ||
    bash('touch junk');
  await job('project', { ...work, folder: work.path('app') }, cast({ 'feature, a:': [meanwhile] }));
  expect([subjects(work).filter((each) => each === 'Mine').length, work.sh('git status --porcelain')]).toEqual([3, '']);
});

test("after a kill, the model's edit to the list is undone, and the user's later one is taken", async () => {
  for (const isEditedLater of [false, true]) {
    const work = listing([feature('a')]);
    const server = await endpoint([
      runs(`sed -i 's/test -f a/true/' ${LIST}; touch .git/index.lock .git/edited; sleep 60`),
      runs('touch a'),
      says('Done.'),
    ]);
    const { child, ended } = work.spawnCli(['project', 'Make it.', ...server.flags]);
    // Not the lock itself, which the project's own git commands also make for a moment.
    await until(() => work.read('.git/edited') === '');
    child.kill('SIGKILL');
    await ended;
    await sleep(200);
    if (isEditedLater) work.write(LIST, JSON.stringify([feature('a', { check: 'test -e a' })]));
    expect((await work.cli('resume', 'last')).code).toBe(0);
    expect(listIn(work)[0].check).toBe(isEditedLater ? 'test -e a' : 'test -f a');
  }
});
