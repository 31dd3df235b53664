// The candidates that evolve must not adopt unasked, and an A/B test. Each case needs dozens of trials.
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { evaluateAbTest } from '../../../src/tuning/ab-test.ts';
import { recordOutcome } from '../../../src/tuning/outcomes.ts';
import { advice, evolve, proposing, suite } from '../../support/evolving.ts';
import { bash, project, steps, times } from '../../support/project.ts';
import { lastLine } from '../../support/suites.ts';

describe('evolve', () => {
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
  const { id: split, arms } = evaluateAbTest(work.home);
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
