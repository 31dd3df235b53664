// The egress proxy, which is the sandbox's only way to the network. It forwards connections to allowed hosts, and
// records the ones that it refuses.
import { createServer, request as httpRequest, type IncomingMessage, type ServerResponse } from 'node:http';
import { connect, type Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import type { Workspace } from '../../core/workspace.ts';
import { messageOf } from '../../util/errors.ts';
import { flagValueFor, isAmong, isRestricted } from './hosts.ts';
import { authorizationFor, connectToProxy, isSocks, proxyFor, type Target, tunnelTo } from './upstream-proxy.ts';

const MOST_NOTED = 20;

export interface EgressProxy {
  /**
   * Handles a connection from the sandbox: as a proxy request, or with `port` as raw TCP to that port of the host's
   * loopback.
   */
  accept(socket: Socket, port?: number): void;
  /** The `--allow-host` values that would have allowed the connections refused since the last call. */
  takeRefused(): string[];
  /** Why a connection to the URL's host would be refused. Undefined if it is allowed. */
  refusal(url: URL): string | undefined;
  closeAll(): void;
}

interface GateOptions {
  allowed: string[];
  denied: string[];
  /** The user's environment, which may name an upstream proxy. */
  env: Workspace['env'];
}

export function createGate({ allowed, denied, env }: GateOptions): EgressProxy {
  const refused = new Set<string>();
  const open = new Set<Duplex>();
  const keep = <T extends Duplex>(socket: T): T => {
    open.add(socket);
    return socket.on('error', () => {}).on('close', () => open.delete(socket));
  };

  /** Returns the target to connect to, or a message that says why it is refused. */
  function judge(url: string, defaultPort: number): Target | string {
    if (!URL.canParse(url)) return 'That is no URL.\n';
    const { hostname, port: urlPort } = new URL(url);
    const host = hostname.replace(/\.$/, '');
    const port = Number(urlPort) || defaultPort;
    if (isRestricted(denied, host, port)) return `A rule in the user's settings keeps ${host} closed.\n`;
    if (isAmong(allowed, host, port)) return { host: host.replace(/^\[|\]$/g, ''), port };
    if (refused.size < MOST_NOTED) refused.add(flagValueFor(host, port));
    return `The sandbox does not allow ${host}. The user can open it with --allow-host ${flagValueFor(host, port)}\n`;
  }

  function join(inside: Duplex, outside: Duplex): void {
    pipeline(inside, outside, inside, () => {
      inside.destroy();
      outside.destroy();
    });
  }

  async function passOn(request: IncomingMessage, response: ServerResponse, target: Target): Promise<void> {
    const { pathname, search, host } = new URL(request.url ?? '');
    const { 'proxy-connection': _, 'proxy-authorization': __, ...headers } = request.headers;
    const proxy = proxyFor(env, 'http', target);
    // An HTTP proxy is sent the whole URL, since many refuse a tunnel to port 80.
    const relay = proxy && !isSocks(proxy) ? proxy : undefined;
    const socket = relay ? keep(await connectToProxy(relay)) : await tunnelTo(target, proxy, keep);
    const onward = httpRequest({
      method: request.method,
      path: `${relay ? `http://${host}` : ''}${pathname}${search}`,
      headers: { ...headers, host, connection: 'close', ...(relay && authorizationFor(relay)) },
      createConnection: () => socket,
    });
    response.on('close', () => socket.destroy());
    const answer = await new Promise<IncomingMessage>((resolve, reject) =>
      request.pipe(onward.on('response', resolve).on('error', reject)),
    );
    pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.rawHeaders), () => {});
  }

  const server = createServer({ requestTimeout: 0 }, (request, response) => {
    const target = judge(request.url ?? '', 80);
    if (typeof target === 'string') {
      response.writeHead(403).end(target);
      return;
    }
    passOn(request, response, target).catch((error) =>
      response.headersSent ? response.destroy() : response.writeHead(502).end(messageOf(error)),
    );
  });

  server.on('connect', async (request, inside, head) => {
    const target = judge(`tcp://${request.url?.toLowerCase()}`, 443);
    if (typeof target === 'string') {
      inside.end(`HTTP/1.1 403 Forbidden by the sandbox\r\n\r\n${target}`);
      return;
    }
    try {
      const outside = await tunnelTo(target, proxyFor(env, target.port === 80 ? 'http' : 'https', target), keep);
      if (inside.destroyed) {
        outside.destroy();
        return;
      }
      inside.write('HTTP/1.1 200 OK\r\n\r\n');
      outside.write(head);
      join(inside, outside);
    } catch (error) {
      // Most programs show the status line and drop the body.
      inside.end(`HTTP/1.1 502 ${messageOf(error).replace(/[^ -~]/g, ' ') || 'Bad Gateway'}\r\n\r\n`);
    }
  });

  return {
    accept(socket, port) {
      keep(socket);
      if (port === undefined) server.emit('connection', socket);
      else if (isRestricted(denied, 'localhost', port)) socket.destroy();
      else join(socket, keep(connect({ host: 'localhost', port })));
    },
    refusal({ href, protocol }) {
      const target = judge(href, protocol === 'https:' ? 443 : 80);
      return typeof target === 'string' ? target.trim() : undefined;
    },
    takeRefused() {
      const values = [...refused];
      refused.clear();
      return values;
    },
    closeAll() {
      for (const socket of open) socket.destroy();
    },
  };
}
