// The HTTP client for models.
import { EnvHttpProxyAgent, fetch as undiciFetch } from 'undici';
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
