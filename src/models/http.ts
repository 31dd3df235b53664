// The two HTTP clients: a full `fetch` with proxy support, and one for model requests that is quicker to load.
import { type HttpRequest, type HttpResponse, sendDirectly } from './direct-http.ts';
import type { Env } from './providers.ts';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const MAX_REDIRECTS = 20;
/** The headers that may follow a redirect to another origin. Any other may hold a credential. */
const HARMLESS_HEADER = /^(?:content-type|user-agent|anthropic-(?:version|beta)|x-longrein-\w+)$/;

export type HttpClient = (url: URL, request: HttpRequest) => Promise<HttpResponse>;

/** Loopback never goes through a proxy. `NO_PROXY=*` is understood only when it is the whole list. */
const proxySettings = (env: Env): Record<'httpProxy' | 'httpsProxy' | 'noProxy', string> => ({
  httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? '',
  httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? '',
  noProxy: `${LOOPBACK},${env.no_proxy ?? env.NO_PROXY ?? ''}`.replace(/.*,\*$/, '*'),
});

/**
 * Uses undici, because Node's own `fetch` ignores proxies and gives up after five silent minutes, whatever
 * `--stall-timeout` says.
 */
export function createFetch(env: Env): typeof fetch {
  let dispatcher: unknown;
  return async (url, init) => {
    const undici = (await import('undici')).default;
    dispatcher ??= new undici.EnvHttpProxyAgent({ headersTimeout: 0, bodyTimeout: 0, ...proxySettings(env) });
    return (undici.fetch as unknown as (url: unknown, init: object) => Promise<Response>)(url, { ...init, dispatcher });
  };
}

/** A client for model requests, which only send text and read a stream. It loads the full client only for a proxy. */
export function createModelClient(env: Env): HttpClient {
  const fullFetch = createFetch(env);
  const { httpProxy, httpsProxy } = proxySettings(env);

  /** Redirects are followed here, because `fetch` would take a provider's own key header along to any host. */
  async function send(url: URL, request: HttpRequest, redirects = 0): Promise<HttpResponse> {
    const isDirect = !(httpProxy || httpsProxy) || LOOPBACK.includes(url.hostname);
    const response = await (isDirect ? sendDirectly(url, request) : fullFetch(url, { ...request, redirect: 'manual' }));
    const target = redirects < MAX_REDIRECTS && redirectTarget(url, response);
    if (!target) return response;
    await response.body?.cancel();
    return send(target, redirectedRequest(request, response.status, target.origin === url.origin), redirects + 1);
  }
  return send;
}

/** Where a response redirects to. Undefined if it is no redirect, or names no HTTP address. */
function redirectTarget(url: URL, { status, headers }: HttpResponse): URL | undefined {
  const location = headers.get('location');
  if (!REDIRECT_STATUSES.includes(status) || !location || !URL.canParse(location, url.href)) return undefined;
  const target = new URL(location, url);
  return ['http:', 'https:'].includes(target.protocol) ? target : undefined;
}

/** As with `fetch`, only 307 and 308 repeat a POST. The API key never goes to another origin. */
function redirectedRequest(request: HttpRequest, status: number, isSameOrigin: boolean): HttpRequest {
  const kept = Object.entries(request.headers ?? {}).filter(([name]) => isSameOrigin || HARMLESS_HEADER.test(name));
  const headers = Object.fromEntries(kept);
  if (status === 307 || status === 308) return { ...request, headers };
  delete headers['content-type'];
  return { method: 'GET', headers, signal: request.signal };
}
