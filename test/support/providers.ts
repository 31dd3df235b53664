// Asking a provider's adapter, once or for a whole run, with a scripted server in the provider's place.

import { resolveEndpoint } from '../../src/models/endpoint.ts';
import { openModel } from '../../src/models/open-model.ts';
import { endpoint } from './endpoint.ts';
import { project } from './project.ts';

export const KEY = 'dummy-key-0123456789';
export const KEYS = Object.fromEntries(
  ['ANTHROPIC', 'OPENAI', 'GEMINI', 'DEEPSEEK', 'OPENROUTER', 'MOONSHOT', 'DASHSCOPE'].map((name) => [
    `${name}_API_KEY`,
    KEY,
  ]),
);
export const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);

export const CLAUDE = 'anthropic/claude-sonnet-4-5';
export const GPT = 'openai/gpt-5';
export const GEMINI = 'google/gemini-3.5-flash';
export const DEEPSEEK = 'deepseek/deepseek-v4-pro';
export const QWEN = 'dashscope/qwen3-coder-plus';
export const ROUTED = 'openrouter/anthropic/claude-sonnet-4.5';

export async function runWith(model, replies, settings = {}, routes = {}) {
  const server = await endpoint(replies, routes);
  const work = project({ 'dot.png': PNG, 'a.txt': 'alpha\n' });
  const options = { model, env: { ...work.env, ...KEYS }, settings: { baseUrl: server.url, ...settings } };
  return { ...(await work.run([], options)), work, server, options, bodies: server.requests.map(({ body }) => body) };
}

/** Opens the model at a scripted server. Each call of `ask` sends these messages, or a greeting. */
export async function modelAt(id, replies, { env = KEYS, cloudEnv = {}, routes, ...options } = {}) {
  const server = await endpoint(replies, routes);
  const model = await openModel(resolveEndpoint(id, server.url, env), { env: cloudEnv, stallMs: 20_000, ...options });
  const ask = (messages = [{ role: 'user', text: 'Hello.' }]) =>
    model.ask({ system: '', tools: [], messages, run: 'r', purpose: 'step', signal: new AbortController().signal });
  return { model, ask, requests: server.requests };
}

export async function askOnce(id, reply, stallMs = 20_000, tools = []) {
  const { url } = await endpoint([reply]);
  const model = await openModel(resolveEndpoint(id, url, KEYS), { env: {}, stallMs });
  const messages = [{ role: 'user', text: 'Hello.' }];
  return model.ask({
    system: 'Be brief.',
    tools,
    messages,
    run: 'r',
    purpose: 'step',
    signal: new AbortController().signal,
  });
}

export const passedOn = (raw) => ({ error: { message: 'Provider returned error', metadata: { raw } } });
