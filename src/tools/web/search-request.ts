// Sends one query to a search service. Its key goes to the configured address only, and into no message.

import { unescape as decodePercent } from 'node:querystring';
import type { Host } from '../../core/host.ts';
import { servicesOf } from '../../core/services.ts';
import { failed, type ToolResult } from '../../core/tool.ts';
import { isHttpUrl, withPathSuffix } from '../../util/urls.ts';
import { isTransientStatus, readBytes, textExcerpt, USER_AGENT, unreachable } from './http.ts';
import type { ConfiguredSearch, SearchReply } from './search-services.ts';

const MAX_REPLY_BYTES = 5e6;

export async function requestSearch(
  configured: ConfiguredSearch,
  query: string,
  host: Host,
  signal: AbortSignal,
): Promise<SearchReply | ToolResult> {
  const { service, key } = configured;
  const endpoint = parseEndpoint(configured);
  if (!endpoint) return failed(`${service.urlVariable} is not an http or https URL. The user must correct it.`);
  if (key && !/^[!-~]+$/.test(key.value))
    return failed(`${key.variable} holds characters that no key has. The user must set it again.`);
  const { url, login } = endpoint;
  const refusal = await host.workspace.denyReason(url);
  if (refusal) return failed(`The search goes to ${service.name}. ${refusal}`);

  const label = `${service.name} at ${url.host}`;
  const { params = {}, headers, body } = service.request(query, key?.value ?? '');
  for (const [name, value] of Object.entries(params)) url.searchParams.set(name, value);
  let response: Response;
  let bytes: Buffer | undefined;
  try {
    response = await servicesOf(host).http(url, {
      method: body ? 'POST' : 'GET',
      body: body && JSON.stringify(body),
      headers: {
        accept: 'application/json',
        'user-agent': USER_AGENT,
        ...(body && { 'content-type': 'application/json' }),
        ...(login && { authorization: `Basic ${login}` }),
        ...headers,
      },
      // A redirect that was followed would take the key along, and pass by the host rules.
      redirect: 'manual',
      signal,
    });
    bytes = await readBytes(response, MAX_REPLY_BYTES);
  } catch (error) {
    signal.throwIfAborted();
    return unreachable(label, error);
  }
  if (!bytes)
    return failed(`${label} sent far more than search results. The user should check ${service.urlVariable}.`);

  let text = bytes.toString();
  for (const secret of [key?.value, login]) if (secret) text = text.replaceAll(secret, '[secret]');
  const { ok, status } = response;
  if (!ok) {
    const sentences = [`${label} answered ${status}.`, textExcerpt(text), adviceFor(status, configured)];
    return { ...failed(sentences.filter(Boolean).join(' ')), isTransient: isTransientStatus(status) };
  }
  try {
    return await service.read(JSON.parse(text));
  } catch {
    return failed(
      `${label} did not answer with search results, but with: ${textExcerpt(text)} The user should check ${service.urlVariable}.`,
    );
  }
}

/** `login` is the URL's user and password, in base64. The user may have given the whole address of the search. */
function parseEndpoint({ service, baseUrl }: ConfiguredSearch): { url: URL; login?: string } | undefined {
  if (!isHttpUrl(baseUrl)) return undefined;
  const url = new URL(baseUrl);
  const { username, password } = url;
  Object.assign(url, {
    username: '',
    password: '',
    pathname: withPathSuffix(url.pathname, service.path),
  });
  if (!username && !password) return { url };
  return { url, login: Buffer.from(decodePercent(`${username}:${password}`)).toString('base64') };
}

function adviceFor(status: number, { service, key }: ConfiguredSearch): string | undefined {
  if (status >= 300 && status < 400)
    return `A search follows no redirect, so ${service.urlVariable} must be the final address.`;
  if (service.advice?.[status]) return service.advice[status];
  if (status === 401 || status === 403) return `The user should check ${key?.variable ?? service.urlVariable}.`;
  return status === 404 ? `The user should check ${service.urlVariable}.` : undefined;
}
