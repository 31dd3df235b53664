// The HTTP client for models.
import { EnvHttpProxyAgent, fetch as undiciFetch } from 'undici';
import { isObject, parseJson } from '../core/json.ts';
import type { Env } from './providers.ts';

/** Node's own `fetch` ignores proxies, and gives up after five silent minutes whatever `--stall-timeout` says. */
export function fetchFor(env: Env): typeof fetch {
  const dispatcher = new EnvHttpProxyAgent({
    headersTimeout: 0,
    bodyTimeout: 0,
    httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? '',
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? '',
    noProxy: `localhost,127.0.0.1,[::1],${env.no_proxy ?? env.NO_PROXY ?? ''}`.replace(/.*,\*$/, '*'),
  });
  const send = undiciFetch as unknown as (url: unknown, init: object) => Promise<Response>;
  return (url, init) => send(url, { ...init, dispatcher });
}

/** Some servers answer a request for a stream with 200 and plain JSON, in which the SDK would find no event at all. */
export const expectingStreams =
  (send: typeof fetch): typeof fetch =>
  async (url, init) => {
    const response = await send(url, init);
    if (!response.ok || !response.headers.get('content-type')?.includes('application/json')) return response;
    const text = await response.text();
    const body = parseJson(text);
    if (!isObject(body)) return new Response(text);
    throw body.error
      ? { ...body, ...(isObject(body.error) && body.error) }
      : { code: 400, message: 'The server does not stream its replies.' };
  };
