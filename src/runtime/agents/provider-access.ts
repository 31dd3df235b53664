// Works out which keys and hosts an agent needs to reach its provider. Only the user's own settings count, never a project's.
import type { ResolvedAgent } from '../../drivers/acp/known-agents.ts';
import { modelsFromKeys } from '../../models/endpoint.ts';
import { type Env, PROVIDERS } from '../../models/providers.ts';
import type { RunSettings } from '../../settings/settings.ts';
import { isObject, parseJson } from '../../util/json.ts';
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

const URL_SETTING = /base_?url["']?\s*[:=]\s*["'](https?:\/\/[^"'\s]+)/gi;
const KEY_SETTING = /(?:env_key|apiKey)["']?\s*[:=]\s*["'](?:\{env:|\$\{?)?([A-Z][A-Z\d_]+)\}?["']/g;
const PROVIDER_SETTING = /"defaultProvider"\s*:\s*"([\w.-]+)"|"model"\s*:\s*"([\w.-]+)\//;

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
  const config = [env[settingsVariable], ...configFiles.map((path) => readTextOrEmpty(path))].join('\n');
  const keys = [...config.matchAll(KEY_SETTING)].map(([, name = '']) => name);
  const hosts = [...config.matchAll(URL_SETTING)].flatMap(([, url]) => hostOf(url));
  hosts.push(...(agent.hosts ?? []));

  let provider: string | undefined;
  if (agent.provider) {
    keys.push(...agent.provider.keys);
    hosts.push(...agent.provider.hosts, ...agent.provider.urlVariables.flatMap((name) => hostOf(env[name])));
  } else {
    const [, byPi, byOpencode] = PROVIDER_SETTING.exec(config) ?? [];
    provider = /^([\w.-]+)\//.exec(settings.agentModel ?? '')?.[1] ?? byPi ?? byOpencode;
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
  return { variables, hasKey: Boolean(agent.provider?.keys.some((name) => env[name])), hosts, provider };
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
