// How graphs and projects scale.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { serveModel } from './model.mjs';
import { CLI, newPlace } from './rig.mjs';

async function measure(files, args, replyMs = 0) {
  const { cwd, node, remove } = newPlace();
  let megabytes = 0;
  const { flags } = await serveModel(async (body) => {
    megabytes = run.megabytes();
    await sleep(replyMs);
    const [, feature] = /this one feature, (\w+)/.exec(JSON.stringify(JSON.parse(body).messages.at(-1))) ?? [];
    return feature && `touch ${feature}`;
  });
  for (const [name, value] of Object.entries(files)) writeFileSync(join(cwd, name), JSON.stringify(value));
  const run = node(CLI, ...args, ...flags);
  const { ms } = await run.ended;
  const { stdout } = await node(CLI, 'show', 'last', '--json').ended;
  remove();
  return { seconds: ms / 1000, running: JSON.parse(stdout).elapsedMs / 1000, megabytes };
}

function foreach(items, concurrency, replyMs = 0) {
  const nodes = [
    { id: 'list', run: `seq ${items}` },
    { id: 'each', input: 'list', foreach: true, action: 'Look at it' },
  ];
  return measure({ 'job.yaml': { nodes } }, ['graph', 'job.yaml', '--concurrency', String(concurrency)], replyMs);
}

function project(features) {
  const list = Array.from({ length: features }, (_, at) => ({
    id: `f${at}`,
    description: 'It',
    check: `test -f f${at}`,
  }));
  return measure({ 'feature_list.json': list }, ['project', 'Make the files.']);
}

async function growth(what, run, sizes) {
  for (const size of sizes) {
    const { seconds, megabytes } = await run(size);
    console.log(
      `${size} ${what}: ${seconds.toFixed(1)} s, ${Math.round((1000 * seconds) / size)} ms each, ${Math.round(megabytes)} MB`,
    );
  }
}

export const JOBS = {
  async 'speed-up'() {
    const [one, eight] = [await foreach(32, 1, 1000), await foreach(32, 8, 1000)];
    for (const [name, what] of [
      ['running', 'running time'],
      ['seconds', 'the whole process'],
    ]) {
      const [slow, quick] = [one[name], eight[name]];
      console.log(
        `32 items, ${what}: ${slow.toFixed(1)} s by ones, ${quick.toFixed(1)} s by eights, ${(slow / quick).toFixed(2)}×`,
      );
    }
  },
  foreach: () => growth('items', (size) => foreach(size, 8), [250, 500, 1000]),
  project: () => growth('features', project, [50, 100, 200]),
};
