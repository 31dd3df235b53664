// Asking a self-hosted server how large a window it really serves, which is often far less than its model could take.
import * as z from 'zod';
import { UsageError } from '../util/errors.ts';
import { grouped } from '../util/text.ts';
import type { Endpoint } from './providers.ts';

const ANSWER_MS = 3000;
const LOAD_MS = 300_000;
const SMALLEST_USABLE = 8192;

const llamaProps = z.object({
  role: z.string().optional(),
  default_generation_settings: z.object({ n_ctx: z.number() }),
});
const vllmModels = z.object({ data: z.array(z.object({ id: z.string(), max_model_len: z.number().optional() })) });
const ollamaLoaded = z.object({
  models: z.array(z.object({ name: z.string(), context_length: z.number().optional() })),
});
const ollamaShown = z.object({ model_info: z.record(z.string(), z.unknown()) });

const WITH_A_TOOL = {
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

export interface Served {
  window?: number;
  /** It drops old messages in silence where others refuse the request. */
  truncates?: boolean;
}

export async function servedWindow(endpoint: Endpoint, send: typeof fetch, given: number | undefined): Promise<Served> {
  const { baseUrl, key, name, providerName } = endpoint;
  const root = baseUrl.replace(/\/v1$/, '');

  async function get<T>(url: string, schema: z.ZodType<T>, init?: RequestInit): Promise<T | undefined> {
    const headers = key ? { authorization: `Bearer ${key}` } : undefined;
    const answer = send(url, { headers, signal: AbortSignal.timeout(ANSWER_MS), ...init });
    return schema.safeParse(await answer.then((response) => response.json()).catch(() => undefined)).data;
  }

  const asking = (more = {}): RequestInit => ({ method: 'POST', body: JSON.stringify({ model: name, ...more }) });
  const loading = (): RequestInit => ({ signal: AbortSignal.timeout(LOAD_MS) });

  /** One that runs at ollama.com is never listed as loaded, and has the whole of its window. */
  async function ollamaCloud(): Promise<Served> {
    const shown = await get(`${root}/api/show`, ollamaShown, asking());
    const [, window] = Object.entries(shown?.model_info ?? {}).find(([key]) => key.endsWith('.context_length')) ?? [];
    return { window: Number(window) || undefined };
  }

  async function ollama(): Promise<Served> {
    if (/:(?:[^:/]*-)?cloud$/i.test(name)) return ollamaCloud();
    // The window is only fixed when the model is loaded, and a request with no prompt loads it.
    await get(`${root}/api/generate`, z.unknown(), { ...asking(), ...loading() });
    const loaded = await get(`${root}/api/ps`, ollamaLoaded);
    const names = [name, `${name}:latest`].map((each) => each.toLowerCase());
    const window = loaded?.models.find((model) => names.includes(model.name.toLowerCase()))?.context_length ?? given;
    const raise = 'Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more';
    if (!window) {
      const check = `Check that it is running and that "ollama list" has ${name}`;
      throw new UsageError(`Ollama at ${root} did not tell its window. ${check}. ${raise}, and pass --context-window.`);
    }
    if (window >= SMALLEST_USABLE) return { window, truncates: true };
    throw new UsageError(
      `Ollama gives ${name} only ${grouped(window)} tokens, and drops the rest in silence. ${raise}.`,
    );
  }

  if (providerName === 'ollama') return ollama();
  if (given && providerName === 'openai-compatible') return {};
  const [front, models, running] = await Promise.all([
    get(`${root}/props`, llamaProps),
    get(`${baseUrl}/models`, vllmModels),
    get(`${root}/api/ps`, ollamaLoaded),
  ]);
  if (running) return ollama();
  // llama.cpp's router has no window of its own. Asked about a model, it loads that.
  const props =
    front?.role === 'router'
      ? await get(`${root}/props?model=${encodeURIComponent(name)}`, llamaProps, loading())
      : front;
  // Its own list of the template's abilities says no to some templates that do show the tools.
  const rendered =
    props && (await get(`${root}/apply-template`, z.object({ prompt: z.string() }), asking(WITH_A_TOOL)));
  if (rendered && !rendered.prompt.includes('probe_tool')) {
    const advice =
      'Serve a model that is trained to call tools, or give llama-server a --chat-template-file that has them.';
    throw new UsageError(`The chat template at ${root} leaves tools out, so the model would never see them. ${advice}`);
  }
  return {
    window: props?.default_generation_settings.n_ctx || models?.data.find(({ id }) => id === name)?.max_model_len,
  };
}
