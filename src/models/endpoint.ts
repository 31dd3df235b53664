// Resolves a model id (PROVIDER/NAME) and the environment to the address and credentials of one model.

import { UsageError } from '../util/errors.ts';
import { closestMatches } from '../util/text.ts';
import { isHttpUrl } from '../util/urls.ts';
import { type Env, PROVIDERS, type Provider } from './providers.ts';

/** Everything that is needed to address one model. */
export interface Endpoint {
  /** PROVIDER/NAME, as the user wrote it. */
  id: string;
  providerName: string;
  provider: Provider;
  /** The model's name at the provider. */
  name: string;
  /** Absent only for a cloud, which derives it from the account's region. */
  baseUrl?: string;
  key?: string;
  /** The key is a gateway's token, which goes into `Authorization` and not into the API's own header. */
  isBearerToken: boolean;
  /** Further headers for each request, with names in lower case. */
  headers: Record<string, string>;
}

export type AddressedEndpoint = Endpoint & { baseUrl: string };

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t -~]*$/;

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

/** Whether the id names a local inference server, such as Ollama. */
export const isModelServer = (id: string): boolean => PROVIDERS[providerNameOf(id) ?? '']?.free === true;

export const isClaude = (name: string): boolean => name.includes('claude-');

/** Claude 4.5 and older take a thinking budget in tokens, and later models an effort. A cloud adds a date or a version. */
export const takesThinkingBudget = (name: string): boolean =>
  /claude-(?:3|[a-z]+-4(?:[-.][015])?(?:$|[@:]|-\d{8}|-v\d))/.test(name);

function parseModelId(id: string): Pick<Endpoint, 'providerName' | 'provider' | 'name'> {
  const [, prefix = '', name = ''] = /^([^/]+)\/(.+)$/.exec(id) ?? [];
  const providerName = providerNameOf(prefix) ?? '';
  const provider = PROVIDERS[providerName];
  if (provider)
    return { providerName, provider: isClaude(name) ? { ...provider, ...provider.forClaude } : provider, name };

  const names = Object.keys(PROVIDERS);
  const [guess] = prefix ? closestMatches(prefix, names) : [];
  const advice = guess ? `Did you mean ${guess}/${name}?` : `The providers are ${names.join(', ')}.`;
  throw new UsageError(`The model "${id}" is not PROVIDER/NAME with a known provider. ${advice}`);
}

/** Throws a `UsageError` if the provider is unknown, or if its URL or key is missing. */
export function resolveEndpoint(id: string, givenUrl: string | undefined, env: Env): Endpoint {
  const { providerName, provider, name } = parseModelId(id);
  const baseUrl = (givenUrl ?? urlFromVariables(provider, env)?.url ?? provider.baseUrl)?.replace(/\/+$/, '');
  if (!baseUrl && !provider.cloud) throw new UsageError(`${id} needs --base-url, such as http://localhost:8080/v1.`);

  const variable = findKeyVariable(provider, env);
  if (!variable && needsKey(provider)) throw new UsageError(`${id} needs a key. Set ${provider.keyVariables[0]}.`);
  const key = variable && env[variable]?.trim();
  if (key && !/^[!-~]+$/.test(key)) throw new UsageError(`${variable} holds characters that no key has. Set it again.`);
  const isBearerToken = variable !== undefined && variable === provider.tokenVariable;
  return { id, providerName, provider, name, baseUrl, key, isBearerToken, headers: headersFrom(provider, env) };
}

export const needsKey = ({ selfHosted, cloud }: Provider): boolean => !selfHosted && !cloud;

export const findKeyVariable = ({ tokenVariable, keyVariables }: Provider, env: Env): string | undefined =>
  [tokenVariable, ...keyVariables].find((name) => name && env[name]?.trim());

function urlFromVariables({ urlVariables = {} }: Provider, env: Env): { url: string; variable: string } | undefined {
  for (const [variable, toBaseUrl] of Object.entries(urlVariables)) {
    const value = env[variable]?.trim();
    if (!value) continue;
    const url = toBaseUrl(value);
    if (isHttpUrl(url)) return { url, variable };
    throw new UsageError(
      `${variable} is not an address that begins with http:// or https://. Correct it, or unset it.`,
    );
  }
  return undefined;
}

/** Says where the requests go, if a variable sends them elsewhere than to the provider's usual address. */
export function gatewayNotice(id: string, env: Env): string | undefined {
  const provider = PROVIDERS[providerNameOf(id) ?? ''];
  const found = provider?.baseUrl ? urlFromVariables(provider, env) : undefined;
  return found && `${found.variable} is set: requests for ${id} go to ${new URL(found.url).origin}.`;
}

function headersFrom({ headerVariables = {}, customHeadersVariable }: Provider, env: Env): Record<string, string> {
  const headers: Record<string, string> = {};
  function add(variable: string, name: string, value: string): void {
    if (!HEADER_NAME.test(name) || !HEADER_VALUE.test(value))
      throw new UsageError(
        `${variable} cannot be sent as a header. Use plain ASCII, and "Name: value" for each header.`,
      );
    headers[name.toLowerCase()] = value;
  }
  for (const [variable, name] of Object.entries(headerVariables)) {
    const value = env[variable]?.trim();
    if (value) add(variable, name, value);
  }
  if (!customHeadersVariable) return headers;
  for (const line of env[customHeadersVariable]?.split('\n') ?? []) {
    const [, name = '', value = ''] = /^([^:]*):(.*)$/s.exec(line) ?? [];
    if (line.trim()) add(customHeadersVariable, name.trim(), value.trim());
  }
  return headers;
}

const WITH_DEFAULT_MODEL = Object.entries(PROVIDERS).filter(([, provider]) => provider.defaultModel);

/** The default model of each provider whose key is set. */
export const modelsFromKeys = (env: Env): { id: string; variable: string }[] =>
  WITH_DEFAULT_MODEL.flatMap(([name, provider]) => {
    const variable = findKeyVariable(provider, env);
    return variable ? [{ id: `${name}/${provider.defaultModel}`, variable }] : [];
  });

/** The default model of the first provider whose key is set. */
export function modelFromKeys(env: Env): { id: string; variable: string } {
  const [first] = modelsFromKeys(env);
  if (first) return first;
  const variables = WITH_DEFAULT_MODEL.map(([, { keyVariables }]) => keyVariables[0]).join(', ');
  throw new UsageError(
    `No model is set. Set one of ${variables}. With no key, --model local runs a small one on this machine.`,
  );
}
