// A workspace and a data folder of a test's own, and the ways to run Longrein in them.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inject, onTestFinished } from 'vitest';
import { resume, start } from '../../src/index.ts';
import { call, scriptedModel } from '../../src/testing.ts';
import { noSandbox } from './sandbox.ts';

const CLI = resolve('dist/cli/main.cjs');
const COMPILED = resolve('.cache/compiled');

/** What users get. A test asks for `full` if its commands must reach past the workspace, or name the machine's processes. */
export const USUAL_PERMISSION = noSandbox ? 'full' : 'auto';

/** Without this file, Node would take the kind of module from any package.json above the temporary folder. */
export const COMMON_JS = { '../package.json': '{}' };

export function project(files = {}, permission = USUAL_PERMISSION) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'longrein-test-')));
  const folder = join(base, 'work');
  const home = join(base, 'data');
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: base,
    TMPDIR: base,
    LONGREIN_HOME: home,
    LONGREIN_PERMISSION: permission,
  };
  const children = [];
  mkdirSync(folder);
  onTestFinished(async () => {
    for (const child of children) child.kill('SIGKILL');
    // A killed run marks its death a moment later, perhaps in a folder that has just been emptied.
    await until(() =>
      rm(base, { recursive: true, force: true }).then(
        () => true,
        () => false,
      ),
    );
  });

  const path = (name) => resolve(folder, name);
  function write(name, content, options = undefined) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content, options);
  }
  for (const [name, content] of Object.entries(files)) write(name, content);

  async function finish(launch, script, options) {
    const model = scriptedModel(script, { window: options.window });
    const run = await launch({ folder, env, model, ...options });
    const events = [];
    for await (const event of run.events()) events.push(event);
    const thisTime = events.slice(
      Math.max(
        0,
        events.findLastIndex(({ type }) => type === 'run.resumed'),
      ),
    );
    const results = thisTime.filter(({ type }) => type === 'tool.finished');
    return { report: await run.report, events, results, requests: model.requests };
  }

  /** Without it, the CLI would compile itself anew in each test. */
  function shareCompiledCode() {
    for (const each of [home, COMPILED]) mkdirSync(each, { recursive: true, mode: 0o700 });
    if (!existsSync(join(home, 'compiled'))) symlinkSync(COMPILED, join(home, 'compiled'));
  }

  function spawnCli(args, options = {}) {
    if (inject('tier') === 'unit') throw new Error('A unit test cannot start the CLI, since that tier has no build.');
    if (!options.isCold) shareCompiledCode();
    const [program, ...rest] = [...(options.through ?? []), process.execPath, CLI, ...args];
    const child = spawn(program, rest, {
      cwd: options.cwd ?? folder,
      env: { ...env, LONGREIN_LESSONS: '0', ...options.env },
    });
    children.push(child);
    if (options.input !== undefined) child.stdin.end(options.input);
    const seen = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr']) {
      child[stream].on('data', (chunk) => {
        seen[stream] += chunk;
      });
    }
    return { child, seen, ended: once(child, 'close').then(([code]) => ({ code, ...seen })) };
  }

  const run = (script, options = {}) => finish(start, script, { task: 'Do the job.', ...options });
  return {
    base,
    folder,
    home,
    env,
    path,
    write,
    run,
    spawnCli,
    read: (name, encoding = 'utf8') => (existsSync(path(name)) ? readFileSync(path(name), encoding) : undefined),
    /** Whether the process is running that has written its id to the file `name`, in a sandbox or not. */
    isRunning: (name) => existsSync(path(name)) && isRunningIn(base, readFileSync(path(name), 'utf8').trim()),
    sh: (command) => execFileSync('bash', ['-c', command], { cwd: folder, env, encoding: 'utf8' }),
    cli: (...args) => spawnCli(args).ended,
    resume: (script, options = {}) => finish(resume, script, { run: 'last', ...options }),
    /** Make each call, a [name, input] pair, in a step of its own, and return the results. A function runs in between. */
    async calls(...steps) {
      const { results, report } = await run(async () => {
        while (typeof steps[0] === 'function') await steps.shift()();
        return steps.length ? call(...steps.shift()) : 'Done.';
      });
      if (report.outcome !== 'done') throw new Error(report.reason);
      return results;
    },
  };
}

export const bash = (command, more = {}) => call('bash', { command, ...more });

/** What a request tells the model after its last reply. */
export const news = ({ messages }) =>
  messages
    .slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)
    .map(({ text }) => text)
    .join('\n');

export async function until(holds) {
  const deadline = Date.now() + 90_000;
  for (let pauseMs = 10; !(await holds()); pauseMs = Math.min(pauseMs + 2, 100)) {
    if (Date.now() > deadline) throw new Error(`It never came true: ${holds}`);
    await sleep(pauseMs);
  }
}

export function isRunning(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(Number(pid))], { encoding: 'utf8' }).startsWith('Z');
  } catch (error) {
    if (error.status === 1) return false;
    throw error;
  }
}

/** A sandbox on Linux numbers its processes anew, so this looks for one that works below `folder` and knows itself by `pid`. */
function isRunningIn(folder, pid) {
  if (!pid) return false;
  if (process.platform !== 'linux') return isRunning(pid);
  return readdirSync('/proc').some((entry) => {
    try {
      if (!readlinkSync(`/proc/${entry}/cwd`).startsWith(folder)) return false;
      return /^NSpid:.*\b(\d+)$/m.exec(readFileSync(`/proc/${entry}/status`, 'utf8'))[1] === pid;
    } catch {
      return false; // It is no process, or has ended.
    }
  });
}

/** Everything that a request holds, as one text. */
export const whole = ({ messages }) =>
  messages.flatMap(({ text, parts = [] }) => text ?? parts.map((part) => part.text ?? part.arguments)).join('\n');

const NOTES = `## Done\n${'The shelves so far are counted. '.repeat(10)}\n## Next step\nGo on.`;

/** A script that gives `replies` to the requests for steps, then "Done.", and answers all others with `aside`. */
export function steps(replies, aside = (_request) => NOTES) {
  const left = [...replies];
  return (request) => (request.purpose === 'step' ? (left.shift() ?? 'Done.') : aside(request));
}

export const times = (number, make) => Array.from({ length: number }, (_, index) => make(index + 1));
