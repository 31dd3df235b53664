// Where requests go and what they carry, by the variables that each provider's own SDK reads.
import { describe, expect, test } from 'vitest';
import { resolveEndpoint } from '../../src/models/endpoint.ts';
import { withoutApiKeys } from '../../src/models/providers.ts';
import { anthropic, endpoint, refuse, responses, stream } from '../support/endpoint.ts';
import { project } from '../support/project.ts';
import { CLAUDE, GEMINI, GPT, KEY, KEYS, modelAt } from '../support/providers.ts';

test.each([
  [CLAUDE, 'ANTHROPIC_BASE_URL', 'https://gate.example/claude/', 'https://gate.example/claude/v1'],
  [CLAUDE, 'ANTHROPIC_BASE_URL', 'https://gate.example/v1', 'https://gate.example/v1'],
  [CLAUDE, 'ANTHROPIC_BASE_URL', ' ', 'https://api.anthropic.com/v1'],
  [GPT, 'OPENAI_BASE_URL', 'https://gate.example/openai/', 'https://gate.example/openai'],
  [GEMINI, 'GOOGLE_GEMINI_BASE_URL', 'https://gate.example', 'https://gate.example/v1beta'],
  ['ollama/x', 'OLLAMA_HOST', 'box', 'http://box:11434/v1'],
  ['ollama/x', 'OLLAMA_HOST', ':11500', 'http://127.0.0.1:11500/v1'],
  ['ollama/x', 'OLLAMA_HOST', '[::1]:80/llm', 'http://[::1]:80/llm/v1'],
  ['ollama/x', 'OLLAMA_HOST', 'https://box.example', 'https://box.example/v1'],
  ['azure/x', 'AZURE_OPENAI_ENDPOINT', 'https://openai.example/', 'https://openai.example/openai/v1'],
  [
    'azure/x',
    'AZURE_OPENAI_ENDPOINT',
    'https://a.example/openai/responses?api-version=1',
    'https://a.example/openai/v1',
  ],
  ['azure/x', 'AZURE_RESOURCE_NAME', 'shop', 'https://shop.openai.azure.com/openai/v1'],
])('%s with %s=%s is at %s, unless --base-url is given', (id, variable, value, url) => {
  const env = { ...KEYS, [variable]: value };
  expect(resolveEndpoint(id, undefined, env).baseUrl).toBe(url);
  expect(resolveEndpoint(id, 'https://given.example/v1', env).baseUrl).toBe('https://given.example/v1');
});

test.each([
  ['ANTHROPIC_BASE_URL', 'gate.example:8080'],
  ['ANTHROPIC_CUSTOM_HEADERS', 'no colon'],
  ['ANTHROPIC_CUSTOM_HEADERS', 'X-Team: caf\u00e9\u2603'],
])('%s=%s is refused by name, and nothing goes to the public API in its place', (variable, value) => {
  expect(() => resolveEndpoint(CLAUDE, undefined, { ...KEYS, [variable]: value })).toThrow(variable);
});

describe("a gateway's credentials", () => {
  const gateway = {
    ANTHROPIC_AUTH_TOKEN: 'gateway-token-1',
    ANTHROPIC_CUSTOM_HEADERS: 'X-Team: a:b\r\n\r\nX-Pass: word',
  };

  test('are all that a run needs, and it says where they go', async () => {
    const { url, requests } = await endpoint([stream(anthropic({ text: 'Done.' }))]);
    const work = project();
    const env = { ...work.env, ...gateway, ANTHROPIC_BASE_URL: new URL(url).origin };
    const { report, events } = await work.run([], { model: CLAUDE, env });
    expect(report.outcome).toBe('done');
    expect(requests[0].headers).toMatchObject({ authorization: 'Bearer gateway-token-1', 'x-team': 'a:b' });
    expect(JSON.stringify(events)).toContain(
      `ANTHROPIC_BASE_URL is set: requests for ${CLAUDE} go to ${new URL(url).origin}.`,
    );
  });

  test("take the place of the provider's key, and do not follow a redirect to another origin", async () => {
    const other = await endpoint([stream(anthropic({ text: 'Hi.' }))]);
    const moved = refuse(307, '', { location: `${other.url}/messages` });
    const { ask, requests } = await modelAt(CLAUDE, [moved], { env: { ...KEYS, ...gateway } });
    expect((await ask()).failure).toBeUndefined();
    expect(JSON.stringify(requests[0].headers)).not.toContain(KEY);
    expect(JSON.stringify(other.requests[0].headers)).not.toMatch(/gateway-token|x-pass/);
  });

  test("are kept from the model's commands", () => {
    expect(withoutApiKeys({ ...gateway, AWS_BEARER_TOKEN_BEDROCK: 'x', PATH: '/bin' })).toEqual({ PATH: '/bin' });
  });
});

test("OpenAI's organization and project are sent", async () => {
  const env = { ...KEYS, OPENAI_ORG_ID: 'org-1', OPENAI_PROJECT_ID: 'proj-1' };
  const { ask, requests } = await modelAt(GPT, [stream(responses({ text: 'Hi.' }))], { env });
  await ask();
  expect(requests[0].headers).toMatchObject({ 'openai-organization': 'org-1', 'openai-project': 'proj-1' });
});

test.each([
  ['anthropic/new', { '/v1/models/new': { max_input_tokens: 40_960 } }],
  ['google/new', { '/v1/models/new': { inputTokenLimit: 40_960 } }],
  [
    'openrouter/lab/new',
    {
      '/v1/models': {
        data: [
          { id: 'old', context_length: 9 },
          { id: 'lab/new', context_length: 40_960 },
        ],
      },
    },
  ],
  ['openai/new', { '/v1/models': { data: [{ id: 'new', max_input_tokens: 40_960 }] } }],
  ['openai-compatible/new', { '/v1/models': [{ id: 'new', context_window: 40_960 }] }],
])("the window of %s, which the price list lacks, comes from the provider's list", async (id, routes) => {
  expect((await modelAt(id, [], { routes })).model).toMatchObject({ window: 40_960, isWindowAssumed: false });
  expect((await modelAt(id, [])).model).toMatchObject({ window: 128_000, isWindowAssumed: true });
});
