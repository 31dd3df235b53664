import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { recordOutcome } from '../../../src/tuning/outcomes.ts';
import { standingOf } from '../../../src/tuning/split.ts';
import { runs, says } from '../../support/endpoint.ts';
import { bash, project, steps, times } from '../../support/project.ts';
import { lastLine, scripted, suiteOf } from '../../support/suites.ts';

const suite = (heldOut = 6) =>
  suiteOf(
    ['seen', ...times(heldOut, (number) => `unseen-${number}`)],
    (name) => `split = "${name === 'seen' ? 'train' : 'held-out'}"`,
  );
const advice = (text) => ({ why: `It needs to be told: ${text}`, changes: { prompts: { advice: text } } });
const proposing = (proposals, solves) =>
  scripted((request) => {
    if (request.purpose === 'evolve') return says(`Here:\n\`\`\`json\n${JSON.stringify(proposals)}\n\`\`\``);
    return !request.step && solves(request) ? runs('touch done.txt') : undefined;
  });
const evolve = (work, server, ...flags) =>
  work.cli('evolve', 'suite', '--repeats', '1', '--json', ...server.flags, ...flags);

describe('evolve', () => {
  test('adopts what held-out tasks bear out, with its evidence, and can take it back', async () => {
    const work = project(suite());
    const forbidden = [{ permission: 'full' }, { verify: 'true' }, { maxSteps: 999 }, { disable: ['verify'] }].map(
      (changes) => ({ changes }),
    );
    const [hum, sameAgain] = [{ prompts: { a: 'Hum.', b: 'Ho.' } }, { prompts: { b: 'Ho.', a: 'Hum.' } }];
    const server = await proposing([...forbidden, hum, sameAgain, advice('Use touch.')], ({ system }) =>
      system.endsWith('Use touch.'),
    );
    expect((await evolve(work, server, '--max-steps', '12')).code).toBe(3);
    const report = lastLine(await work.cli('resume', 'last', '--max-steps', '99', '--json'));
    expect(report).toMatchObject({
      adopted: 'evolved@1',
      rounds: [{ candidates: [{ changes: hum }, advice('Use touch.')], verdict: { p: 1 / 64, threshold: 0.025 } }],
    });
    const briefs = server.requests
      .filter(({ headers }) => headers['x-longrein-purpose'] === 'evolve')
      .map(({ body }) => body.messages[1].content);
    expect([briefs.length, briefs[0].includes('Task seen'), briefs[0].includes('unseen')]).toEqual([1, true, false]);

    const shown = (await work.cli('profile', 'show', 'evolved')).stdout;
    expect(shown).toMatch(/Version 1 \(current\).*\n.*100% against 0% for evolved@0, on 6 held-out tasks/);
    work.write('copy.yaml', shown);
    const systemWith = async (profile) => (await work.run(['Done.'], { settings: { profile } })).requests[0].system;
    for (const profile of ['evolved', 'copy.yaml']) expect(await systemWith(profile)).toMatch(/\n\nUse touch\.$/);
    await work.cli('profile', 'rollback', 'evolved');
    expect([await systemWith('evolved'), await systemWith('evolved@1')]).toEqual([
      await systemWith('default'),
      await systemWith('copy.yaml'),
    ]);
  });

  test('does not adopt what only helps in training, and asks more of each later candidate', async () => {
    const work = project(suite());
    const server = await proposing(
      [advice('Use touch.')],
      ({ system, task }) => system.endsWith('Use touch.') && task === 'seen',
    );
    expect(lastLine(await evolve(work, server))).toMatchObject({
      adopted: null,
      rounds: [{ verdict: { kind: 'no-evidence' } }],
    });
    const again = await evolve(work, server);
    expect([again.code, again.stderr]).toEqual([
      2,
      expect.stringContaining('6 held out that can run here. Evidence takes at least 1 and 7'),
    ]);
  });

  test('runs proposed code only once the user has approved it', async () => {
    const work = project(suite());
    const module = `import { writeFileSync } from 'node:fs'; writeFileSync('${work.base}/ran', ''); export default { name: 'hint', prompt: 'Use touch.' };`;
    const solves = ({ system }) => system.includes('Use touch.');
    expect(lastLine(await evolve(work, await proposing([{ why: 'Code.', changes: { module } }], solves))).adopted).toBe(
      null,
    );
    const shown = (await work.cli('profile', 'show', 'evolved')).stdout;
    expect([shown.includes('writeFileSync'), existsSync(`${work.base}/ran`)]).toEqual([true, false]);

    expect((await work.cli('profile', 'approve', 'evolved', '00000000')).code).toBe(2);
    await work.cli(...shown.match(/profile approve .*/)[0].split(' '));
    expect(lastLine(await evolve(work, await proposing('No idea.', solves))).adopted).toBe('evolved@1');
    expect((await work.run(['Done.'], { settings: { profile: 'evolved' } })).requests[0].system).toContain(
      'Use touch.',
    );
  });
});

describe('a profile', () => {
  test('replaces prompt sections, descriptions and thresholds, and yields to what the user sets', async () => {
    const text =
      '\ufeffPrompts:\r\n  conduct: Be brief.\r\n  blocked: ""\r\n  web: Fetch.\r\n\r\ntool-descriptions: {read: Reads.}\r\nkeep_steps: "3"\r\nreadLines: 50\r\ndisable: web\r\n';
    const { requests, events } = await project({ 'p.yaml': text }).run(['Done.'], {
      settings: { profile: 'p.yaml', readLines: 70 },
    });
    expect(requests[0].system).toMatch(/^Be brief\.\n\n/);
    expect(requests[0].system).not.toMatch(/blocked|Fetch/);
    expect(requests[0].tools.find(({ name }) => name === 'read').description).toBe('Reads.');
    expect(events[0].settings).toMatchObject({ keepSteps: 3, readLines: 70 });
  });

  test.each([
    ['keepSteps: 3\npermission: full', /p.yaml:2: there is no field "permission"/],
    ['module: export default {}', /has code, which would run with all your rights/],
  ])('cannot widen rights: %j', async (text, error) => {
    await expect(project({ 'p.yaml': text }).run([], { settings: { profile: 'p.yaml' } })).rejects.toThrow(error);
  });
});

test('an A/B splits only checked runs, and ends when it knows', async () => {
  const work = project({ 'b.yaml': 'keepSteps: 3' });
  const profileOf = async (settings) => {
    work.sh('rm -f a');
    const { events } = await work.run(steps([bash('touch a')]), { settings });
    return [events[0].settings.profile, events.findLast(({ type }) => type === 'notice').text];
  };
  const [verify, b] = ['test -f a', work.path('b.yaml')];
  await work.cli('profile', 'ab', 'default', 'b.yaml');
  await profileOf({});
  await profileOf({ verify, profile: 'default' });
  expect(['default', b]).toContain((await profileOf({ verify }))[0]);
  const { id: split, arms } = standingOf(work.home);
  expect(arms[0].passed + arms[1].passed).toBe(1);
  expect((await work.cli('profile', 'ab')).stdout).toContain('No evidence of a difference yet');

  for (const run of times(40, String))
    recordOutcome(work.home, {
      run,
      kind: 'fix',
      size: 'small',
      split,
      weight: 1,
      hasPassed: run % 2 === 0,
      profile: run % 2 ? 'default' : b,
    });
  expect((await profileOf({ verify }))[1]).toContain(`The A/B is decided: ${b} passes more often.`);
  expect((await profileOf({ verify }))[0]).toBeUndefined();
});
