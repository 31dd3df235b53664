// The HTTP clients: a full one, and a quicker way to a model where nothing stands between.
import { text } from 'node:stream/consumers';
import { isObject, parseJson } from '../util/json.ts';
import { type Reply, type Sent, sendDirectly } from './direct-http.ts';
import type { Env } from './providers.ts';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

const proxiesIn = (env: Env): Record<'httpProxy' | 'httpsProxy' | 'noProxy', string> => ({
  httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? '',
  httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? '',
  noProxy: `${LOOPBACK},${env.no_proxy ?? env.NO_PROXY ?? ''}`.replace(/.*,\*$/, '*'),
});

/** Node's own `fetch` ignores proxies, and gives up after five silent minutes whatever `--stall-timeout` says. */
export function fetchFor(env: Env): typeof fetch {
  let dispatcher: unknown;
  return async (url, init) => {
    const undici = (await import('undici')).default;
    dispatcher ??= new undici.EnvHttpProxyAgent({ headersTimeout: 0, bodyTimeout: 0, ...proxiesIn(env) });
    return (undici.fetch as unknown as (url: unknown, init: object) => Promise<Response>)(url, { ...init, dispatcher });
  };
}

/** For an adapter, which only sends text and reads a stream. Proxies and redirects are left to the full client. */
export function modelFetchFor(env: Env): typeof fetch {
  const full = fetchFor(env);
  const { httpProxy, httpsProxy } = proxiesIn(env);

  async function send(url: URL, sent: Sent): Promise<Reply> {
    const isDirect = !(httpProxy || httpsProxy) || LOOPBACK.includes(url.hostname);
    const reply = isDirect ? await sendDirectly(url, sent) : undefined;
    if (reply && (reply.status < 300 || reply.status >= 400)) return reply;
    await reply?.body?.cancel();
    return full(url, sent);
  }
  return async (url, init) => (await streaming(await send(new URL(String(url)), init as Sent))) as Response;
}

/** Some servers answer a request for a stream with 200 and plain JSON, in which the SDK would find no event at all. */
async function streaming(reply: Reply): Promise<Reply> {
  if (!reply.ok || !reply.body || !reply.headers.get('content-type')?.includes('application/json')) return reply;
  const written = await text(reply.body);
  const body = parseJson(written);
  if (!isObject(body)) return new Response(written);
  throw body.error
    ? { ...body, ...(isObject(body.error) && body.error) }
    : { code: 400, message: 'The server does not stream its replies.' };
}
