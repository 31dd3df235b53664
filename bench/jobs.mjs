// Measures how graphs and projects scale, with the built CLI and a scripted model on loopback. Linux only, for the memory.
// Usage: node bench/jobs.mjs [speed-up] [foreach] [project]
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

let replyMs = 0;
const server = createServer(async (request, response) => {
  if (request.method !== 'POST') return response.writeHead(404).end();
  const { messages } = await json(request);
  const [, feature] = /this one feature, (\w+)/.exec(JSON.stringify(messages.at(-1))) ?? [];
  const bash = { name: 'bash', arguments: JSON.stringify({ command: `touch ${feature}` }) };
  const delta = feature ? { tool_calls: [{ index: 0, id: 'c', function: bash }] } : { content: 'Done.' };
  await sleep(replyMs);
  const chunk = { choices: [{ index: 0, delta, finish_reason: 'stop' }] };
  response
    .writeHead(200, { 'content-type': 'text/event-stream' })
    .end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
});
await once(server.listen(0, '127.0.0.1'), 'listening');

async function measure(files, ...args) {
  const base = mkdtempSync(join(tmpdir(), 'longrein-bench-'));
  const cwd = join(base, 'work');
  mkdirSync(cwd);
  for (const [name, value] of Object.entries(files)) writeFileSync(join(cwd, name), JSON.stringify(value));
  const model = ['--model', 'openai-compatible/m', '--base-url', `http://127.0.0.1:${server.address().port}/v1`];
  const env = { PATH: process.env.PATH, HOME: base, NODE_OPTIONS: process.env.NODE_OPTIONS };
  const began = performance.now();
  const child = spawn(process.execPath, [resolve('dist/cli/main.js'), ...args, ...model], {
    cwd,
    env,
    stdio: 'ignore',
  });
  let megabytes = 0;
  const watch = setInterval(() => {
    megabytes = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1] / 1000 || megabytes;
  }, 100);
  const [code] = await once(child, 'exit');
  clearInterval(watch);
  if (code !== 0) throw new Error(`${args.join(' ')} ended with ${code}; its files are in ${base}`);
  const seconds = (performance.now() - began) / 1000;
  const report = execFileSync(process.execPath, [resolve('dist/cli/main.js'), 'show', 'last', '--json'], { cwd, env });
  rmSync(base, { recursive: true });
  return { seconds, running: JSON.parse(report).elapsedMs / 1000, megabytes };
}

function foreach(items, concurrency) {
  const nodes = [
    { id: 'list', run: `seq ${items}` },
    { id: 'each', input: 'list', foreach: true, action: 'Look at it' },
  ];
  return measure({ 'job.yaml': { nodes } }, 'graph', 'job.yaml', '--concurrency', String(concurrency));
}

function project(features) {
  const list = Array.from({ length: features }, (_, at) => ({
    id: `f${at}`,
    description: 'It',
    check: `test -f f${at}`,
  }));
  return measure({ 'feature_list.json': list }, 'project', 'Make the files.');
}

async function growth(what, run, sizes) {
  for (const size of sizes) {
    const { seconds, megabytes } = await run(size);
    console.log(
      `${size} ${what}: ${seconds.toFixed(1)} s, ${Math.round((1000 * seconds) / size)} ms each, ${Math.round(megabytes)} MB`,
    );
  }
}

const BENCHES = {
  async 'speed-up'() {
    replyMs = 1000;
    const [one, eight] = [await foreach(32, 1), await foreach(32, 8)];
    replyMs = 0;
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

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHES)) await BENCHES[name]();
server.close();
