// The sandbox's only way out: an HTTP proxy that lets through what the user has allowed, and notes the rest.
import { createServer, request as forward } from 'node:http';
import { connect, type Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';
import { flagValueFor, isAmong } from './hosts.ts';

const MOST_NOTED = 20;

export interface Gate {
  /** Take a connection to the proxy, or to a loopback port that is passed on as it is. */
  accept(socket: Socket, port?: number): void;
  /** The `--allow-host` values that would have let through what was refused since the last call. */
  takeRefused(): string[];
  /** Why a connection to that URL's host would be refused, if it would. */
  refusal(url: URL): string | undefined;
  closeAll(): void;
}

export function createGate({ allowed, denied }: { allowed: string[]; denied: string[] }): Gate {
  const refused = new Set<string>();
  const open = new Set<Duplex>();
  const keep = <T extends Duplex>(socket: T): T => {
    open.add(socket);
    return socket.on('error', () => {}).on('close', () => open.delete(socket));
  };

  /** The address to connect to, or the words of a refusal. */
  function judge(url: string, defaultPort: number): { host: string; port: number } | string {
    if (!URL.canParse(url)) return 'That is no URL.\n';
    const { hostname, port: given } = new URL(url);
    const [host, port] = [hostname.replace(/\.$/, ''), Number(given) || defaultPort];
    if (isAmong(denied, host, port)) return `A rule in the user's settings keeps ${host} closed.\n`;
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

  const server = createServer({ requestTimeout: 0 }, (request, response) => {
    const target = judge(request.url ?? '', 80);
    if (typeof target === 'string') return void response.writeHead(403).end(target);
    const { pathname, search, host } = new URL(request.url ?? '');
    const { 'proxy-connection': _, ...headers } = request.headers;
    const onward = forward(
      { ...target, method: request.method, path: pathname + search, headers: { ...headers, host }, agent: false },
      (answer) => pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.rawHeaders), () => {}),
    );
    onward
      .on('socket', keep)
      .on('error', (error) => (response.headersSent ? response.destroy() : response.writeHead(502).end(error.message)));
    request.pipe(onward);
  });

  server.on('connect', (request, inside, head) => {
    const target = judge(`tcp://${request.url?.toLowerCase()}`, 443);
    if (typeof target === 'string') return void inside.end(`HTTP/1.1 403 Forbidden by the sandbox\r\n\r\n${target}`);
    const outside = keep(connect(target));
    outside
      .once('error', () => inside.end('HTTP/1.1 502 Bad Gateway\r\n\r\n'))
      .once('connect', () => {
        inside.write('HTTP/1.1 200 OK\r\n\r\n');
        outside.write(head);
        join(inside, outside);
      });
  });

  return {
    accept(socket, port) {
      keep(socket);
      if (port === undefined) server.emit('connection', socket);
      else if (isAmong(denied, 'localhost', port)) socket.destroy();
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

/** Loopback is left to the sandbox's own, so that a command can reach a server that another has started. */
export function proxyEnv(port: number): Record<string, string> {
  const url = `http://127.0.0.1:${port}`;
  const lower = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: 'localhost,127.0.0.1,::1,0.0.0.0' };
  return { ...lower, ...Object.fromEntries(Object.entries(lower).map(([name, value]) => [name.toUpperCase(), value])) };
}
