// One session with a server, of whichever generation of the protocol it speaks.
import {
  Client,
  type Tool as Listed,
  OAuthError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import type { Channel, Workspace } from '../../core/workspace.ts';
import { codeOf, messageOf } from '../../util/errors.ts';
import { count, lastLine, oneLine } from '../../util/text.ts';
import type { McpServerConfig, Remote } from './config.ts';
import { storedLogin } from './oauth.ts';
import { transportTo } from './remote.ts';
import { transportOver } from './stdio.ts';

/** Some older servers never answer a method that they do not know. */
const PROBE_MS = 3000;
const GOODBYE_MS = 1000;
const MOST_PAGES = 500;
const UNSUPPORTED_VERSION = -32022;
const LOGIN_IS_VOID = ['invalid_grant', 'invalid_client', 'unauthorized_client'];

export interface Means {
  serve: Workspace['spawnOnHost'];
  http: typeof fetch;
  /** The folder of the logins. */
  logins: string;
  version: string;
  /** For the start, and for each list. */
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface Connection {
  client: Client;
  isOpen(): boolean;
  /** Listed anew when the server has said that they changed, or with `isFresh`. */
  tools(isFresh?: boolean, signal?: AbortSignal): Promise<Listed[]>;
  /** `isAnswer`: the server is well, and has itself said no. */
  explain(error: unknown): { text: string; isAnswer: boolean };
  /** The server has forgotten the session, and so has turned the request away unread. */
  hasExpired(error: unknown): boolean;
  close(): Promise<void>;
}

export async function connect(server: McpServerConfig, means: Means): Promise<Connection> {
  const deadline = performance.now() + means.timeoutMs;
  const within = (): number => Math.max(1, deadline - performance.now());
  if (server.type !== 'stdio') return attempt(server, means, within, server.type === 'sse' ? undefined : within());
  return attempt(server, means, within, Math.min(PROBE_MS, within() / 2)).catch((error) => {
    // An older server may die of the probe, and a newer one may have been too slow for it.
    if (codeOf(error.cause) === SdkErrorCode.EraNegotiationFailed) return attempt(server, means, within, undefined);
    if (codeOf(error.cause) === UNSUPPORTED_VERSION) return attempt(server, means, within, within());
    throw error;
  });
}

/** With no `probeMs`, the server is taken to be of the older generation. */
async function attempt(
  server: McpServerConfig,
  means: Means,
  within: () => number,
  probeMs: number | undefined,
): Promise<Connection> {
  const { timeoutMs: timeout, signal } = means;
  let channel: Channel | undefined;
  let transport: Transport | undefined;
  let listing: Promise<Listed[]> | undefined;
  let isOpen = true;
  const forget = (): void => {
    listing = undefined;
  };
  const client = new Client(
    { name: 'longrein', version: means.version },
    {
      versionNegotiation: probeMs ? { mode: 'auto', probe: { timeoutMs: probeMs } } : undefined,
      listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: forget } },
      listMaxPages: MOST_PAGES,
      logger: {},
    },
  );
  client.onclose = () => {
    isOpen = false;
  };

  function explain(error: unknown): { text: string; isAnswer: boolean } {
    const words = oneLine(messageOf(error instanceof TypeError && error.cause ? error.cause : error), 400).replace(
      /\.$/,
      '',
    );
    if (error instanceof ProtocolError) return { text: `${words}.`, isAnswer: true };
    const isLogin =
      error instanceof Error &&
      (/Unauthorized/.test(error.name) ||
        (error instanceof OAuthError && LOGIN_IS_VOID.includes(error.code)) ||
        /\b401\b/.test(words) ||
        codeOf(error) === SdkErrorCode.ClientHttpAuthentication);
    const complaint = lastLine(
      channel?.stderrTail().replace(/\sNode\.js v\S+\s*$|^[ \t]+at .*\n|^[ \t]*[{}]\s*$/gm, '') ?? '',
      300,
    );
    const parts = [
      isLogin ? `It wants a login. The user can run: longrein mcp login ${server.name}` : `${words}.`,
      complaint && `It last wrote: ${complaint}`,
      server.unset.length > 0 &&
        `Its settings name ${count(server.unset.length, 'variable')} not set: ${server.unset.join(', ')}.`,
    ];
    const isRefusal = isLogin || (error instanceof SdkError && /RESULT|CAPABILITY|FORBIDDEN/.test(error.code));
    return { text: parts.filter(Boolean).join(' '), isAnswer: isRefusal };
  }

  async function close(): Promise<void> {
    if (isOpen && transport instanceof StreamableHTTPClientTransport) {
      const goodbye = transport.terminateSession().catch(() => {});
      await Promise.race([goodbye, new Promise((resolve) => setTimeout(resolve, GOODBYE_MS).unref())]);
    }
    isOpen = false;
    await Promise.allSettled([client.close(), transport?.close()]);
  }

  let giveUp = (_reason?: unknown): void => {};
  const timer = setTimeout(
    () => giveUp(new Error(`It did not answer within ${timeout / 1000} s, the --mcp-start-timeout`)),
    within(),
  );
  const abort = (): void => giveUp(signal?.reason);
  signal?.addEventListener('abort', abort);
  try {
    signal?.throwIfAborted();
    channel = server.type === 'stdio' ? await means.serve(server) : undefined;
    transport = channel
      ? transportOver(channel)
      : transportTo(server as Remote, means.http, storedLogin(server as Remote, means.logins));
    const connecting = client.connect(transport, { timeout: 2 * timeout });
    await new Promise((resolve, reject) => {
      giveUp = reject;
      connecting.then(resolve, reject);
    });
  } catch (error) {
    isOpen = false;
    await close();
    throw new Error(explain(error).text, { cause: error });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }

  return {
    client,
    explain,
    close,
    isOpen: () => isOpen,
    hasExpired: (error) => error instanceof SdkHttpError && error.status === 404 && Boolean(transport?.sessionId),
    tools(isFresh, turnSignal) {
      if (isFresh || !listing) {
        listing = client
          .listTools(undefined, { timeout, signal: turnSignal, cacheMode: 'refresh' })
          .then(({ tools }) => tools);
        listing.catch(forget);
      }
      return listing;
    },
  };
}
