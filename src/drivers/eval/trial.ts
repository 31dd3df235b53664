// Runs one trial: prepares a fresh workspace, runs the agent in one sandbox, and then the tests in another.

import { lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Child, type ChildResult, isFinal } from '../../core/children.ts';
import { noUsage, textOf } from '../../core/model.ts';
import { servicesOf } from '../../core/services.ts';
import type { Mount } from '../../core/workspace.ts';
import { readText, writeFileAtomic } from '../../formats/user-files.ts';
import { extractLessons } from '../../memory/lessons.ts';
import { type Memory, openMemory } from '../../memory/memory.ts';
import { parseJson } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { shellQuote, withStdinAndEnv } from '../../util/shell.ts';
import { runProgram } from '../../workspace/process/run-program.ts';
import type { TaskContainer } from './containers.ts';
import { describeResult, findTrialError, gradeTrial, hasSucceeded } from './grade.ts';
import {
  type AgentConfig,
  type EvalContext,
  type Trial,
  type TrialConfig,
  testsStarted,
  trialStarted,
} from './state.ts';
import type { EvalTask } from './task.ts';
import type { TrialDirs } from './trial-dirs.ts';

const COMMAND_TIMEOUT_MS = 600_000;
const MAX_PREDICTION_BYTES = 2e7;

/** The first commit always has the same id, so that all the trials of a task get the same prompt. */
const GIT_IDENTITY = {
  GIT_AUTHOR_NAME: 'Longrein',
  GIT_COMMITTER_NAME: 'Longrein',
  GIT_AUTHOR_EMAIL: 'longrein@localhost',
  GIT_COMMITTER_EMAIL: 'longrein@localhost',
  GIT_AUTHOR_DATE: '2026-01-01T00:00:00Z',
  GIT_COMMITTER_DATE: '2026-01-01T00:00:00Z',
};
const COMMIT_ALL = 'git init -q -b main && git add -A && git -c commit.gpgSign=false commit -qm Start --allow-empty';

/** What another agent may write to $USAGE_FILE. */
const usageReport = z.object({ steps: z.number(), input: z.number(), output: z.number(), cost: z.number() }).partial();

export interface TrialSpec {
  key: string;
  task: EvalTask;
  contestant: AgentConfig;
  dirs: TrialDirs;
  container?: TaskContainer;
  limits: TrialConfig['limits'];
  /** A later task of the same group uses this trial's memory. */
  hasNextTask: boolean;
  predictionFile: string;
}

export type TrialResult = Omit<Trial, 'contestant' | 'task' | 'group' | 'repeat'>;

export async function runTrial(spec: TrialSpec, context: EvalContext): Promise<TrialResult> {
  const { key, task, contestant, dirs } = spec;
  // Longrein resumes after a crash. A command cannot, so unless it had finished, its trial starts over.
  const isResumable = contestant.settings || isFinal(context.run.children[`agent ${context.own.open[key]}`]?.ending);
  if (!context.own.open[key] || !isResumable) await prepareWorkspace(spec, context);

  const { agent, spent } = await runAgent(spec, context);
  const facts = { run: agent.id, ms: agent.elapsedMs, ...spent };
  const fault = await findTrialError(agent, servicesOf(context.host).storage.childHistory(agent.id));
  const errorResult: TrialResult | undefined = fault ? { ...facts, status: 'error', why: fault } : undefined;
  if (!task.tests) return errorResult ?? { ...facts, ...(await savePrediction(agent, spec, context)) };

  await context.host.record(testsStarted({ key }));
  const logs = dirs.createLogs();
  const { mount, file } = dirs.copyScript(task.tests, 'tests');
  const script = withStdinAndEnv(`bash ${shellQuote(file)}`, '', { LOGS_DIR: logs.path });
  const tests = await runInSandbox('tests', script, [logs, mount], spec, context, { timeoutMs: task.tests.timeoutMs });
  const verdict = gradeTrial(agent, tests, { logs: logs.path, script: task.tests.file });
  // Work that passes the tests counts, whatever went wrong around it.
  if (errorResult && verdict.status !== 'passed') return errorResult;
  if (spec.hasNextTask) await learnFromRun(agent, spec, context);
  return { ...facts, ...verdict, testsRun: tests.id };
}

/** Runs `script` as a child run, in a sandbox that has the trial's workspace and `mounts`. */
function runInSandbox(
  purpose: string,
  script: string,
  mounts: Mount[],
  { key, task, dirs }: TrialSpec,
  { host, run }: EvalContext,
  overrides: Partial<Child> = {},
): Promise<ChildResult> {
  return host.tree.run({
    key: `${purpose} ${run.seq} ${key}`,
    driver: 'command',
    task: script,
    folder: dirs.work,
    terms: { label: `${task.name}: ${purpose}`, apart: dirs.isolation(mounts) },
    settings: dirs.settings,
    timeoutMs: COMMAND_TIMEOUT_MS,
    ...overrides,
  });
}

async function prepareWorkspace(spec: TrialSpec, context: EvalContext): Promise<void> {
  const { key, task, dirs, container } = spec;
  const { host } = context;
  dirs.clearWorkspace();
  await container?.copyWorkdirTo(dirs.work);
  await task.fillWorkspace(dirs.work, host);
  const steps = task.setup ? [task.setup] : [];
  if (task.isRepository) {
    // A task's own .git or setup could make git run programs, so then the commit is made in the sandbox.
    if (task.setup || statOf(join(dirs.work, '.git'))) steps.push(COMMIT_ALL);
    else {
      const env = { PATH: host.workspace.env.PATH, ...GIT_IDENTITY };
      await runProgram(['bash', '-c', COMMIT_ALL], { cwd: dirs.work, env, signal: host.signal });
    }
  }
  if (steps.length) {
    const script = steps.map((step) => `(\n${step}\n)`).join(' && ');
    const result = await runInSandbox('setup', withStdinAndEnv(script, '', GIT_IDENTITY), [], spec, context);
    if (!hasSucceeded(result)) throw new Error(`Its setup failed. ${describeResult(result)}`);
  }
  if (task.seedMemory) await withMemory(spec, context, task.seedMemory);
  await host.record(trialStarted({ key }));
}

type TrialSpend = Pick<Trial, 'steps' | 'usage' | 'cost'>;

async function runAgent(spec: TrialSpec, context: EvalContext): Promise<{ agent: ChildResult; spent: TrialSpend }> {
  const { task, contestant, dirs, limits } = spec;
  const common = { key: `agent ${context.own.open[spec.key]}`, timeoutMs: limits.ms ?? task.timeoutMs };
  if (contestant.settings) {
    const agent = await context.host.tree.run({
      ...common,
      task: task.instruction,
      folder: dirs.work,
      terms: {
        label: `${task.name}: ${contestant.name}`,
        apart: { ...dirs.isolation([]), maxSteps: limits.steps, maxCost: limits.cost },
      },
      settings: { ...contestant.settings, ...dirs.settings, verify: task.verify },
    });
    const { steps, usage, cost } = agent.spend;
    return { agent, spent: { steps, usage, cost } };
  }
  if (contestant.isSolution) {
    if (!task.solution) throw new Error('It has no solution/solve.sh.');
    const { mount, file } = dirs.copyScript(task.solution, 'solution');
    return {
      agent: await runInSandbox('solution', `bash ${shellQuote(file)}`, [mount], spec, context, common),
      spent: {},
    };
  }

  const home = join(dirs.home, 'agent');
  const usageFile = join(home, 'usage.json');
  if (!context.run.children[common.key]) writeFileAtomic(usageFile, '');
  const env = { TASK: task.instruction, HOME: home, USAGE_FILE: usageFile };
  const script = withStdinAndEnv(contestant.command ?? '', task.instruction, env);
  const agent = await runInSandbox(contestant.name, script, [{ path: home, access: 'rw' }], spec, context, common);
  const reported = statOf(usageFile) ? parseJson(readText(usageFile)) : undefined;
  const { steps, input, output = 0, cost } = usageReport.safeParse(reported).data ?? {};
  return { agent, spent: { steps, cost, usage: input === undefined ? undefined : { ...noUsage(), input, output } } };
}

async function savePrediction(
  agent: ChildResult,
  spec: TrialSpec,
  context: EvalContext,
): Promise<Pick<Trial, 'status' | 'kind'>> {
  const { task, dirs, contestant } = spec;
  let text = agent.answer;
  if (task.prediction?.command) {
    const logs = dirs.createLogs();
    const file = join(logs.path, 'prediction');
    const result = await runInSandbox(
      'prediction',
      `(${task.prediction.command}) >${shellQuote(file)}`,
      [logs],
      spec,
      context,
    );
    if (!hasSucceeded(result) || !isPlainFile(file))
      throw new Error(`Its work could not be collected. ${describeResult(result)}`);
    text = readFileSync(file, 'utf8');
  }
  const model = contestant.settings ? `longrein ${contestant.settings.model ?? context.run.model}` : contestant.name;
  writeFileAtomic(spec.predictionFile, JSON.stringify(task.prediction?.format(text, model.replace(/\W+/g, '-'))));
  return { status: 'ungraded', kind: agent.outcome === 'done' ? undefined : agent.cause };
}

/** A symbolic link is refused, because it could point to a file outside the sandbox. */
function isPlainFile(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return Boolean(stats?.isFile() && stats.size <= MAX_PREDICTION_BYTES);
}

async function withMemory(
  spec: TrialSpec,
  { host }: EvalContext,
  use: (memory: Memory) => Promise<unknown>,
): Promise<void> {
  const { home, work: folder } = spec.dirs;
  const place = { home, downloads: home, folder, env: host.workspace.env, mask: servicesOf(host).storage.mask };
  const memory = openMemory(place, {}, servicesOf(host).http);
  await use(memory).finally(memory.close);
}

/** Draws lessons from the agent's run into the memory that the next task of the group uses. */
async function learnFromRun({ id }: ChildResult, spec: TrialSpec, context: EvalContext): Promise<void> {
  const { host, run } = context;
  const { settings } = spec.contestant;
  if (!settings || [settings.disable].flat().includes('memory') || !run.settings.lessons) return;
  async function ask(system: string, text: string): Promise<string | undefined> {
    const prompt = { system, tools: [], messages: [{ role: 'user' as const, text }] };
    const reply = await host.ask('memory', prompt, settings?.model as string | undefined);
    return 'parts' in reply ? textOf(reply.parts) : undefined;
  }
  await withMemory(spec, context, (memory) =>
    extractLessons(memory, id, servicesOf(host).storage.childHistory(id), Number(run.settings.lessons), ask),
  );
}
