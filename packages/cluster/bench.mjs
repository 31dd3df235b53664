// Measures a development cluster, with the built CLI and a scripted model on loopback.
// Usage: [SLOTS=2] node packages/cluster/bench.mjs [speed-up] [step]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';

const CLI = join(import.meta.dirname, '../../dist/cli/main.cjs');
const { SLOTS = '1' } = process.env;
const base = mkdtempSync(join(tmpdir(), 'longrein-bench-'));
const env = { PATH: process.env.PATH, HOME: base, LONGREIN_HOME: join(base, 'data') };

let script;
const server = createServer(async (request, response) => {
  if (request.method !== 'POST') return response.writeHead(404).end();
  await json(request);
  const command = await script();
  const call = { index: 0, id: 'c', function: { name: 'bash', arguments: JSON.stringify({ command }) } };
  const chunk = {
    choices: [{ index: 0, delta: command ? { tool_calls: [call] } : { content: 'Done.' }, finish_reason: 'stop' }],
  };
  response
    .writeHead(200, { 'content-type': 'text/event-stream' })
    .end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const model = ['--model', 'openai-compatible/m', '--base-url', `http://127.0.0.1:${server.address().port}/v1`];

async function daemon(args, sign) {
  const child = spawn(process.execPath, [CLI, ...args], { env, stdio: ['ignore', 'ignore', 'pipe'] });
  let said = '';
  child.stderr.on('data', (chunk) => {
    said += chunk;
  });
  for (; !said.includes(sign); await sleep(50)) if (child.exitCode !== null) throw new Error(said);
  return () => child.kill() && once(child, 'exit');
}

async function withWorkers(number, work) {
  const stops = await Promise.all(Array.from({ length: number }, () => daemon(['worker', '--slots', SLOTS], 'Ready')));
  return work().finally(() => Promise.all(stops.map((stop) => stop())));
}

/** In seconds, from the command's start to its exit. */
async function timed(files, ...args) {
  const cwd = mkdtempSync(join(base, 'work-'));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(join(cwd, name, '..'), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  const began = performance.now();
  const [code] = await once(spawn(process.execPath, [CLI, ...args, ...model], { cwd, env, stdio: 'ignore' }), 'exit');
  if (code) throw new Error(`longrein ${args[0]} exited with ${code}`);
  return (performance.now() - began) / 1000;
}

async function speedUp() {
  script = () => sleep(1000);
  const graph = (items) => {
    const text = `nodes:\n  - {id: list, run: seq ${items}}\n  - {id: each, input: list, foreach: true, action: Answer}`;
    return timed({ 'job.yaml': text }, 'graph', 'job.yaml', '--cluster', '--concurrency', '16');
  };
  // A worker lives for days, so its first runs, which load the providers' code, are left out.
  const warm = (workers) => withWorkers(workers, () => graph(workers * SLOTS * 2).then(() => graph(64)));
  const [one, four] = [await warm(1), await warm(4)];
  console.log(
    `64 items, ${SLOTS} slots: ${one.toFixed(1)} s with one worker, ${four.toFixed(1)} s with four, ${(one / four).toFixed(2)} times`,
  );
}

/** The difference between two runs leaves out what starting costs. Each step prints 1.1 kB and writes a file of that size. */
async function step() {
  const { url, password } = JSON.parse(
    readFileSync(join(env.LONGREIN_HOME, 'cluster/dev/cluster.yaml'), 'utf8'),
  ).postgres;
  const client = new pg.Client(url.replace('@', `:${password}@`));
  await client.connect();
  const figures = async () =>
    (
      await client.query(`SELECT pg_current_xact_id()::text::float AS commits, (pg_current_wal_lsn() - '0/0')::float AS wal,
      pg_database_size(current_database())::float AS stored`)
    ).rows[0];
  async function measure(steps, files, ...flags) {
    let left = steps;
    script = () => (left-- ? `head -c 800 /dev/urandom | base64 | tee file-${left % 20}` : undefined);
    const before = await figures();
    const ms =
      1000 *
      (await timed(
        files,
        'run',
        'Work.',
        '--disable',
        'stall',
        '--disable',
        'compaction',
        '--context-window',
        '9000000',
        ...flags,
      ));
    const after = await figures();
    return { ms, ...Object.fromEntries(Object.keys(after).map((name) => [name, after[name] - before[name]])) };
  }
  async function each(files, ...flags) {
    const [few, many] = [await measure(10, files, ...flags), await measure(110, files, ...flags)];
    return Object.fromEntries(
      Object.keys(few).map((name) => [name, Number(((many[name] - few[name]) / 100).toFixed(1))]),
    );
  }
  const large = Object.fromEntries(
    Array.from({ length: 5000 }, (_, index) => [`src/${index % 100}/${index}`, `${index}`]),
  );
  await withWorkers(1, async () => {
    console.log('A step on this machine, ms:', (await each({})).ms);
    console.log('A step on the cluster:', await each({}, '--cluster'));
    console.log('With 5,000 files, ms:', (await each(large, '--cluster')).ms);
  });
  await client.end();
}

const stop = await daemon(['cluster', 'dev', '--workers', '0'], 'is up');
try {
  const wanted = process.argv.slice(2);
  for (const [name, bench] of Object.entries({ 'speed-up': speedUp, step }))
    if (!wanted.length || wanted.includes(name)) await bench();
} finally {
  await stop();
  server.close();
  rmSync(base, { recursive: true, force: true });
}
