// One connection to an MCP server, in whichever version of the protocol the server speaks.
import {
  Client,
  type Tool as McpToolDefinition,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import type { Channel, Workspace } from '../../core/workspace.ts';
import { codeOf } from '../../util/errors.ts';
import type { McpServerConfig } from './config.ts';
import { explainError, type McpErrorExplanation } from './errors.ts';
import { loadStoredLogin } from './oauth.ts';
import { createRemoteTransport } from './remote.ts';
import { createStdioTransport } from './stdio.ts';

/**
 * How long to wait for the answer to the version probe. Some older servers never answer a method that they do not know.
 */
const PROBE_TIMEOUT_MS = 3000;
const TERMINATE_TIMEOUT_MS = 1000;
const MAX_LIST_PAGES = 500;
const UNSUPPORTED_VERSION = -32022;
/** How a server of the older HTTP+SSE transport refuses a POST to its URL, by the specification's Transports page. */
const SSE_SERVER_STATUSES = [400, 404, 405];

export interface ConnectOptions {
  spawn: Workspace['spawnOnHost'];
  http: typeof fetch;
  /** The directory of the stored logins. */
  logins: string;
  version: string;
  /** The time limit for connecting, and for each listing of the tools. */
  timeoutMs: number;
  signal?: AbortSignal;
}

export interface McpConnection {
  client: Client;
  isOpen(): boolean;
  /** The server's tools. The list is cached until the server reports a change, or until a call with `forceRefresh`. */
  tools(forceRefresh?: boolean, signal?: AbortSignal): Promise<McpToolDefinition[]>;
  explain(error: unknown): McpErrorExplanation;
  /**
   * Whether the error means that the server has dropped the session, and so rejected the request without running it.
   */
  hasExpired(error: unknown): boolean;
  close(): Promise<void>;
}

export async function connect(server: McpServerConfig, options: ConnectOptions): Promise<McpConnection> {
  const deadline = performance.now() + options.timeoutMs;
  const remainingMs = (): number => Math.max(1, deadline - performance.now());
  if (server.type === 'sse') return tryConnect(server, options, remainingMs, undefined);
  if (server.type !== 'stdio')
    return tryConnect(server, options, remainingMs, remainingMs()).catch((error) => {
      if (!(error.cause instanceof SdkHttpError && SSE_SERVER_STATUSES.includes(error.cause.status))) throw error;
      // If it is no SSE server either, the first error says more.
      return tryConnect({ ...server, type: 'sse' }, options, remainingMs, undefined).catch(() => Promise.reject(error));
    });
  return tryConnect(server, options, remainingMs, Math.min(PROBE_TIMEOUT_MS, remainingMs() / 2)).catch((error) => {
    // An older server may crash on the probe: connect without one. A newer server may have been too slow to answer it:
    // probe again with all the time that is left.
    if (codeOf(error.cause) === SdkErrorCode.EraNegotiationFailed)
      return tryConnect(server, options, remainingMs, undefined);
    if (codeOf(error.cause) === UNSUPPORTED_VERSION) return tryConnect(server, options, remainingMs, remainingMs());
    throw error;
  });
}

/** Without `probeMs` there is no version probe, and the server is taken to speak the older protocol. */
async function tryConnect(
  server: McpServerConfig,
  options: ConnectOptions,
  remainingMs: () => number,
  probeMs: number | undefined,
): Promise<McpConnection> {
  const { timeoutMs: timeout, signal } = options;
  let channel: Channel | undefined;
  let transport: Transport | undefined;
  let cachedTools: Promise<McpToolDefinition[]> | undefined;
  let isOpen = true;
  const clearToolCache = (): void => {
    cachedTools = undefined;
  };
  const client = new Client(
    { name: 'longrein', version: options.version },
    {
      versionNegotiation: probeMs ? { mode: 'auto', probe: { timeoutMs: probeMs } } : undefined,
      listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: clearToolCache } },
      listMaxPages: MAX_LIST_PAGES,
      logger: {},
    },
  );
  client.onclose = () => {
    isOpen = false;
  };

  const explain: McpConnection['explain'] = (error) => explainError(error, server, channel);

  async function close(): Promise<void> {
    if (isOpen && transport instanceof StreamableHTTPClientTransport) {
      const terminating = transport.terminateSession().catch(() => {});
      await Promise.race([terminating, new Promise((resolve) => setTimeout(resolve, TERMINATE_TIMEOUT_MS).unref())]);
    }
    isOpen = false;
    await Promise.allSettled([client.close(), transport?.close()]);
  }

  let giveUp = (_reason?: unknown): void => {};
  const timer = setTimeout(
    () => giveUp(new Error(`It did not answer within ${timeout / 1000} s, the --mcp-start-timeout`)),
    remainingMs(),
  );
  const abort = (): void => giveUp(signal?.reason);
  signal?.addEventListener('abort', abort);
  try {
    signal?.throwIfAborted();
    if (server.type === 'stdio') {
      channel = await options.spawn(server);
      transport = createStdioTransport(channel);
    } else {
      transport = createRemoteTransport(server, options.http, loadStoredLogin(server, options.logins));
    }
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
    tools(forceRefresh, turnSignal) {
      if (forceRefresh || !cachedTools) {
        cachedTools = client
          .listTools(undefined, { timeout, signal: turnSignal, cacheMode: 'refresh' })
          .then(({ tools }) => tools);
        cachedTools.catch(clearToolCache);
      }
      return cachedTools;
    },
  };
}
