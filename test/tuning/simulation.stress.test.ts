// The statistics under seeded luck. The figures in docs/internals/benchmarks.md come from here: SHOW=1 prints them.
import { expect, test } from 'vitest';
import { computeScores } from '../../src/drivers/eval/scores.ts';
import { decideRound } from '../../src/drivers/evolve/contest.ts';
import { chooseStrategy } from '../../src/tuning/bandit.ts';
import { permutationPValue, sequentialEValue, wilsonInterval } from '../../src/tuning/statistics.ts';
import { times } from '../support/project.ts';

function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

async function share(name, worlds, happens) {
  const random = seeded(7);
  let number = 0;
  for (let world = 0; world < worlds; world++) number += Number(await happens(random));
  if (process.env.SHOW) console.log(`${name}: ${(100 * number) / worlds}%`);
  return number / worlds;
}

const trialOf = (contestant, task, repeat, hasPassed, input = 1000) => ({
  contestant,
  task,
  group: task,
  repeat,
  status: hasPassed ? 'passed' : 'failed',
  usage: { input, cacheRead: 0, cacheWrite: 0, output: 0 },
  ms: 1,
});

/** As `evolve starter` does by default: 18 tasks on each side, with 2 and 5 repeats, and 4 candidates. The first gains. */
function world(random, gain, cost = 1) {
  const rates = { train: times(18, () => 0.8 * random()), 'held-out': times(18, () => 0.8 * random()) };
  const known = new Map();
  let looks = 0;
  function trialsOf(name, part) {
    const [more, input] = name === 'first' ? [gain, 1000 * cost] : [0, 1000];
    const fresh = () =>
      rates[part].flatMap((rate, task) =>
        times(part === 'train' ? 2 : 5, (repeat) =>
          trialOf(name, `${part} ${task}`, repeat, random() < rate + more, input),
        ),
      );
    known.set(name + part, known.get(name + part) ?? fresh());
    return known.get(name + part);
  }
  return (round = 0) =>
    decideRound({
      incumbent: 'incumbent',
      candidates: ['b', 'c', 'first', 'd'].map((name) => (round ? name + round : name)),
      measure: async (names, part) => names.flatMap((name) => trialsOf(name, part)),
      look: () => ++looks,
    });
}

test('evolve seldom adopts a change with no effect, however many rounds it is given', async () => {
  expect(
    await share('No effect, 1 round', 1000, async (random) => (await world(random, 0)()).kind === 'adopted'),
  ).toBeLessThan(0.05);
  const ever = await share('No effect, 10 rounds', 500, async (random) => {
    const round = world(random, 0);
    for (let number = 0; number < 10; number++) if ((await round(number)).kind === 'adopted') return true;
    return false;
  });
  expect(ever).toBeLessThan(0.05);
});

test('evolve mostly finds a gain of 20 points, unless retries would buy as much', async () => {
  const finds = (cost) => async (random) => {
    const { kind, candidate } = await world(random, 0.2, cost)();
    return kind === 'adopted' && candidate === 'first';
  };
  expect(await share('20 points', 1000, finds(1))).toBeGreaterThan(0.6);
  expect(await share('20 points at 4 times the cost', 300, finds(4))).toBeLessThan(0.25);
});

test("a candidate's errors count against it, and nothing but errors decides nothing", async () => {
  const verdict = (statusOf) =>
    decideRound({
      incumbent: 'old',
      candidates: ['new'],
      look: () => 1,
      measure: async (names, part) =>
        names.flatMap((name) =>
          times(12, (task) => ({ ...trialOf(name, `${task}`, 1), status: statusOf(name, task, part) })),
        ),
    });
  const halves = (name, task, part) =>
    name === 'old' ? (task > 6 ? 'passed' : 'failed') : task > 6 && part === 'held-out' ? 'error' : 'passed';
  expect(await verdict(halves)).toMatchObject({ kind: 'no-evidence', tasks: 12, before: 0.5, after: 0.5 });
  expect((await verdict((name) => (name === 'old' ? 'failed' : 'error'))).kind).toBe('unmeasured');
});

test.each([
  ['passes more often', { passes: 0.7, weight: 1000 }],
  ['costs a fifth', { passes: 0.5, weight: 200 }],
])('the bandit comes to prefer the strategy that %s', async (name, better) => {
  const nature = { kind: 'fix', size: 'small' };
  const converged = await share(`The bandit, where one ${name}`, 50, (random) => {
    const record = [];
    for (let run = 0; run < 500; run++) {
      const { strategy } = chooseStrategy(nature, record);
      const { passes, weight } = strategy === 'planning' ? better : { passes: 0.5, weight: 1000 };
      record.push({ ...nature, strategy, hasPassed: random() < passes, weight });
    }
    return record.slice(-100).filter(({ strategy }) => strategy === 'planning').length > 50;
  });
  expect(converged).toBeGreaterThan(0.7);
});

test('the A/B may be looked at after every run', async () => {
  const decides = (gain) => (random) => {
    const runs = times(400, () => random() < 0.5).map((isFirstArm) => ({
      isFirstArm,
      hasPassed: random() < 0.5 + (isFirstArm ? gain : 0),
    }));
    return runs.some((_, index) => sequentialEValue(runs.slice(0, index + 1)) >= 20);
  };
  expect(await share('A/B, no effect', 500, decides(0))).toBeLessThan(0.05);
  expect(await share('A/B, 20 points', 200, decides(0.2))).toBeGreaterThan(0.7);
});

test('repeats of a few tasks do not make the interval too narrow', async () => {
  const covered = await share('The interval holds the rate', 500, (random) => {
    const trials = times(12, () => Number(random() < 0.3)).flatMap((rate, task) =>
      times(10, (repeat) => trialOf('a', `${task}`, repeat, rate)),
    );
    const [low, high] = computeScores('a', trials).interval;
    return low <= 0.3 && 0.3 <= high;
  });
  expect(covered).toBeGreaterThan(0.92);
});

test('the interval and the test give the values of the textbooks', () => {
  expect(wilsonInterval(0.8, 10)).toEqual([expect.closeTo(0.4902, 3), expect.closeTo(0.9433, 3)]);
  expect(permutationPValue([...times(8, () => 1), -1, -1, 0])).toBe(56 / 1024);
  expect([permutationPValue([3, 2, -1]), permutationPValue([])]).toEqual([2 / 8, 1]);
});
