// What the benchmarks share: a scripted model on loopback, a place of their own, and a process under watch.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

export const CLI = join(import.meta.dirname, '../dist/cli/main.cjs');

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const SUMMARY = `## Done\n${'A step of the job was carried out. '.repeat(40)}\n## Next step\nGo on.`;

/** `step` is given the body of a request, unparsed, and returns a command to run, or nothing to end the job. */
export async function serveModel(step) {
  let calls = 0;
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(404).end();
    const body = await text(request);
    const { 'x-longrein-purpose': purpose = 'step' } = request.headers;
    const isStep = purpose === 'step';
    const command = isStep && (await step(body));
    const bash = { name: 'bash', arguments: JSON.stringify({ command }) };
    const delta = command
      ? { tool_calls: [{ index: 0, id: `call_${++calls}`, type: 'function', function: bash }] }
      : { content: { step: 'Done.', review: 'VERDICT: accept' }[purpose] ?? SUMMARY };
    const usage = { prompt_tokens: body.length >> 2, completion_tokens: 20 };
    const chunk = { choices: [{ index: 0, delta, finish_reason: 'stop' }], usage };
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  return { url, flags: ['--model', 'openai-compatible/m', '--base-url', url, '--context-window', '200000'] };
}

/** A workspace and a home. `node` runs a program there, and reads its memory from /proc. */
export function newPlace() {
  const base = mkdtempSync(join(tmpdir(), 'longrein-bench-'));
  const cwd = join(base, 'work');
  const env = { PATH: process.env.PATH, HOME: base, LONGREIN_HOME: join(base, 'data'), LONGREIN_LESSONS: '0' };
  mkdirSync(cwd);

  function node(...args) {
    const began = performance.now();
    const child = spawn(process.execPath, args, { cwd, env });
    const megabytes = (field = 'VmHWM') =>
      new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1] / 1024;
    const ended = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]).then(
      ([[code], stdout, stderr]) => {
        if (code !== 0) throw new Error(`${args.join(' ')} ended with ${code} in ${base}:\n${stderr.slice(-2000)}`);
        return { stdout, ms: performance.now() - began };
      },
    );
    return { began, megabytes, ended };
  }
  return { cwd, env, node, remove: () => rmSync(base, { recursive: true }) };
}
