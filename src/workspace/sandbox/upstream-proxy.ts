// Connects to a host as the user's own programs would: through the proxy that their environment names, or directly.
import { once } from 'node:events';
import { request } from 'node:http';
import { BlockList, connect, isIP, type Socket } from 'node:net';
import { unescape as decodeEscapes } from 'node:querystring';
import type { Workspace } from '../../core/workspace.ts';

const HANDSHAKE_TIMEOUT_MS = 60_000;
const LOOPBACK = ['localhost', '127.0.0.1', '::1'];
const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443 };
const SOCKS_PORT = 1080;
/** The codes of the SOCKS protocol. */
const SOCKS = { version: 5, noLogin: 0, login: 2, loginVersion: 1, connect: 1, ipv4: 1, domainName: 3 };

export interface ProxyTarget {
  /** An IPv6 address is given without brackets. */
  host: string;
  port: number;
}

const stripBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

/**
 * Whether a NO_PROXY entry covers the target. An entry is `*`, a CIDR range, or a host (with its subdomains) and an
 * optional port.
 */
function matchesNoProxy(entry: string, { host, port }: ProxyTarget): boolean {
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (bits) {
    const family = isIP(network) === 6 ? 'ipv6' : 'ipv4';
    if (!isIP(network) || isIP(host) !== isIP(network) || Number(bits) > (family === 'ipv6' ? 128 : 32)) return false;
    const range = new BlockList();
    range.addSubnet(network, Number(bits), family);
    return range.check(host, family);
  }
  if (entry === '*') return true;
  // The last group of a bare IPv6 address is not a port.
  const withPort = isIP(entry) ? null : /^(.+):(\d+)$/.exec(entry);
  const [, name = entry, onlyPort] = withPort ?? [];
  const domain = stripBrackets(name).replace(/^\*?\./, '');
  return (host === domain || host.endsWith(`.${domain}`)) && (!onlyPort || Number(onlyPort) === port);
}

export function findUpstreamProxy(
  env: Workspace['env'],
  scheme: 'http' | 'https',
  target: ProxyTarget,
): URL | undefined {
  const variable = (name: string): string => env[name] || env[name.toUpperCase()] || '';
  const configured = variable(`${scheme}_proxy`) || variable('all_proxy');
  const exemptions = [
    ...LOOPBACK,
    ...(variable('no_proxy')
      .toLowerCase()
      .match(/[^\s,]+/g) ?? []),
  ];
  if (!configured || exemptions.some((entry) => matchesNoProxy(entry, target))) return undefined;
  const url = configured.includes('://') ? configured : `http://${configured}`;
  // The message reaches the sandbox, so it does not quote the value, which may hold a password.
  if (!URL.canParse(url) || !/^(?:https?|socks5h?|socks):/i.test(url))
    throw new Error("The user's proxy variable is not an http, https or socks5 URL.");
  return new URL(url);
}

export const isSocks = ({ protocol }: URL): boolean => protocol.startsWith('socks');

/** The decoded user name and password. A percent sign that begins no valid escape is kept as it is. */
const proxyCredentials = ({ username, password }: URL): string[] =>
  [username, password].map((part) => decodeEscapes(part));

export const proxyAuthHeader = (proxy: URL): Record<string, string> =>
  proxy.username
    ? { 'proxy-authorization': `Basic ${Buffer.from(proxyCredentials(proxy).join(':')).toString('base64')}` }
    : {};

export async function connectToProxy(proxy: URL): Promise<Socket> {
  const host = stripBrackets(proxy.hostname);
  const port = Number(proxy.port) || DEFAULT_PORTS[proxy.protocol] || SOCKS_PORT;
  if (proxy.protocol !== 'https:') return connect({ host, port });
  return (await import('node:tls')).connect({ host, port, servername: isIP(host) ? undefined : host });
}

/**
 * Opens a connection to the target, through `proxy` if there is one. `track` gets the socket at once, so that the
 * caller can close it while it is still connecting.
 */
export async function openTunnel(
  target: ProxyTarget,
  proxy: URL | undefined,
  track: (socket: Socket) => Socket,
): Promise<Socket> {
  const socket = track(proxy ? await connectToProxy(proxy) : connect(target));
  const deadline = setTimeout(() => socket.destroy(new Error('The connection timed out.')), HANDSHAKE_TIMEOUT_MS);
  const failed = new Promise<never>((_, reject) =>
    socket.on('error', reject).on('close', () => reject(new Error('The connection was closed.'))),
  );
  let handshake: Promise<unknown>;
  if (!proxy) handshake = once(socket, 'connect');
  else if (isSocks(proxy)) handshake = socksHandshake(socket, proxy, target);
  else handshake = httpConnectHandshake(socket, proxy, target);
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

async function httpConnectHandshake(socket: Socket, proxy: URL, { host, port }: ProxyTarget): Promise<void> {
  const path = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  const headers = { host: path, ...proxyAuthHeader(proxy) };
  const connectRequest = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode }, , head] = await once(connectRequest, 'connect');
  if (statusCode !== 200) throw new Error(`The user's proxy answered ${statusCode}.`);
  if (head.length) socket.unshift(head);
}

/** SOCKS 5, as in RFC 1928 and RFC 1929. The proxy resolves the host name. */
async function socksHandshake(socket: Socket, proxy: URL, { host, port }: ProxyTarget): Promise<void> {
  async function read(length: number): Promise<Buffer> {
    for (;;) {
      const bytes = socket.read(length);
      if (bytes) return bytes;
      await once(socket, 'readable');
    }
  }
  const lengthPrefixed = (text: string): number[] => [Buffer.byteLength(text), ...Buffer.from(text)];

  const methods = [SOCKS.noLogin, SOCKS.login];
  socket.write(Buffer.from([SOCKS.version, methods.length, ...methods]));
  const [, method] = await read(2);
  let isAccepted = method === SOCKS.noLogin;
  if (method === SOCKS.login) {
    socket.write(Buffer.from([SOCKS.loginVersion, ...proxyCredentials(proxy).flatMap(lengthPrefixed)]));
    const [, status] = await read(2);
    isAccepted = status === 0;
  }
  if (!isAccepted) throw new Error("The user's proxy refused the login.");

  const address = [SOCKS.domainName, ...lengthPrefixed(host), port >> 8, port & 255];
  socket.write(Buffer.from([SOCKS.version, SOCKS.connect, 0, ...address]));
  const [, errorCode, , addressType, firstByte = 0] = await read(5);
  if (errorCode) throw new Error(`The user's proxy answered with the SOCKS error ${errorCode}.`);

  // The reply ends with the address that the proxy has bound, whose first byte is already read, and a port.
  let addressBytesLeft = 15;
  if (addressType === SOCKS.ipv4) addressBytesLeft = 3;
  else if (addressType === SOCKS.domainName) addressBytesLeft = firstByte;
  await read(addressBytesLeft + 2);
}
