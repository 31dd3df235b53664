// The table of model providers, and resolving a model id (PROVIDER/NAME) to an endpoint.
//
// To add a provider:
// 1. Add an entry to `PROVIDERS` below. If it speaks one of the APIs in `ProviderApi`, as most speak Chat Completions,
//    no other code is needed: `--model`, the setup screen and the hiding of keys all read this table.
// 2. For a new API, add its name to `ProviderApi`, write a `ProviderAdapter` (adapter.ts) in adapters/, and list it in
//    adapters/index.ts. adapters/responses.ts is the shortest example.
// 3. If it has its own wording for "out of credit" or "prompt too long", add the phrases to failures.ts.
// 4. Add it to the table of providers in docs/reference/models.md.
//
// open-model.ts puts these parts together into a `Model`.
import { UsageError } from '../util/errors.ts';
import { closestMatches } from '../util/text.ts';

export type Env = Readonly<Record<string, string | undefined>>;

/** The wire protocols that have an adapter. `chat` is OpenAI's Chat Completions, and `responses` its Responses API. */
export type ProviderApi = 'anthropic' | 'responses' | 'google' | 'chat';

export interface Provider {
  api: ProviderApi;
  /** Without it, the user must pass `--base-url`. */
  baseUrl?: string;
  /** The environment variables that may hold the API key. The first that is set is used. */
  keyVariables: string[];
  /** The user runs the server, so it needs no key, and it is asked for its context window. */
  selfHosted?: boolean;
  /** Requests cost nothing. */
  free?: boolean;
  /** The provider's id in `@pydantic/genai-prices`, which supplies prices and context windows. */
  priceListId?: string;
  /** The model to use when the provider's key is set and no model is named. */
  defaultModel?: string;
  /** How long the provider keeps a prompt cached, if it documents that. */
  cacheMinutes?: number;
  /** The provider rejects an assistant message that has no `reasoning_content`, so an empty one is sent. */
  needsReasoningField?: boolean;
}

/** When no model is named, the providers' keys are looked for in this order. */
export const PROVIDERS: Record<string, Provider> = {
  anthropic: {
    api: 'anthropic',
    baseUrl: 'https://api.anthropic.com/v1',
    keyVariables: ['ANTHROPIC_API_KEY'],
    priceListId: 'anthropic',
    cacheMinutes: 5,
    defaultModel: 'claude-sonnet-5-5',
  },
  openai: {
    api: 'responses',
    baseUrl: 'https://api.openai.com/v1',
    keyVariables: ['OPENAI_API_KEY'],
    priceListId: 'openai',
    cacheMinutes: 30,
    defaultModel: 'gpt-5.5',
  },
  google: {
    api: 'google',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'],
    priceListId: 'google',
    defaultModel: 'gemini-3.5-flash',
  },
  openrouter: {
    api: 'chat',
    baseUrl: 'https://openrouter.ai/api/v1',
    keyVariables: ['OPENROUTER_API_KEY'],
    priceListId: 'openrouter',
    defaultModel: 'anthropic/claude-sonnet-5.5',
  },
  deepseek: {
    api: 'chat',
    baseUrl: 'https://api.deepseek.com/v1',
    keyVariables: ['DEEPSEEK_API_KEY'],
    priceListId: 'deepseek',
    defaultModel: 'deepseek-v4-pro',
    needsReasoningField: true,
  },
  moonshot: {
    api: 'chat',
    baseUrl: 'https://api.moonshot.ai/v1',
    keyVariables: ['MOONSHOT_API_KEY'],
    priceListId: 'moonshotai',
    defaultModel: 'kimi-k2.6',
    needsReasoningField: true,
  },
  dashscope: {
    api: 'chat',
    baseUrl: 'https://dashscope-intl.aliyuncs.com/compatible-mode/v1',
    keyVariables: ['DASHSCOPE_API_KEY'],
    defaultModel: 'qwen3-coder-plus',
  },
  ollama: {
    api: 'chat',
    baseUrl: 'http://localhost:11434/v1',
    keyVariables: ['OLLAMA_API_KEY'],
    selfHosted: true,
    free: true,
  },
  'llama.cpp': {
    api: 'chat',
    baseUrl: 'http://localhost:9931/v1',
    keyVariables: ['LLAMA_API_KEY'],
    selfHosted: true,
    free: true,
  },
  vllm: {
    api: 'chat',
    baseUrl: 'http://localhost:8000/v1',
    keyVariables: ['VLLM_API_KEY'],
    selfHosted: true,
    free: true,
  },
  'openai-compatible': { api: 'chat', keyVariables: ['OPENAI_COMPATIBLE_API_KEY'], selfHosted: true },
};

const KEY_VARIABLES = Object.values(PROVIDERS).flatMap(({ keyVariables }) => keyVariables);

/** The environment without any provider's API key, for the processes that Longrein starts. */
export const withoutApiKeys = (env: Env): Env =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !KEY_VARIABLES.includes(name)));

/** Everything that is needed to address one model. */
export interface Endpoint {
  /** PROVIDER/NAME, as the user wrote it. */
  id: string;
  providerName: string;
  provider: Provider;
  /** The model's name at the provider. */
  name: string;
  baseUrl: string;
  key?: string;
}

/** The key in `PROVIDERS` that a model id names. Only the letters count, so `llamacpp/x` finds `llama.cpp`. */
function providerNameOf(id: string): string | undefined {
  const lettersOf = (text: string): string => text.toLowerCase().replace(/[^a-z]/g, '');
  const [prefix = ''] = id.split('/');
  return Object.keys(PROVIDERS).find((known) => lettersOf(known) === lettersOf(prefix));
}

export function haveSameProvider(id = '', otherId = ''): boolean {
  const providerName = providerNameOf(id);
  return providerName !== undefined && providerName === providerNameOf(otherId);
}

function parseModelId(id: string): Pick<Endpoint, 'providerName' | 'provider' | 'name'> {
  const [, prefix = '', name = ''] = /^([^/]+)\/(.+)$/.exec(id) ?? [];
  const providerName = providerNameOf(prefix) ?? '';
  const provider = PROVIDERS[providerName];
  if (provider) return { providerName, provider, name };

  const names = Object.keys(PROVIDERS);
  const [guess] = prefix ? closestMatches(prefix, names) : [];
  const advice = guess ? `Did you mean ${guess}/${name}?` : `The providers are ${names.join(', ')}.`;
  throw new UsageError(`The model "${id}" is not PROVIDER/NAME with a known provider. ${advice}`);
}

/** Throws a `UsageError` if the provider is unknown, or if its URL or key is missing. */
export function resolveEndpoint(id: string, givenUrl: string | undefined, env: Env): Endpoint {
  const { providerName, provider, name } = parseModelId(id);
  const baseUrl = (givenUrl ?? provider.baseUrl)?.replace(/\/+$/, '');
  if (!baseUrl) throw new UsageError(`${id} needs --base-url, such as http://localhost:8080/v1.`);

  const variable = findKeyVariable(provider, env);
  if (!variable && !provider.selfHosted) throw new UsageError(`${id} needs a key. Set ${provider.keyVariables[0]}.`);
  const key = variable && env[variable]?.trim();
  if (key && !/^[!-~]+$/.test(key)) throw new UsageError(`${variable} holds characters that no key has. Set it again.`);
  const isRoutedClaude = providerName === 'openrouter' && name.startsWith('anthropic/');
  const cacheMinutes = isRoutedClaude ? PROVIDERS.anthropic?.cacheMinutes : provider.cacheMinutes;
  return { id, providerName, provider: { ...provider, cacheMinutes }, name, baseUrl, key };
}

/** Whether the id names a local inference server, such as Ollama. */
export const isModelServer = (id: string): boolean => PROVIDERS[providerNameOf(id) ?? '']?.free === true;

const findKeyVariable = ({ keyVariables }: Provider, env: Env): string | undefined =>
  keyVariables.find((name) => env[name]?.trim());

/** The default model of the first provider whose key is set. */
export function modelFromKeys(env: Env): { id: string; variable: string } {
  const hosted = Object.entries(PROVIDERS).filter(([, provider]) => provider.defaultModel);
  for (const [name, provider] of hosted) {
    const variable = findKeyVariable(provider, env);
    if (variable) return { id: `${name}/${provider.defaultModel}`, variable };
  }
  const variables = hosted.map(([, { keyVariables }]) => keyVariables[0]).join(', ');
  throw new UsageError(
    `No model is set. Set one of ${variables}. With no key, --model local runs a small one on this machine.`,
  );
}
