// Reaching a host as the user's own programs would: through the proxy that their variables name, or directly.
import { once } from 'node:events';
import { request } from 'node:http';
import { BlockList, connect, isIP, type Socket } from 'node:net';
import { unescape as decodeEscapes } from 'node:querystring';
import type { Workspace } from '../../core/workspace.ts';

const HANDSHAKE_MS = 60_000;
const LOOPBACK = ['localhost', '127.0.0.1', '::1'];
const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443 };
const SOCKS_PORT = 1080;

export interface Target {
  /** An IPv6 address has no brackets. */
  host: string;
  port: number;
}

const unbracketed = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

/** An entry of NO_PROXY is `*`, a range of addresses, or a host with its subdomains and perhaps a port. */
function isExempt(entry: string, { host, port }: Target): boolean {
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (bits) {
    const [range, family] = [new BlockList(), isIP(network) === 6 ? 'ipv6' : 'ipv4'] as const;
    if (!isIP(network) || isIP(host) !== isIP(network) || Number(bits) > (family === 'ipv6' ? 128 : 32)) return false;
    range.addSubnet(network, Number(bits), family);
    return range.check(host, family);
  }
  const [, name = entry, onlyPort] = (!isIP(entry) && /^(.+):(\d+)$/.exec(entry)) || [];
  const domain = unbracketed(name).replace(/^\*?\./, '');
  return (
    entry === '*' || ((host === domain || host.endsWith(`.${domain}`)) && (!onlyPort || Number(onlyPort) === port))
  );
}

export function proxyFor(env: Workspace['env'], scheme: 'http' | 'https', target: Target): URL | undefined {
  const variable = (name: string): string => env[name] || env[name.toUpperCase()] || '';
  const given = variable(`${scheme}_proxy`) || variable('all_proxy');
  const exemptions = [
    ...LOOPBACK,
    ...(variable('no_proxy')
      .toLowerCase()
      .match(/[^\s,]+/g) ?? []),
  ];
  if (!given || exemptions.some((entry) => isExempt(entry, target))) return undefined;
  const url = given.includes('://') ? given : `http://${given}`;
  // The message reaches the sandbox, so it does not quote the value, which may hold a password.
  if (!URL.canParse(url) || !/^(?:https?|socks5h?|socks):/i.test(url))
    throw new Error("The user's proxy variable is not an http, https or socks5 URL.");
  return new URL(url);
}

export const isSocks = ({ protocol }: URL): boolean => protocol.startsWith('socks');

/** The name and the password. A percent sign that begins no escape stands for itself. */
const loginOf = ({ username, password }: URL): string[] => [username, password].map((part) => decodeEscapes(part));

export const authorizationFor = (proxy: URL): Record<string, string> =>
  proxy.username ? { 'proxy-authorization': `Basic ${Buffer.from(loginOf(proxy).join(':')).toString('base64')}` } : {};

export async function connectToProxy(proxy: URL): Promise<Socket> {
  const host = unbracketed(proxy.hostname);
  const port = Number(proxy.port) || DEFAULT_PORTS[proxy.protocol] || SOCKS_PORT;
  if (proxy.protocol !== 'https:') return connect({ host, port });
  return (await import('node:tls')).connect({ host, port, servername: isIP(host) ? undefined : host });
}

/** A connection to the target itself. `keep` is given the socket at once, so that it can be closed while it connects. */
export async function tunnelTo(
  target: Target,
  proxy: URL | undefined,
  keep: (socket: Socket) => Socket,
): Promise<Socket> {
  const socket = keep(proxy ? await connectToProxy(proxy) : connect(target));
  const deadline = setTimeout(() => socket.destroy(new Error('The connection timed out.')), HANDSHAKE_MS);
  const failed = new Promise<never>((_, reject) =>
    socket.on('error', reject).on('close', () => reject(new Error('The connection was closed.'))),
  );
  const handshake = proxy ? (isSocks(proxy) ? askSocks : askHttp)(socket, proxy, target) : once(socket, 'connect');
  try {
    await Promise.race([handshake, failed]);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    clearTimeout(deadline);
  }
}

async function askHttp(socket: Socket, proxy: URL, { host, port }: Target): Promise<void> {
  const path = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  const headers = { host: path, ...authorizationFor(proxy) };
  const asking = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode }, , head] = await once(asking, 'connect');
  if (statusCode !== 200) throw new Error(`The user's proxy answered ${statusCode}.`);
  if (head.length) socket.unshift(head);
}

/** SOCKS 5, as in RFC 1928 and RFC 1929. The proxy looks up the name. */
async function askSocks(socket: Socket, proxy: URL, { host, port }: Target): Promise<void> {
  async function read(length: number): Promise<Buffer> {
    for (;;) {
      const bytes = socket.read(length);
      if (bytes) return bytes;
      await once(socket, 'readable');
    }
  }
  const withLength = (text: string): number[] => [Buffer.byteLength(text), ...Buffer.from(text)];
  const [VERSION, NO_LOGIN, LOGIN, CONNECT, BY_NAME] = [5, 0, 2, 1, 3];

  socket.write(Buffer.from([VERSION, 2, NO_LOGIN, LOGIN]));
  const [, method] = await read(2);
  if (method === LOGIN) socket.write(Buffer.from([1, ...loginOf(proxy).flatMap(withLength)]));
  if (method === LOGIN ? (await read(2))[1] : method !== NO_LOGIN)
    throw new Error("The user's proxy refused the login.");

  socket.write(Buffer.from([VERSION, CONNECT, 0, BY_NAME, ...withLength(host), port >> 8, port & 255]));
  const [, failure, , kind, first = 0] = await read(5);
  if (failure) throw new Error(`The user's proxy answered with the SOCKS error ${failure}.`);
  // The rest of the address that the proxy has bound (a name, IPv4 or IPv6), and its port.
  await read((kind === BY_NAME ? first : kind === 1 ? 3 : 15) + 2);
}
