// The egress proxy, which is the sandbox's only way to the network. It forwards connections to allowed hosts, and
// records the ones that it refuses.
import { createServer, request as httpRequest, type IncomingMessage, type ServerResponse } from 'node:http';
import { connect, type Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import type { SandboxNetwork, Workspace } from '../../core/workspace.ts';
import { messageOf } from '../../util/errors.ts';
import { allowHostValue, isHostAllowed, isHostRestricted, loopbackPorts } from './hosts.ts';
import {
  connectToProxy,
  findUpstreamProxy,
  isSocks,
  openTunnel,
  type ProxyTarget,
  proxyAuthHeader,
} from './upstream-proxy.ts';

const MAX_RECORDED_REFUSALS = 20;

export interface EgressProxy {
  /**
   * Handles a connection from the sandbox: as a proxy request, or with `port` as raw TCP to that port of the host's
   * loopback.
   */
  accept(socket: Socket, port?: number): void;
  /** The `--allow-host` values that would have allowed the connections refused since the last call. */
  takeRefused(): string[];
  /** Why a connection to the URL's host would be refused. Undefined if it is allowed. */
  denyReason(url: URL): Promise<string | undefined>;
  askBeforeRefusing: SandboxNetwork['askBeforeRefusing'];
  /** Connects two sockets to each other, until either ends or `closeAll` is called. */
  join(outer: Socket, inner: Socket): void;
  closeAll(): void;
}

interface EgressProxyOptions {
  allowed: string[];
  /** More allowed hosts. The list may grow while the proxy runs. */
  opened?: readonly string[];
  denied: string[];
  /** The user's environment, which may name an upstream proxy. */
  env: Workspace['env'];
}

export function createEgressProxy({ allowed, opened = [], denied, env }: EgressProxyOptions): EgressProxy {
  let askUser: Parameters<SandboxNetwork['askBeforeRefusing']>[0];
  const refused = new Set<string>();
  const openSockets = new Set<Duplex>();
  const track = <T extends Duplex>(socket: T): T => {
    openSockets.add(socket);
    return socket.on('error', () => {}).on('close', () => openSockets.delete(socket));
  };

  const isAllowed = (host: string, port: number): boolean => isHostAllowed([...allowed, ...opened], host, port);

  /** Returns the target to connect to, or a message that says why it is refused. */
  async function authorize(url: string, defaultPort: number): Promise<ProxyTarget | string> {
    if (!URL.canParse(url)) return 'That is no URL.\n';
    const { hostname, port: urlPort } = new URL(url);
    const host = hostname.replace(/\.$/, '');
    const port = Number(urlPort) || defaultPort;
    if (isHostRestricted(denied, host, port)) return `A rule in the user's settings keeps ${host} closed.\n`;
    // A host with a wildcard in it would be stored as a pattern.
    const mayAsk = /^(?:[\w.-]+|\[[\da-f:]+\])$/.test(host);
    if (isAllowed(host, port) || (mayAsk && (await askUser?.(allowHostValue(host, port)))))
      return { host: host.replace(/^\[|\]$/g, ''), port };
    if (refused.size < MAX_RECORDED_REFUSALS) refused.add(allowHostValue(host, port));
    return `The sandbox does not allow ${host}. The user can open it with --allow-host ${allowHostValue(host, port)}\n`;
  }

  function pipeBothWays(client: Duplex, upstream: Duplex): void {
    pipeline(client, upstream, client, () => {
      client.destroy();
      upstream.destroy();
    });
  }

  async function forwardRequest(
    request: IncomingMessage,
    response: ServerResponse,
    target: ProxyTarget,
  ): Promise<void> {
    const { pathname, search, host } = new URL(request.url ?? '');
    const { 'proxy-connection': _, 'proxy-authorization': __, ...headers } = request.headers;
    const proxy = findUpstreamProxy(env, 'http', target);
    // An HTTP proxy is sent the whole URL, since many refuse a tunnel to port 80.
    const httpProxy = proxy && !isSocks(proxy) ? proxy : undefined;
    const socket = httpProxy ? track(await connectToProxy(httpProxy)) : await openTunnel(target, proxy, track);
    const upstreamRequest = httpRequest({
      method: request.method,
      path: `${httpProxy ? `http://${host}` : ''}${pathname}${search}`,
      headers: { ...headers, host, connection: 'close', ...(httpProxy && proxyAuthHeader(httpProxy)) },
      createConnection: () => socket,
    });
    response.on('close', () => socket.destroy());
    const upstreamResponse = await new Promise<IncomingMessage>((resolve, reject) =>
      request.pipe(upstreamRequest.on('response', resolve).on('error', reject)),
    );
    pipeline(
      upstreamResponse,
      response.writeHead(upstreamResponse.statusCode ?? 502, upstreamResponse.rawHeaders),
      () => {},
    );
  }

  const server = createServer({ requestTimeout: 0 }, async (request, response) => {
    const target = await authorize(request.url ?? '', 80);
    if (typeof target === 'string') {
      response.writeHead(403).end(target);
      return;
    }
    forwardRequest(request, response, target).catch((error) =>
      response.headersSent ? response.destroy() : response.writeHead(502).end(messageOf(error)),
    );
  });

  server.on('connect', async (request, client, head) => {
    const target = await authorize(`tcp://${request.url?.toLowerCase()}`, 443);
    if (typeof target === 'string') {
      client.end(`HTTP/1.1 403 Forbidden by the sandbox\r\n\r\n${target}`);
      return;
    }
    try {
      const upstream = await openTunnel(
        target,
        findUpstreamProxy(env, target.port === 80 ? 'http' : 'https', target),
        track,
      );
      if (client.destroyed) {
        upstream.destroy();
        return;
      }
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      upstream.write(head);
      pipeBothWays(client, upstream);
    } catch (error) {
      // Most programs show the status line and drop the body.
      client.end(`HTTP/1.1 502 ${messageOf(error).replace(/[^ -~]/g, ' ') || 'Bad Gateway'}\r\n\r\n`);
    }
  });

  return {
    accept(socket, port) {
      track(socket);
      if (port === undefined) server.emit('connection', socket);
      else if (isHostRestricted(denied, 'localhost', port) || !loopbackPorts([...allowed, ...opened]).includes(port))
        socket.destroy();
      else pipeBothWays(socket, track(connect({ host: 'localhost', port })));
    },
    askBeforeRefusing(ask) {
      askUser = ask;
    },
    join: (outer, inner) => pipeBothWays(outer, track(inner)),
    async denyReason({ href, protocol }) {
      const target = await authorize(href, protocol === 'https:' ? 443 : 80);
      return typeof target === 'string' ? target.trim() : undefined;
    },
    takeRefused() {
      const values = [...refused];
      refused.clear();
      return values;
    },
    closeAll() {
      for (const socket of openSockets) socket.destroy();
    },
  };
}
