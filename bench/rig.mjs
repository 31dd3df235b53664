// What the benchmarks share: a place of their own, and a process under watch.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

export const CLI = join(import.meta.dirname, '../dist/cli/main.cjs');

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** A workspace and a home. `start` runs a program there with none of the user's variables, and can read its memory. */
export function newPlace() {
  const base = mkdtempSync(join(tmpdir(), 'longrein-bench-'));
  const cwd = join(base, 'work');
  const env = {
    PATH: process.env.PATH,
    HOME: base,
    TMPDIR: tmpdir(),
    LONGREIN_HOME: join(base, 'data'),
    LONGREIN_LESSONS: '0',
  };
  mkdirSync(cwd);

  function start([program, ...args], variables = {}) {
    const began = performance.now();
    const child = spawn(program, args, { cwd, env: { ...env, ...variables }, stdio: ['ignore', 'pipe', 'pipe'] });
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
  const node = (...args) => start([process.execPath, ...args]);
  return { cwd, env, start, node, remove: () => rmSync(base, { recursive: true, maxRetries: 5 }) };
}

/** Git's own packing is off, since it would go on in the background while times are taken. */
export function commitAll(place) {
  const commit = 'git -c gc.auto=0 -c user.name=bench -c user.email=bench@localhost commit -qm files';
  execFileSync('bash', ['-c', `git init -q && git add -A && ${commit}`], place);
}
