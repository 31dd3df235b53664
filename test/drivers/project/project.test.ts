import { describe, expect, test } from 'vitest';
import { sampleEarlierFeatures } from '../../../src/drivers/project/checks.ts';
import { initial } from '../../../src/drivers/project/state.ts';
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
import { COMMIT, cast, job, of, REFUSAL, runsOf, taskOf } from '../../support/jobs.ts';
import { bash, news, project, times, until } from '../../support/project.ts';
import { noSandbox } from '../../support/sandbox.ts';

describe.each(noSandbox ? ['full'] : ['full', 'auto'])('with --permission %s', (permission) => {
  test('it prepares, has faulty lists fixed, and builds by priority and dependencies, a commit each', async () => {
    const work = project({}, permission);
    const good = [feature('a'), feature('b', { priority: 1, dependencies: ['c'] }), feature('c', { priority: 2 })];
    const prepare = [
      writes([feature('a', { dependencies: ['z'] })]),
      'Ready.',
      writes([feature('a', { check: 'true' })]),
      'Ready.',
      bash('echo "echo started" > init.sh; echo Plain files. > progress.md'),
      'Ready.',
      writes(good),
    ];
    const { report, requests } = await job('project', work, cast({ 'Prepare a project': prepare, ...BUILD }));
    expect([2, 4, 6].map((step) => news(requests[step]))).toEqual([
      expect.stringContaining('depends on "z"'),
      expect.stringContaining('no init.sh'),
      expect.stringContaining('prove nothing: a'),
    ]);
    expect(report).toMatchObject({ outcome: 'done', children: 4 });
    expect(subjects(work)).toEqual(['Plan the features', 'Make c', 'Make b', 'Make a']);
    expect(taskOf(of(requests, 'feature, b:')[0])).toMatch(
      /started.*Plain files.*1 of 3 features pass.*c: passes.*Make c.*Its check: test -f b/s,
    );
    expect([listIn(work), work.sh('git status --porcelain')]).toEqual([
      good.map((each) => ({ ...each, passes: true })),
      '',
    ]);
  });

  test('independent features are built side by side, and one that conflicts is built again', async () => {
    const work = listing(
      ['a', 'b', 'c'].map((id) => feature(id)),
      {},
      permission,
    );
    const begun = new Set();
    async function build(request) {
      begun.add(idOf(request));
      await until(() => begun.size === 3);
      return bash(`touch ${idOf(request)}; ${idOf(request) === 'c' ? '' : `echo ${idOf(request)} >> shared`}`);
    }
    const { report } = await job('project', work, cast({ 'this one feature': [build] }), { concurrency: 3 });
    expect(report).toMatchObject({ outcome: 'done', children: 4 });
    expect(work.read('shared').trim().split('\n').sort()).toEqual(['a', 'b']);
    expect([work.sh('git status --porcelain'), work.sh('git worktree list | wc -l').trim()]).toEqual(['', '1']);
  });
});

test('only the harness sets passes; a feature is blocked after three attempts, and the others go on', async () => {
  const work = listing([feature('a'), feature('b', { dependencies: ['a'] }), feature('c')]);
  const cheat = bash(
    `echo junk > junk; sed -i 's/false/true/; s/test -f a/true/' ${LIST}; echo lies > progress.md; ${COMMIT} Sneak`,
  );
  const { report, requests } = await job('project', work, cast({ 'feature, a:': [cheat], ...BUILD }, rejects));
  expect([report.outcome, statuses(report)]).toEqual(['failed', { a: 'blocked', b: 'waiting', c: 'passes' }]);
  expect(runsOf(requests, 'feature, a:')).toBe(3);
  expect(taskOf(of(requests, 'feature, a:').at(-1))).toMatch(
    /last attempt did not succeed.*passes without the feature too.*git diff refs\/longrein/s,
  );
  expect(listIn(work)[0]).toEqual(feature('a'));
  expect(work.sh(`git show ${report.findings.project[0].aside}:junk`)).toBe('junk\n');
  expect([work.read('junk'), work.sh('git status --porcelain'), subjects(work)]).toEqual([
    undefined,
    '',
    ['Plan the features', 'Make c'],
  ]);
  expect(work.read('progress.md')).not.toContain('lies');
  expect((await work.resume(cast(BUILD))).report.outcome).toBe('done');
});

test('the earlier features that are checked with a new one are what it needs, the latest, and the others in turn', () => {
  const items = times(30, (number) => feature(`${number}`, { passes: true }));
  const standings = Object.fromEntries(times(30, (number) => [`/${number}`, { passedAt: number }]));
  const sampleAt = (version) =>
    sampleEarlierFeatures({ dependencies: ['15'] }, { ...initial, list: { items }, standings, version }).map(({ id }) =>
      Number(id),
    );
  expect(sampleAt(30)).toEqual([15, 27, 28, 29, 30, 1, 2, 3, 4, 5, 6, 7]);
  expect(new Set(times(8, (number) => sampleAt(30 + number)).flat()).size).toBe(30);
});

test("--review pauses; the user's edits count, and a faulty one is refused and left as it is", async () => {
  const work = project();
  const script = cast({ 'Prepare a project': [writes([feature('a'), feature('b')]), bash('touch init.sh')], ...BUILD });
  expect((await job('project', work, script, { review: true })).report).toMatchObject({
    outcome: 'paused',
    cause: 'review',
  });
  work.write(LIST, '[{"id": "a",\n"chek"}]');
  expect((await work.resume(script)).report).toMatchObject({
    cause: 'settings',
    reason: expect.stringContaining(`${LIST}:2`),
  });
  expect(work.read(LIST)).toContain('chek');
  work.write(LIST, `\ufeff${JSON.stringify([feature('c', { passes: true })], null, 1).replaceAll('\n', '\r\n')}`);
  expect(statuses((await work.resume(script)).report)).toEqual({ c: 'passes' });
  expect([work.read('a'), work.read('c')]).toEqual([undefined, '']);
});

test('a model that refuses every request stops the project, and costs no attempts', async () => {
  const { report } = await job('project', listing([feature('a'), feature('b')]), () => REFUSAL);
  expect(report).toMatchObject({ outcome: 'failed', children: 1, reason: expect.stringContaining('suspended') });
});
