// Works out which keys and hosts an agent needs to reach its provider. Only the user's own settings count, never a project's.

import type { ResolvedAgent } from '../../drivers/acp/known-agents.ts';
import { createLineLocator } from '../../formats/data.ts';
import { parseJsonData } from '../../formats/json.ts';
import { parseTomlData } from '../../formats/toml.ts';
import { readText } from '../../formats/user-files.ts';
import { modelsFromKeys } from '../../models/endpoint.ts';
import { type Env, PROVIDERS } from '../../models/providers.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { isObject, type JsonObject, parseJson } from '../../util/json.ts';
import { readTextOrEmpty } from '../../workspace/sandbox/user-settings.ts';
import { userFilesOf } from './agent-home.ts';

/** The hosts that a subscription's login needs beyond the API's, by the names that opencode and pi give to providers. */
const LOGIN_HOSTS = new Map([
  ['anthropic', ['platform.claude.com', 'console.anthropic.com']],
  ['openai', ['auth.openai.com', 'chatgpt.com']],
  ['openai-codex', ['auth.openai.com', 'chatgpt.com']],
  ['github-copilot', ['api.github.com', '*.githubcopilot.com']],
  ['opencode', ['opencode.ai']],
]);
/** Variables that hold an agent's settings in place of a file. */
const SETTINGS_VARIABLES: Record<string, string> = { codex: 'CODEX_CONFIG', opencode: 'OPENCODE_CONFIG_CONTENT' };

const URL_SETTING = /base_?url":"(https?:\/\/[^"\s]+)/gi;
const KEY_SETTING = /"(?:env_key|apiKey)":"(?:\{env:|\$\{?)?([A-Z][A-Z\d_]+)\}?"/g;
/** Under these names, opencode, pi and Codex list the providers that the user has set up. */
const PROVIDER_TABLES = ['provider', 'providers', 'model_providers'];

export interface ProviderAccess {
  /** The secret variables that the agent gets. */
  variables: Env;
  hasKey: boolean;
  /** As values of `--allow-host`. */
  hosts: string[];
  /** For an agent that works with any provider: the one in use, if that is known. */
  provider?: string;
}

function hostOf(url: string | undefined): string[] {
  if (!url || !URL.canParse(url)) return [];
  const { hostname, port, protocol } = new URL(url);
  return [`${hostname}:${port || (protocol === 'http:' ? 80 : 443)}`];
}

export function findProviderAccess(
  agent: ResolvedAgent,
  settings: RunSettings,
  env: Env,
  home: string,
): ProviderAccess {
  const files = userFilesOf(agent, env, home);
  const settingsVariable = SETTINGS_VARIABLES[agent.name] ?? '';
  const configFiles = files.settings.filter((path) => /\.(?:jsonc?|toml)$/.test(path) && !path.includes('/.cache/'));
  const configs = [
    parseConfig(settingsVariable, () => env[settingsVariable] ?? ''),
    ...configFiles.map((path) => parseConfig(path, readText)),
  ];
  const provider =
    (agent.provider ? undefined : providerIn({ model: settings.agentModel })) ?? configs.map(providerIn).find(Boolean);
  const config = JSON.stringify(configs.map((each) => withOnlyProvider(each, provider)));
  const keys = [...config.matchAll(KEY_SETTING)].map(([, name = '']) => name);
  const hosts = [...(agent.hosts ?? []), ...[...config.matchAll(URL_SETTING)].flatMap(([, url]) => hostOf(url))];

  if (agent.provider) {
    keys.push(...agent.provider.keys);
    hosts.push(...agent.provider.hosts, ...agent.provider.urlVariables.flatMap((name) => hostOf(env[name])));
  } else {
    for (const name of provider ? [provider] : likelyProviders(files.logins, env)) {
      const {
        keyVariables = [],
        baseUrl,
        urlVariables = {},
      } = Object.hasOwn(PROVIDERS, name) ? (PROVIDERS[name] ?? {}) : {};
      keys.push(...keyVariables);
      const urls = [baseUrl, ...Object.keys(urlVariables).map((variable) => env[variable])];
      hosts.push(...urls.flatMap(hostOf), ...(LOGIN_HOSTS.get(name) ?? []));
    }
  }
  const names = [...keys, settingsVariable, ...(settings.agentEnv ?? [])].filter((name) => env[name]);
  const variables = Object.fromEntries(names.map((name) => [name, env[name]]));
  const hasKey = Boolean(agent.provider?.keys.some((name) => env[name]));
  return { variables, hasKey, hosts, provider: agent.provider ? undefined : provider };
}

/** Where no setting names the provider: those that the agent is signed in to, or else the first whose key is set. */
function likelyProviders(loginFiles: string[], env: Env): string[] {
  if (!loginFiles.length) return []; // It is no agent that Longrein knows, so it gets no key unasked.
  const logins = loginFiles.map((path) => parseJson(readTextOrEmpty(path))).filter(isObject);
  const signedIn = logins.flatMap(Object.keys);
  return signedIn.length
    ? signedIn
    : modelsFromKeys(env)
        .slice(0, 1)
        .map(({ id }) => id.replace(/\/.*/, ''));
}

/** A file that cannot be read opens nothing. The agent reports what is wrong with it. */
function parseConfig(path: string, read: (path: string) => string): JsonObject {
  try {
    const text = read(path);
    const value = path.endsWith('.toml')
      ? parseTomlData(text, path).value
      : parseJsonData(text, createLineLocator(text, path)).value;
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

/** The provider that the settings choose, as Codex, pi or opencode writes it. */
function providerIn({ model_provider: codex, defaultProvider: pi, model }: JsonObject): string | undefined {
  const named = codex ?? pi ?? /^([\w.-]+)\//.exec(typeof model === 'string' ? model : '')?.[1];
  return typeof named === 'string' ? named : undefined;
}

/** Leaves out the MCP servers, and the other providers if it is known which is in use. */
function withOnlyProvider(config: JsonObject, provider: string | undefined): JsonObject {
  const entries = Object.entries(config)
    .filter(([name]) => !name.startsWith('mcp'))
    .map(([name, value]) => [
      name,
      provider && PROVIDER_TABLES.includes(name) && isObject(value) ? value[provider] : value,
    ]);
  return Object.fromEntries(entries);
}
