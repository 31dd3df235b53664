import { expect, test } from 'vitest';
import { start } from '../../src/index.ts';
import { scriptedModel } from '../../src/testing.ts';
import { endpoint, runs, says } from '../support/endpoint.ts';
import { mine, opening, saving } from '../support/memory.ts';
import { bash, project, steps, times, until, whole } from '../support/project.ts';

const LESSON = {
  kind: 'rule',
  title: 'Touch ready before the tests',
  content: 'They fail without it.',
  evidence: ['c1', 'c9'],
};
const RECOVERY = ['test -f ready', 'touch ready', 'test -f ready'];
async function learn(work, commands, answer, settings = {}) {
  const model = scriptedModel(
    steps(
      commands.map((each) => bash(each)),
      () => answer,
    ),
  );
  const run = await start({ task: 'Go.', folder: work.folder, env: work.env, model, settings });
  return {
    paths: [...(await run.learn()), ...(await run.learn())],
    asked: model.requests.filter(({ purpose }) => purpose === 'memory'),
  };
}

test('are drawn once after a recovery, a few at most, and only with evidence that is in the journal', async () => {
  const work = project();
  const answer = [
    { ...LESSON, title: 'Made up from nothing', evidence: ['c77'] },
    ...times(5, (n) => ({ ...LESSON, title: `${LESSON.title} ${n}`, scope: 'user' })),
  ];
  const { paths, asked } = await learn(work, RECOVERY, `Here:\n\`\`\`json\n${JSON.stringify(answer)}\n\`\`\``);
  expect([paths, asked.length]).toEqual([
    times(3, (n) => `project/rules/general/touch-ready-before-the-tests-${n}.md`),
    1,
  ]);
  expect([whole(asked[0]), (await work.cli('memory', 'show', paths[0])).stdout]).toEqual(
    [/\[c1\] bash test -f ready -> error/, /evidence:\n {2}- c1\ncreated/].map((each) => expect.stringMatching(each)),
  );
});

test.each([
  ['a smooth run', ['true'], {}],
  ['--lessons 0', RECOVERY, { lessons: 0 }],
  ['a paused run', RECOVERY, { maxSteps: 3 }],
])('are not asked for after %s', async (_, commands, settings) => {
  expect((await learn(project(), commands, JSON.stringify([LESSON]), settings)).asked).toEqual([]);
});

test.each([
  ['a failure that a pipe hides', ['echo "Error: no table" | cat', 'true'], {}],
  ['a first check that a command fixes', ['touch ready'], { verify: 'test -f ready' }],
])('are asked for after %s', async (_, commands, settings) => {
  expect((await learn(project(), commands, '[]', settings)).asked.length).toBe(1);
});

test("are matched by the run's check, and a vote leaves the rest of the file alone", async () => {
  const text = '---\n# Mine\nkind: rule\ntags: [a, b]\n---\nSeed the tables before true --all.\n';
  const work = project(mine({ 'a.md': text }));
  const { requests } = await work.run(() => 'Done.', { task: 'Go.', settings: { verify: 'true --all' } });
  expect(whole(requests[0])).toContain('Seed the tables');
  expect(work.read('../data/memory/user/a.md')).toMatch(/^---\n# Mine\nkind: rule\ntags: \[a, b\]\n.*passed:/s);
});

test('come after the command line has answered and exited', async () => {
  const work = project();
  let release = () => {};
  const held = new Promise((resolve) => {
    release = resolve;
  });
  const { flags } = await endpoint([
    ...RECOVERY.map(runs),
    says('Done.'),
    (response) => held.then(() => says(JSON.stringify([LESSON]))(response)),
  ]);
  expect(await work.cli('run', 'Go.', '--lessons', '3', ...flags)).toMatchObject({ code: 0, stdout: 'Done.\n' });
  release();
  await until(async () => (await work.cli('memory', 'stats')).stdout.includes('1 lesson from 1 run'));
  expect(await opening(work)).toContain(LESSON.title);
});

test('get the votes of checked runs, and one that keeps failing is retired', async () => {
  const work = project();
  await work.calls(saving('Polish the brass lamp twice', 'With wool.', { kind: 'method' }));
  const attempt = async (verify) =>
    (await work.run(() => 'Done.', { task: 'Polish the brass lamp.', settings: { verify } })).report.findings.memory
      ?.lesson !== undefined;
  const given = [];
  for (const verify of ['true', null, 'false', 'false', 'false', 'true']) given.push(await attempt(verify));
  expect(given).toEqual([true, true, true, true, true, false]);
  expect(JSON.parse((await work.cli('memory', 'stats', '--json')).stdout)).toMatchObject({
    runs: 7,
    saved: 1,
    withLesson: { checked: 4, passed: 1 },
    withoutLesson: { checked: 1, passed: 1 },
  });
});
