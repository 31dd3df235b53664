// The providers that a model can be named by, and what is particular to each.
import { UsageError } from '../util/errors.ts';
import { nearest } from '../util/text.ts';

export type Env = Readonly<Record<string, string | undefined>>;

export interface Provider {
  api: 'anthropic' | 'responses' | 'google' | 'chat';
  baseUrl?: string;
  /** The variables that may hold its key. */
  keys: string[];
  /** A server of the user's own: it needs no key, and can be asked for its window. */
  selfHosted?: boolean;
  free?: boolean;
  /** Its id in the catalogue of prices. */
  catalogue?: string;
  /** What is used when only the key is given. */
  defaultModel?: string;
  /** How long it keeps a prompt cached, where it says so. */
  cacheMinutes?: number;
  /** It refuses an assistant message without `reasoning_content`, even an empty one. */
  needsReasoningField?: boolean;
}

/** In the order in which keys are tried when no model is named. */
export const PROVIDERS: Record<string, Provider> = {
  anthropic: {
    api: 'anthropic',
    baseUrl: 'https://api.anthropic.com/v1',
    keys: ['ANTHROPIC_API_KEY'],
    catalogue: 'anthropic',
    cacheMinutes: 5,
    defaultModel: 'claude-sonnet-5-5',
  },
  openai: {
    api: 'responses',
    baseUrl: 'https://api.openai.com/v1',
    keys: ['OPENAI_API_KEY'],
    catalogue: 'openai',
    cacheMinutes: 30,
    defaultModel: 'gpt-5.5',
  },
  google: {
    api: 'google',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta',
    keys: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'],
    catalogue: 'google',
    defaultModel: 'gemini-3.5-flash',
  },
  openrouter: {
    api: 'chat',
    baseUrl: 'https://openrouter.ai/api/v1',
    keys: ['OPENROUTER_API_KEY'],
    catalogue: 'openrouter',
    defaultModel: 'anthropic/claude-sonnet-5.5',
  },
  deepseek: {
    api: 'chat',
    baseUrl: 'https://api.deepseek.com/v1',
    keys: ['DEEPSEEK_API_KEY'],
    catalogue: 'deepseek',
    defaultModel: 'deepseek-v4-pro',
    needsReasoningField: true,
  },
  moonshot: {
    api: 'chat',
    baseUrl: 'https://api.moonshot.ai/v1',
    keys: ['MOONSHOT_API_KEY'],
    catalogue: 'moonshotai',
    defaultModel: 'kimi-k2.6',
    needsReasoningField: true,
  },
  dashscope: {
    api: 'chat',
    baseUrl: 'https://dashscope-intl.aliyuncs.com/compatible-mode/v1',
    keys: ['DASHSCOPE_API_KEY'],
    defaultModel: 'qwen3-coder-plus',
  },
  ollama: { api: 'chat', baseUrl: 'http://localhost:11434/v1', keys: ['OLLAMA_API_KEY'], selfHosted: true, free: true },
  'llama.cpp': {
    api: 'chat',
    baseUrl: 'http://localhost:9931/v1',
    keys: ['LLAMA_API_KEY'],
    selfHosted: true,
    free: true,
  },
  vllm: { api: 'chat', baseUrl: 'http://localhost:8000/v1', keys: ['VLLM_API_KEY'], selfHosted: true, free: true },
  'openai-compatible': { api: 'chat', keys: ['OPENAI_COMPATIBLE_API_KEY'], selfHosted: true },
};

const KEY_VARIABLES = Object.values(PROVIDERS).flatMap(({ keys }) => keys);

export const withoutKeys = (env: Env): Env =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !KEY_VARIABLES.includes(name)));

/** Where, and as whom, a model is reached. */
export interface Endpoint {
  id: string;
  providerName: string;
  provider: Provider;
  name: string;
  baseUrl: string;
  key?: string;
}

function parseModelId(id: string): Pick<Endpoint, 'providerName' | 'provider' | 'name'> {
  const [, written = '', name = ''] = /^([^/]+)\/(.+)$/.exec(id) ?? [];
  const letters = (text: string): string => text.toLowerCase().replace(/[^a-z]/g, '');
  const found = Object.entries(PROVIDERS).find(([known]) => letters(known) === letters(written));
  if (found) return { providerName: found[0], provider: found[1], name };

  const names = Object.keys(PROVIDERS);
  const [guess] = written ? nearest(written, names) : [];
  const advice = guess ? `Did you mean ${guess}/${name}?` : `The providers are ${names.join(', ')}.`;
  throw new UsageError(`The model "${id}" is not PROVIDER/NAME with a known provider. ${advice}`);
}

export function endpointOf(id: string, givenUrl: string | undefined, env: Env): Endpoint {
  const { providerName, provider, name } = parseModelId(id);
  const baseUrl = (givenUrl ?? provider.baseUrl)?.replace(/\/+$/, '');
  if (!baseUrl) throw new UsageError(`${id} needs --base-url, such as http://localhost:8080/v1.`);

  const variable = keyVariable(provider, env);
  if (!variable && !provider.selfHosted) throw new UsageError(`${id} needs a key. Set ${provider.keys[0]}.`);
  const key = variable && env[variable]?.trim();
  if (key && !/^[!-~]+$/.test(key)) throw new UsageError(`${variable} holds characters that no key has. Set it again.`);
  const isRoutedClaude = providerName === 'openrouter' && name.startsWith('anthropic/');
  const cacheMinutes = isRoutedClaude ? PROVIDERS.anthropic?.cacheMinutes : provider.cacheMinutes;
  return { id, providerName, provider: { ...provider, cacheMinutes }, name, baseUrl, key };
}

export const isModelServer = (id: string): boolean => PROVIDERS[id.split('/')[0] ?? '']?.free === true;

const keyVariable = ({ keys }: Provider, env: Env): string | undefined => keys.find((name) => env[name]?.trim());

/** The default model of the first provider whose key is set. */
export function modelFromKeys(env: Env): { id: string; variable: string } {
  const hosted = Object.entries(PROVIDERS).filter(([, provider]) => provider.defaultModel);
  for (const [name, provider] of hosted) {
    const variable = keyVariable(provider, env);
    if (variable) return { id: `${name}/${provider.defaultModel}`, variable };
  }
  const variables = hosted.map(([, { keys }]) => keys[0]).join(', ');
  throw new UsageError(
    `No model is set. Set one of ${variables}. With no key, --model local runs a small one on this machine.`,
  );
}
