// What one run costs: its start and its steps beside a bare loop's, and how it holds up over ten thousand steps.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { BARE_LOOP, SANDBOXED, UNSANDBOXED } from './contestants.mjs';
import { serveModel } from './model.mjs';
import { CLI, commitAll, median, newPlace } from './rig.mjs';

const CONTESTANTS = [BARE_LOOP, UNSANDBOXED, SANDBOXED];

/** With a repository of 1,000 files. */
function newProject() {
  const place = newPlace();
  const script = 'for d in $(seq 25); do mkdir d$d; for f in $(seq 40); do seq $((d * f * 2)) > d$d/f$f; done; done';
  execFileSync('bash', ['-c', script], place);
  commitAll(place);
  return place;
}

/** Rows of figures, each with its ratio to the first row's. */
function compare(rows) {
  const [floor] = Object.values(rows);
  const cells = (row) =>
    Object.entries(row).map(([name, value]) => [name, `${value.toFixed(1)} (${(value / floor[name]).toFixed(2)}×)`]);
  console.table(Object.fromEntries(Object.entries(rows).map(([name, row]) => [name, Object.fromEntries(cells(row))])));
}

/** `script` is a generator of commands. It is handed the time from each reply to the request after it. */
async function play(place, contestant, script) {
  let repliedAt;
  const model = await serveModel(async () => {
    const { value: command } = await commands.next(performance.now() - repliedAt);
    repliedAt = performance.now();
    return command && { call: contestant.bash(command) };
  }, contestant);
  const run = contestant.start(place, model);
  const commands = script(run);
  await run.ended;
}

/** The median of `count` steps. What a harness does while the model thinks is free. */
async function* steps(count, thinkMs, commandFor) {
  const times = [];
  for (let step = 0; step < count; step++) {
    if (thinkMs) await sleep(thinkMs);
    times.push(yield commandFor(step));
  }
  return median(times);
}

const changing = (step) => `echo ${step} | tee changed`;
const printing = (step) => `seq -f "line %g of step ${step}" 40`;

/** The contestants take turns, so that a busy moment of the machine falls on all of them. */
export async function measureStarts(contestants) {
  let askedAt;
  const model = await serveModel(() => {
    askedAt ??= performance.now();
  });
  const place = newProject();
  const times = contestants.map(() => []);
  for (let round = 0; round < 11; round++) {
    for (const [index, contestant] of contestants.entries()) {
      askedAt = undefined;
      const run = contestant.start(place, model);
      await run.ended;
      times[index].push(askedAt - run.began);
    }
  }
  place.remove();
  return times.map((all) => ({ 'Start to first request, ms': median(all) }));
}

export async function measureSteps(contestants) {
  const rows = [];
  for (const contestant of contestants) {
    const place = newProject();
    await play(place, contestant, async function* (run) {
      const early = yield* steps(30, 150, changing);
      yield* steps(500, 0, printing);
      const late = yield* steps(30, 150, (step) => changing(30 + step));
      rows.push({ 'A step, ms': early, 'A step after 500 more, ms': late, 'Peak memory, MB': run.megabytes() });
    });
    place.remove();
  }
  return rows;
}

const besideBareLoop = (measure) => async () => {
  const rows = await measure(CONTESTANTS);
  compare(Object.fromEntries(CONTESTANTS.map(({ name }, index) => [name, rows[index]])));
};

async function endurance() {
  const place = newProject();
  const stored = () => Number.parseInt(execFileSync('du', ['-sk', place.env.LONGREIN_HOME]), 10) / 1024;
  const rows = {};
  await play(place, SANDBOXED, async function* (run) {
    for (let done = 2000; done <= 10_000; done += 2000) {
      const ms = yield* steps(2000, 0, (step) => `${printing(done + step)} | tee changed`);
      rows[`${done} steps`] = { 'a step, ms': ms, 'memory, MB': run.megabytes('VmRSS'), 'stored, MB': stored() };
    }
  });
  compare(rows);

  console.log(`show: ${Math.round((await place.node(CLI, 'show', 'last').ended).ms)} ms`);
  const resumer = { start: (_, { flags }) => place.node(CLI, 'resume', 'last', 'Go on.', ...flags) };
  await play(place, resumer, ({ began }) => ({
    next: () => ({ value: console.log(`resume, to its first request: ${Math.round(performance.now() - began)} ms`) }),
  }));
  place.remove();
}

export const RUNS = { start: besideBareLoop(measureStarts), steps: besideBareLoop(measureSteps), endurance };
