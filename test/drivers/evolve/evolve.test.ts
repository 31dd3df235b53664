import { describe, expect, test } from 'vitest';
import { advice, evolve, proposing, suite } from '../../support/evolving.ts';
import { project } from '../../support/project.ts';
import { lastLine } from '../../support/suites.ts';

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
