// `doctor`: tries each thing that a run needs, and says how to fix what does not work.

import { mkdirSync } from 'node:fs';
import { constants } from 'node:fs/promises';
import { createAppContext } from '../../app.ts';
import { BUILTINS } from '../../builtins.ts';
import { callsOf, type Failure, type ModelResult, type Prompt } from '../../core/model.ts';
import { readReply } from '../../core/reply.ts';
import { AGENT_AS_MODEL, agentOf } from '../../drivers/acp/contract.ts';
import { loadExtensions } from '../../extensions/installed.ts';
import { openDatabase } from '../../journal/sqlite.ts';
import { isLocalModel } from '../../models/local/download.ts';
import type { ProviderModel } from '../../models/open-model.ts';
import type { Env } from '../../models/providers.ts';
import { findInstalledAgents, requireUsableAgent } from '../../runtime/agents/checks.ts';
import { settingsSchema } from '../../runtime/features.ts';
import { defaultModelId, endpointFromSettings, openModelFromSettings } from '../../runtime/models.ts';
import { findSandboxProblem } from '../../runtime/workspace/sandbox.ts';
import { dataDirectory } from '../../settings/folders.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { loadSettings } from '../../settings/trust.ts';
import { messageOf } from '../../util/errors.ts';
import { canAccess, findProgram } from '../../util/paths.ts';
import { formatNumber, formatTable } from '../../util/text.ts';
import { ripgrep } from '../../workspace/files/ripgrep.ts';
import { sandboxAdvice } from '../../workspace/sandbox/advice.ts';
import { type Flags, settingsFromFlags } from '../flags.ts';
import { print, printJson } from '../output.ts';
import { listSetupFiles } from './doctor-files.ts';

interface Diagnosis {
  status: 'ok' | 'warn' | 'fail';
  subject: string;
  text: string;
}

const ok = (subject: string, text: string): Diagnosis => ({ status: 'ok', subject, text });
const warn = (subject: string, text: string): Diagnosis => ({ status: 'warn', subject, text });
const fail = (subject: string, text: string): Diagnosis => ({ status: 'fail', subject, text });

/** Turns what `check` throws into a failed finding. */
const tryCheck = (subject: string, check: () => Promise<Diagnosis[]>): Promise<Diagnosis[]> =>
  check().catch((error) => [fail(subject, messageOf(error))]);

const PROBE_TIMEOUT_MS = 120_000;
const MIN_CONTEXT_WINDOW_TOKENS = 16_000;

const PROBE: Prompt = {
  system: 'You are being tested for tool calling.',
  messages: [{ role: 'user', text: 'Call the tool ping with the word "hello".' }],
  tools: [
    {
      name: 'ping',
      description: 'Send a word.',
      parameters: { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] },
    },
  ],
};

export async function doctorCommand(flags: Flags): Promise<void> {
  const { env } = process;
  const findings = [
    ...checkPrograms(env),
    ...(await tryCheck('ripgrep', checkRipgrep)),
    ...(await tryCheck('data', async () => checkDataDir(env))),
    ...(await tryCheck('settings', () => checkSettings(flags, env))),
  ];
  if (flags.json) for (const finding of findings) printJson(finding);
  else print(formatTable(findings.map(({ status, subject, text }) => [status, subject, text])));
  process.exitCode = findings.some(({ status }) => status === 'fail') ? 1 : 0;
}

function checkPrograms(env: Env): Diagnosis[] {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  const checkProgram = (name: string, missing: Diagnosis): Diagnosis => {
    const path = findProgram(name, env);
    return path ? ok(name, path) : missing;
  };
  return [
    major * 100 + minor >= 2019
      ? ok('node', process.version)
      : fail('node', `${process.version} is too old. Install 20.19 or later.`),
    checkProgram('bash', fail('bash', 'Not on the PATH, and commands run in it. Install bash.')),
    checkProgram('mkfifo', fail('mkfifo', "Not on the PATH, and commands' output needs it. Install coreutils.")),
    checkProgram('git', warn('git', 'Not on the PATH. Install it if the model is to use it.')),
  ];
}

async function checkRipgrep(): Promise<Diagnosis[]> {
  for await (const line of ripgrep(['--version'], { folder: '/', separator: '\n' })) return [ok('ripgrep', line)];
  return [fail('ripgrep', 'It does not start. Install Longrein again, with its optional dependencies.')];
}

function checkDataDir(env: Env): Diagnosis[] {
  const home = dataDirectory(env);
  openDatabase(':memory:', 0).close();
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
  } catch {} // Reported below.
  return [
    canAccess(`${home}/`, constants.W_OK)
      ? ok('data', home)
      : fail('data', `${home} cannot be written. Set LONGREIN_HOME to a folder that can.`),
  ];
}

async function checkSettings(flags: Flags, env: Env): Promise<Diagnosis[]> {
  const app = createAppContext();
  const extensions = await loadExtensions(app, { trust: flags.trust });
  const loaded = await loadSettings(app, settingsSchema(BUILTINS, extensions), settingsFromFlags(flags), flags.trust);
  const { settings: given, warning } = loaded;
  const files = await listSetupFiles(app, extensions, loaded);
  const isListed = (text: string): boolean =>
    files.some(({ detail }) => detail && (detail.includes(text) || text.endsWith(detail)));
  const problem = await findSandboxProblem(env, given);
  const sandbox = problem
    ? warn('sandbox', `${problem}. Without one, every command needs approval.${sandboxAdvice(problem)}`)
    : ok('sandbox', 'It starts.');
  const main = await tryCheck('key', async () => {
    const settings = { ...given, model: given.model ?? defaultModelId(env, agentOf(given)) };
    if (settings.model === AGENT_AS_MODEL) return [ok('model', 'None is needed: the agent does the reviews too.')];
    return checkModel(settings.model, settings, env);
  });
  const { fallbackModel } = given;
  const fallback = fallbackModel ? await tryCheck('fallback key', () => checkModel(fallbackModel, given, env)) : [];
  return [
    warning ? warn('settings', warning) : ok('settings', 'They are valid.'),
    ...files.map(({ path, use, detail }) =>
      (use === 'used' ? ok : warn)('file', `${path}: ${use}. ${detail ?? ''}`.trim()),
    ),
    ...extensions.warnings.filter((text) => !isListed(text)).map((text) => warn('extensions', text)),
    sandbox,
    ...(await tryCheck('agent', async () => checkAgents(given, env))),
    ...main,
    ...fallback,
  ];
}

function checkAgents(settings: RunSettings, env: Env): Diagnosis[] {
  requireUsableAgent(settings, env);
  return findInstalledAgents(env).map(({ name, path }) => ok('agent', `${name}: ${path}`));
}

async function checkModel(id: string, settings: RunSettings, env: Env): Promise<Diagnosis[]> {
  const endpoint = isLocalModel(id) ? undefined : endpointFromSettings(id, settings, env);
  const withoutKey = endpoint?.provider.cloud ? "The cloud's usual credentials are used." : 'None is needed.';
  const findings = await tryCheck('endpoint', async () => {
    const opened = await openModelFromSettings(id, settings, { env, home: dataDirectory(env) });
    const { baseUrl = id } = opened;
    const request = { ...PROBE, run: 'doctor', purpose: 'step' as const, load: async () => undefined };
    const result = await opened.ask({ ...request, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) });
    if ('failure' in result && result.failure.kind !== 'broken-reply') {
      return [fail('endpoint', `${baseUrl}: ${result.failure.message} ${suggestFix(result.failure)}`)];
    }
    const prices =
      result.cost === undefined
        ? warn('prices', 'Not known, so nothing limits the cost. --prices gives them.')
        : ok('prices', 'Known.');
    return [ok('endpoint', `${baseUrl} answers.`), checkToolCalling(result), checkContextWindow(opened), prices];
  });
  return [ok('model', id), ok('key', endpoint?.key ? 'It is set.' : withoutKey), ...findings];
}

function suggestFix({ kind, message }: Failure): string {
  if (kind === 'out-of-credit') return 'Add credit to the account.';
  if (/^HTTP 40[13]/.test(message)) return 'Check the key.';
  if (/tool|jinja/i.test(message)) return 'Choose a model that calls tools, and turn tool calling on in the server.';
  if (message.startsWith('HTTP 404')) return "Check the model's name, and that --base-url ends in /v1.";
  return 'Check --base-url, and that the server is running.';
}

function checkToolCalling(result: ModelResult): Diagnosis {
  const parts = 'parts' in result ? result.parts : [];
  if (callsOf(parts).length) return ok('tool calling', 'The model called the test tool.');
  const read = readReply(parts, (name) => name === 'ping');
  const server = 'llama-server needs --jinja, and vLLM --enable-auto-tool-choice.';
  return 'parts' in read && callsOf(read.parts).length
    ? warn('tool calling', `The model wrote its call as text. That works, but less well: ${server}`)
    : fail('tool calling', `The model did not call the test tool. Choose one that is trained to. ${server}`);
}

function checkContextWindow({ window, isWindowAssumed }: ProviderModel): Diagnosis {
  const tokens = `${formatNumber(window)} tokens`;
  if (isWindowAssumed) return warn('window', `Not known, so ${tokens} are assumed. --context-window gives it.`);
  return window < MIN_CONTEXT_WINDOW_TOKENS
    ? warn('window', `${tokens} are few. Serve the model with 32,768 or more.`)
    : ok('window', tokens);
}
