// One trial: a fresh workspace, the contestant in one sandbox, and after it the tests in another.

import { lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Child, type ChildResult, isFinal } from '../../core/children.ts';
import { noUsage, textOf } from '../../core/model.ts';
import { servicesOf } from '../../core/services.ts';
import type { Mount } from '../../core/workspace.ts';
import { readText, writeWhole } from '../../formats/user-files.ts';
import { drawLessons } from '../../memory/lessons.ts';
import { type Memory, openMemory } from '../../memory/memory.ts';
import { parseJson } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { fed, quoted } from '../../util/shell.ts';
import { runProgram } from '../../workspace/process/run-program.ts';
import type { Container } from './containers.ts';
import { faultIn, hasSucceeded, verdictOf, wordsOf } from './grade.ts';
import { type AgentConfig, began, type EvalContext, type Setting, spoilt, type Trial } from './state.ts';
import type { Task } from './task.ts';
import type { Arena } from './trial-dirs.ts';

const CHORE_MS = 600_000;
const LARGEST_PREDICTION = 2e7;

/** Always the same commit, so that the trials of a task are told the same. */
const AUTHOR = Object.fromEntries(
  Object.entries({ NAME: 'Longrein', EMAIL: 'longrein@localhost', DATE: '2026-01-01T00:00:00Z' }).flatMap(
    ([name, value]) => ['AUTHOR', 'COMMITTER'].map((role) => [`GIT_${role}_${name}`, value]),
  ),
);
const COMMIT_ALL = 'git init -q -b main && git add -A && git -c commit.gpgSign=false commit -qm Start --allow-empty';

const told = z.object({ steps: z.number(), input: z.number(), output: z.number(), cost: z.number() }).partial();

export interface Go {
  key: string;
  task: Task;
  contestant: AgentConfig;
  arena: Arena;
  container?: Container;
  limits: Setting['limits'];
  /** A later task shares its memory. */
  isFollowed: boolean;
  predictionFile: string;
}

export type Result = Omit<Trial, 'contestant' | 'task' | 'group' | 'repeat'>;

export async function runTrial(go: Go, context: EvalContext): Promise<Result> {
  const { key, task, contestant, arena } = go;
  // Longrein goes on after a crash. A command cannot, so its trial begins anew.
  const isResumable = contestant.settings || isFinal(context.run.children[`agent ${context.own.open[key]}`]?.ending);
  if (!context.own.open[key] || !isResumable) await prepare(go, context);

  const { agent, spent } = await compete(go, context);
  const facts = { run: agent.id, ms: agent.elapsedMs, ...spent };
  const fault = await faultIn(agent, servicesOf(context.host).storage.childHistory(agent.id));
  const error = fault && ({ ...facts, status: 'error', why: fault } as const);
  if (!task.tests) return error || { ...facts, ...(await predict(agent, go, context)) };

  await context.host.record(spoilt({ key }));
  const [logs, { mount, file }] = [arena.logs(), arena.lend(task.tests, 'tests')];
  const script = fed(`bash ${quoted(file)}`, '', { LOGS_DIR: logs.path });
  const tests = await command('tests', script, [logs, mount], go, context, { timeoutMs: task.tests.timeoutMs });
  const verdict = verdictOf(agent, tests, { logs: logs.path, script: task.tests.file });
  if (error && verdict.status !== 'passed') return error;
  if (go.isFollowed) await learn(agent, go, context);
  return { ...facts, ...verdict, testsRun: tests.id };
}

function command(
  what: string,
  script: string,
  mounts: Mount[],
  { key, task, arena }: Go,
  { host, run }: EvalContext,
  more: Partial<Child> = {},
): Promise<ChildResult> {
  return host.tree.run({
    key: `${what} ${run.seq} ${key}`,
    driver: 'command',
    task: script,
    folder: arena.work,
    terms: { label: `${task.name}: ${what}`, apart: arena.apart(mounts) },
    settings: arena.settings,
    timeoutMs: CHORE_MS,
    ...more,
  });
}

async function prepare(go: Go, context: EvalContext): Promise<void> {
  const { key, task, arena, container } = go;
  const { host } = context;
  arena.clear();
  await container?.copyOut(arena.work);
  await task.fill(arena.work, host);
  const commit = { cwd: arena.work, env: { PATH: host.workspace.env.PATH, ...AUTHOR }, signal: host.signal };
  // What a task brings may run programs through git's own files, and then it must do so in the sandbox.
  const isPlain = !task.setup && !statOf(join(arena.work, '.git'));
  const steps = [task.setup, task.isRepository && !isPlain && COMMIT_ALL].filter(Boolean);
  if (task.isRepository && isPlain) await runProgram(['bash', '-c', COMMIT_ALL], commit);
  if (steps.length) {
    const result = await command(
      'setup',
      fed(steps.map((step) => `(\n${step}\n)`).join(' && '), '', AUTHOR),
      [],
      go,
      context,
    );
    if (!hasSucceeded(result)) throw new Error(`Its setup failed. ${wordsOf(result)}`);
  }
  if (task.remember) await withMemory(go, context, task.remember);
  await host.record(began({ key }));
}

type Spent = Pick<Trial, 'steps' | 'usage' | 'cost'>;

async function compete(go: Go, context: EvalContext): Promise<{ agent: ChildResult; spent: Spent }> {
  const { task, contestant, arena, limits } = go;
  const common = { key: `agent ${context.own.open[go.key]}`, timeoutMs: limits.ms ?? task.timeoutMs };
  if (contestant.settings) {
    const agent = await context.host.tree.run({
      ...common,
      task: task.instruction,
      folder: arena.work,
      terms: {
        label: `${task.name}: ${contestant.name}`,
        apart: { ...arena.apart([]), maxSteps: limits.steps, maxCost: limits.cost },
      },
      settings: { ...contestant.settings, ...arena.settings, verify: task.verify },
    });
    const { steps, usage, cost } = agent.spend;
    return { agent, spent: { steps, usage, cost } };
  }
  if (contestant.isSolution) {
    if (!task.solution) throw new Error('It has no solution/solve.sh.');
    const { mount, file } = arena.lend(task.solution, 'solution');
    return { agent: await command('solution', `bash ${quoted(file)}`, [mount], go, context, common), spent: {} };
  }

  const path = join(arena.home, 'agent');
  const usage = join(path, 'usage.json');
  if (!context.run.children[common.key]) writeWhole(usage, '');
  const env = { TASK: task.instruction, HOME: path, USAGE_FILE: usage };
  const script = fed(contestant.command ?? '', task.instruction, env);
  const agent = await command(contestant.name, script, [{ path, access: 'rw' }], go, context, common);
  const { steps, input, output = 0, cost } = told.safeParse(statOf(usage) && parseJson(readText(usage))).data ?? {};
  return { agent, spent: { steps, cost, usage: input === undefined ? undefined : { ...noUsage(), input, output } } };
}

async function predict(agent: ChildResult, go: Go, context: EvalContext): Promise<Pick<Trial, 'status' | 'kind'>> {
  const { task, arena, contestant } = go;
  let text = agent.answer;
  if (task.prediction?.command) {
    const logs = arena.logs();
    const file = join(logs.path, 'prediction');
    const result = await command('prediction', `(${task.prediction.command}) >${quoted(file)}`, [logs], go, context);
    if (!hasSucceeded(result) || !isPlainFile(file))
      throw new Error(`Its work could not be collected. ${wordsOf(result)}`);
    text = readFileSync(file, 'utf8');
  }
  const model = contestant.settings ? `longrein ${contestant.settings.model ?? context.run.model}` : contestant.name;
  writeWhole(go.predictionFile, JSON.stringify(task.prediction?.of(text, model.replace(/\W+/g, '-'))));
  return { status: 'ungraded', kind: agent.outcome === 'done' ? undefined : agent.cause };
}

/** A link would lead out of the sandbox. */
function isPlainFile(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return Boolean(stats?.isFile() && stats.size <= LARGEST_PREDICTION);
}

async function withMemory(go: Go, { host }: EvalContext, use: (memory: Memory) => Promise<unknown>): Promise<void> {
  const { home, work: folder } = go.arena;
  const place = { home, downloads: home, folder, env: host.workspace.env, mask: servicesOf(host).storage.mask };
  const memory = openMemory(place, {}, servicesOf(host).http);
  await use(memory).finally(memory.close);
}

async function learn({ id }: ChildResult, go: Go, context: EvalContext): Promise<void> {
  const { host, run } = context;
  const { settings } = go.contestant;
  if (!settings || [settings.disable].flat().includes('memory') || !run.settings.lessons) return;
  async function ask(system: string, text: string): Promise<string | undefined> {
    const prompt = { system, tools: [], messages: [{ role: 'user' as const, text }] };
    const reply = await host.ask('memory', prompt, settings?.model as string | undefined);
    return 'parts' in reply ? textOf(reply.parts) : undefined;
  }
  await withMemory(go, context, (memory) =>
    drawLessons(memory, id, servicesOf(host).storage.childHistory(id), Number(run.settings.lessons), ask),
  );
}
