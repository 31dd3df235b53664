// Asks a self-hosted server for the context window that it really serves, which is often far below the model's maximum.
import * as z from 'zod';
import { UsageError } from '../util/errors.ts';
import { formatNumber } from '../util/text.ts';
import type { AddressedEndpoint } from './endpoint.ts';
import { windowInModelList } from './model-list.ts';

const PROBE_TIMEOUT_MS = 3000;
const MODEL_LOAD_TIMEOUT_MS = 300_000;
const MIN_WINDOW_TOKENS = 8192;

const llamaProps = z.object({
  role: z.string().optional(),
  default_generation_settings: z.object({ n_ctx: z.number() }),
});
const ollamaLoaded = z.object({
  models: z.array(z.object({ name: z.string(), context_length: z.number().optional() })),
});
const ollamaModelInfo = z.object({ model_info: z.record(z.string(), z.unknown()) });

const REQUEST_WITH_TOOL = {
  messages: [
    { role: 'system', content: 'Help.' },
    { role: 'user', content: 'Hello.' },
  ],
  tools: [
    {
      type: 'function',
      function: { name: 'probe_tool', description: 'A tool.', parameters: { type: 'object', properties: {} } },
    },
  ],
};

export interface ServerLimits {
  window?: number;
  /** The server drops old messages from a request that is too long, instead of rejecting it. */
  truncatesSilently?: boolean;
}

/** Throws a `UsageError` if the server is set up in a way that an agent cannot work with. */
export async function probeServer(
  endpoint: AddressedEndpoint,
  send: typeof fetch,
  userWindow: number | undefined,
): Promise<ServerLimits> {
  const { baseUrl, key, name, providerName } = endpoint;
  const root = baseUrl.replace(/\/v1$/, '');

  /** Returns undefined on any failure, since each kind of server answers only its own routes. */
  async function fetchJson<T>(url: string, schema: z.ZodType<T>, init?: RequestInit): Promise<T | undefined> {
    const headers = key ? { authorization: `Bearer ${key}` } : undefined;
    try {
      const response = await send(url, { headers, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS), ...init });
      return schema.safeParse(await response.json()).data;
    } catch {
      return undefined;
    }
  }

  const postModel = (more = {}): RequestInit => ({ method: 'POST', body: JSON.stringify({ model: name, ...more }) });
  const waitForLoad = (): RequestInit => ({ signal: AbortSignal.timeout(MODEL_LOAD_TIMEOUT_MS) });

  /** A model that runs at ollama.com is never listed as loaded, and always has its full context window. */
  async function probeOllamaCloud(): Promise<ServerLimits> {
    const shown = await fetchJson(`${root}/api/show`, ollamaModelInfo, postModel());
    const [, window] = Object.entries(shown?.model_info ?? {}).find(([key]) => key.endsWith('.context_length')) ?? [];
    return { window: Number(window) || undefined };
  }

  async function probeOllama(): Promise<ServerLimits> {
    if (/:(?:[^:/]*-)?cloud$/i.test(name)) return probeOllamaCloud();
    // Ollama sets the context window when the model is loaded, and a request with no prompt loads it.
    await fetchJson(`${root}/api/generate`, z.unknown(), { ...postModel(), ...waitForLoad() });
    const loaded = await fetchJson(`${root}/api/ps`, ollamaLoaded);
    const names = [name, `${name}:latest`].map((each) => each.toLowerCase());
    const window =
      loaded?.models.find((model) => names.includes(model.name.toLowerCase()))?.context_length ?? userWindow;
    const howToRaise = 'Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more';
    if (!window) {
      const check = `Check that it is running and that "ollama list" has ${name}`;
      throw new UsageError(
        `Ollama at ${root} did not tell its window. ${check}. ${howToRaise}, and pass --context-window.`,
      );
    }
    if (window >= MIN_WINDOW_TOKENS) return { window, truncatesSilently: true };
    throw new UsageError(
      `Ollama gives ${name} only ${formatNumber(window)} tokens, and drops the rest in silence. ${howToRaise}.`,
    );
  }

  if (providerName === 'ollama') return probeOllama();
  if (userWindow && providerName === 'openai-compatible') return {};
  // The provider's name does not say for sure what is running, so the routes of llama.cpp, vLLM and Ollama are all
  // tried.
  const [rootProps, models, ollamaStatus] = await Promise.all([
    fetchJson(`${root}/props`, llamaProps),
    fetchJson(`${baseUrl}/models`, z.unknown()),
    fetchJson(`${root}/api/ps`, ollamaLoaded),
  ]);
  if (ollamaStatus) return probeOllama();
  // llama.cpp's router has no context window of its own. Asking it about a model makes it load that model.
  const props =
    rootProps?.role === 'router'
      ? await fetchJson(`${root}/props?model=${encodeURIComponent(name)}`, llamaProps, waitForLoad())
      : rootProps;
  // llama.cpp's list of a template's capabilities denies tools for some templates that do render them. So a request
  // with a tool is rendered, to see whether the tool appears.
  const rendered = props
    ? await fetchJson(`${root}/apply-template`, z.object({ prompt: z.string() }), postModel(REQUEST_WITH_TOOL))
    : undefined;
  if (rendered && !rendered.prompt.includes('probe_tool')) {
    const advice =
      'Serve a model that is trained to call tools, or give llama-server a --chat-template-file that has them.';
    throw new UsageError(`The chat template at ${root} leaves tools out, so the model would never see them. ${advice}`);
  }
  return {
    window: props?.default_generation_settings.n_ctx || windowInModelList(models, name),
  };
}
