// What one run costs: its start and its steps beside a bare loop's, and how it holds up over ten thousand steps.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI, median, newPlace, serveModel } from './rig.mjs';

const longrein =
  (permission) =>
  ({ flags }) => [CLI, 'run', 'Do the job.', ...flags, '--permission', permission];

const CONTESTANTS = {
  'bare loop': ({ url }) => [join(import.meta.dirname, 'bare.mjs'), url],
  'no sandbox': longrein('full'),
  sandbox: longrein('auto'),
};

/** With a repository of 1,000 files. */
function newProject() {
  const place = newPlace();
  const script = `for d in $(seq 25); do mkdir d$d; for f in $(seq 40); do seq $((d * f * 2)) > d$d/f$f; done; done
    git init -q && git add -A && git -c user.name=bench -c user.email=bench@localhost commit -qm files`;
  execFileSync('bash', ['-c', script], place);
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
async function play(place, argsOf, script) {
  let repliedAt;
  const model = await serveModel(async () => {
    const { value } = await commands.next(performance.now() - repliedAt);
    repliedAt = performance.now();
    return value;
  });
  const run = place.node(...argsOf(model));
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

async function start() {
  let askedAt;
  const model = await serveModel(() => {
    askedAt = performance.now();
  });
  const place = newProject();
  const times = Object.entries(CONTESTANTS).map(([name, argsOf]) => ({ name, args: argsOf(model), all: [] }));
  for (let round = 0; round < 15; round++) {
    for (const { args, all } of times) {
      const run = place.node(...args);
      await run.ended;
      all.push(askedAt - run.began);
    }
  }
  place.remove();
  compare(Object.fromEntries(times.map(({ name, all }) => [name, { 'start to first request, ms': median(all) }])));
}

async function stepTimes() {
  const rows = {};
  for (const [name, argsOf] of Object.entries(CONTESTANTS)) {
    const place = newProject();
    await play(place, argsOf, async function* (run) {
      const early = yield* steps(40, 150, changing);
      yield* steps(500, 0, printing);
      const late = yield* steps(40, 150, changing);
      rows[name] = { 'a step, ms': early, 'after 500 more, ms': late, 'peak memory, MB': run.megabytes() };
    });
    place.remove();
  }
  compare(rows);
}

async function endurance() {
  const place = newProject();
  const stored = () => Number.parseInt(execFileSync('du', ['-sk', place.env.LONGREIN_HOME]), 10) / 1024;
  const rows = {};
  await play(place, CONTESTANTS.sandbox, async function* (run) {
    for (let done = 2000; done <= 10_000; done += 2000) {
      const ms = yield* steps(2000, 0, (step) => `${printing(done + step)} | tee changed`);
      rows[`${done} steps`] = { 'a step, ms': ms, 'memory, MB': run.megabytes('VmRSS'), 'stored, MB': stored() };
    }
  });
  compare(rows);

  console.log(`show: ${Math.round((await place.node(CLI, 'show', 'last').ended).ms)} ms`);
  const resume = ({ flags }) => [CLI, 'resume', 'last', 'Go on.', ...flags];
  await play(place, resume, ({ began }) => ({
    next: () => ({ value: console.log(`resume, to its first request: ${Math.round(performance.now() - began)} ms`) }),
  }));
  place.remove();
}

export const RUNS = { start, steps: stepTimes, endurance };
