// The table of model providers. endpoint.ts resolves a model id (PROVIDER/NAME) against it.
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
import { withPathSuffix } from '../util/urls.ts';

export type Env = Readonly<Record<string, string | undefined>>;

/**
 * The wire protocols that have an adapter. `chat` is OpenAI's Chat Completions, `responses` its Responses API, and
 * `converse` Amazon Bedrock's.
 */
export type ProviderApi = 'anthropic' | 'responses' | 'google' | 'chat' | 'converse';

export type CloudName = 'bedrock' | 'vertex' | 'azure';

export interface Provider {
  api: ProviderApi;
  /** Without it, the user must give an address, unless the provider is a cloud that knows its own. */
  baseUrl?: string;
  /**
   * The environment variables by which the provider's own SDK is pointed at a gateway, each with a function that makes a
   * base URL of its value. The first that is set is used.
   */
  urlVariables?: Record<string, (value: string) => string>;
  /** The environment variables that may hold the API key. The first that is set is used. */
  keyVariables: string[];
  /** The environment variable that may hold a gateway's bearer token. It takes the place of the API key. */
  tokenVariable?: string;
  /** The environment variables whose value is sent as a header, with the header's name. */
  headerVariables?: Record<string, string>;
  /** The environment variable that may hold further headers, one `Name: value` to a line. */
  customHeadersVariable?: string;
  /** The cloud whose usual credentials are used when no key is set. See clouds/. */
  cloud?: CloudName;
  /** The user runs the server, so it needs no key, and it is asked for its context window. */
  selfHosted?: boolean;
  /** Requests cost nothing. */
  free?: boolean;
  /** The provider's id in `@pydantic/genai-prices`, which supplies prices and context windows. */
  priceListId?: string;
  /** The model to use when the provider's key is set and no model is named. */
  defaultModel?: string;
  /** The provider rejects an assistant message that has no `reasoning_content`, so an empty one is sent. */
  needsReasoningField?: boolean;
  /** What is different for this provider's Claude models. */
  forClaude?: Partial<Provider>;
}

const endingIn =
  (path: string) =>
  (url: string): string =>
    withPathSuffix(url, path);

/** `OLLAMA_HOST` may leave out the scheme, the host or the port, as in `0.0.0.0` and `:11500`. */
function ollamaBaseUrl(value: string): string {
  if (value.includes('://')) return endingIn('/v1')(value);
  const [, host, port = ':11434', path = ''] = /^(\[.*\]|[^:/]*)(:\d+)?(.*)$/s.exec(value) ?? [];
  return endingIn('/v1')(`http://${host || '127.0.0.1'}${port}${path}`);
}

/** Azure's portal shows the endpoint both bare and with the path of one operation. */
const azureBaseUrl = (value: string): string =>
  endingIn('/openai/v1')(value.replace(/(?<!\/)\/openai(?:[/?].*)?$/, ''));

/** When no model is named, the providers' keys are looked for in this order. */
export const PROVIDERS: Record<string, Provider> = {
  anthropic: {
    api: 'anthropic',
    baseUrl: 'https://api.anthropic.com/v1',
    urlVariables: { ANTHROPIC_BASE_URL: endingIn('/v1') },
    keyVariables: ['ANTHROPIC_API_KEY'],
    tokenVariable: 'ANTHROPIC_AUTH_TOKEN',
    customHeadersVariable: 'ANTHROPIC_CUSTOM_HEADERS',
    priceListId: 'anthropic',
    defaultModel: 'claude-sonnet-5-5',
  },
  openai: {
    api: 'responses',
    baseUrl: 'https://api.openai.com/v1',
    urlVariables: { OPENAI_BASE_URL: String },
    keyVariables: ['OPENAI_API_KEY'],
    headerVariables: { OPENAI_ORG_ID: 'openai-organization', OPENAI_PROJECT_ID: 'openai-project' },
    customHeadersVariable: 'OPENAI_CUSTOM_HEADERS',
    priceListId: 'openai',
    defaultModel: 'gpt-5.5',
  },
  google: {
    api: 'google',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta',
    urlVariables: { GOOGLE_GEMINI_BASE_URL: endingIn('/v1beta') },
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
  bedrock: {
    api: 'converse',
    cloud: 'bedrock',
    urlVariables: { AWS_ENDPOINT_URL_BEDROCK_RUNTIME: String, AWS_ENDPOINT_URL: String },
    keyVariables: ['AWS_BEARER_TOKEN_BEDROCK'],
    priceListId: 'aws',
  },
  vertex: {
    api: 'google',
    cloud: 'vertex',
    urlVariables: { GOOGLE_VERTEX_BASE_URL: endingIn('/v1') },
    keyVariables: [],
    priceListId: 'google',
    forClaude: {
      api: 'anthropic',
      urlVariables: { ANTHROPIC_VERTEX_BASE_URL: endingIn('/v1'), GOOGLE_VERTEX_BASE_URL: endingIn('/v1') },
    },
  },
  azure: {
    api: 'responses',
    cloud: 'azure',
    urlVariables: {
      AZURE_OPENAI_ENDPOINT: azureBaseUrl,
      AZURE_RESOURCE_NAME: (name) => `https://${name}.openai.azure.com/openai/v1`,
    },
    keyVariables: ['AZURE_OPENAI_API_KEY', 'AZURE_API_KEY'],
    priceListId: 'azure',
  },
  ollama: {
    api: 'chat',
    baseUrl: 'http://localhost:11434/v1',
    urlVariables: { OLLAMA_HOST: ollamaBaseUrl },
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

const KEY_VARIABLES = Object.values(PROVIDERS).flatMap((provider) => [
  ...provider.keyVariables,
  provider.tokenVariable,
  provider.customHeadersVariable,
]);

/** The environment without any provider's API key, for the processes that Longrein starts. */
export const withoutApiKeys = (env: Env): Env =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !KEY_VARIABLES.includes(name)));
