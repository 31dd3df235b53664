// The pool of connections to MCP servers. Each is opened when it is first needed, and opened again after it has broken.

import { basename, dirname, isAbsolute, relative, resolve } from 'node:path';
import { type HookContext, stateSelector } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { failed, type ToolResult } from '../../core/tool.ts';
import type { ProgramSpec, Workspace } from '../../core/workspace.ts';
import { parseDuration } from '../../util/duration.ts';
import { messageOf } from '../../util/errors.ts';
import { isInside, statOf } from '../../util/paths.ts';
import type { McpServerConfig } from './config.ts';
import type { ConnectOptions, McpConnection } from './connection.ts';

/** For this long after a server has failed to start, a tool search does not try it again. A tool call always does. */
const REMEMBER_FAILURE_MS = 300_000;
const PING_TIMEOUT_MS = 2000;

const SCRIPT_EXTENSION = /\.(?:[cm]?[jt]s|py|sh|rb|php|jar)$/;

const mcpState = stateSelector<{ startedAt: number }>('mcp');

export type McpPoolContext = HookContext<unknown, { mcpStartTimeout?: unknown }>;

export interface McpPool {
  open(server: McpServerConfig, context: McpPoolContext, options?: { isSearch: boolean }): Promise<McpConnection>;
  /**
   * Run `work` on the server's connection, once. An error is returned as a failed result, unless the call was aborted.
   */
  use(
    server: McpServerConfig,
    context: McpPoolContext & { signal?: AbortSignal },
    work: (connection: McpConnection) => Promise<ToolResult>,
  ): Promise<ToolResult>;
  /** Whether a connection to any server has been attempted. */
  isInUse(): boolean;
  close(): Promise<void>;
}

export function createPool(sharedOptions: Pick<ConnectOptions, 'logins' | 'version'>): McpPool {
  const connections = new Map<McpServerConfig, Promise<McpConnection>>();
  const failedAt = new Map<McpServerConfig, number>();

  async function start(server: McpServerConfig, { run, host, settings }: McpPoolContext): Promise<McpConnection> {
    const { workspace, signal } = host;
    const { http } = servicesOf(host);
    try {
      const safe = server.type === 'stdio' ? protectFromModel(server, workspace, mcpState(run).startedAt) : server;
      const timeoutMs = parseDuration(String(settings.mcpStartTimeout));
      const { connect } = await import('./connection.ts');
      return await connect(safe, { ...sharedOptions, spawn: workspace.spawnOnHost, http, signal, timeoutMs });
    } catch (error) {
      failedAt.set(server, performance.now());
      throw new Error(`The MCP server ${server.name} could not be started: ${messageOf(error)}`);
    }
  }

  const open: McpPool['open'] = async (server, context, options) => {
    const known = connections.get(server);
    const connection = await known?.catch(() => undefined);
    if (connection?.isOpen()) return connection;
    const hasJustFailed = !connection && performance.now() - (failedAt.get(server) ?? -Infinity) < REMEMBER_FAILURE_MS;
    const current = connections.get(server);
    // Another caller may have started a new connection while this one waited.
    if (current && current !== known) return current;
    if (current && options?.isSearch && hasJustFailed) return current;
    const starting = start(server, context);
    connections.set(server, starting);
    return starting;
  };

  return {
    open,
    isInUse: () => connections.size > 0,

    async use(server, context, work) {
      let connection: McpConnection | undefined;
      try {
        connection = await open(server, context);
        return await work(connection);
      } catch (error) {
        if (!connection) return { ...failed(messageOf(error)), isTransient: true };
        if (context.signal?.aborted) {
          await closeIfStuck(connection);
          throw error;
        }
        const { text, isServerReply } = connection.explain(error);
        if (isServerReply) return failed(text);
        const hasExpired = connection.hasExpired(error);
        await connection.close();
        if (hasExpired) {
          const lost = `The MCP server ${server.name} has ended the session, and whatever it kept for it is gone.`;
          return { ...failed(`Not run: ${lost} Send the call again, and a new one begins.`), isTransient: true };
        }
        const outcome =
          'Whether the call took effect is unknown: check before you repeat it. The next call connects anew.';
        return { ...failed(`The MCP server ${server.name} broke off: ${text}\n${outcome}`), isTransient: true };
      }
    },

    async close() {
      await Promise.allSettled([...connections.values()].map(async (each) => (await each).close()));
    },
  };
}

/** After an aborted call: a server that is only slow keeps its connection and its state, and a stuck one is closed. */
async function closeIfStuck(connection: McpConnection): Promise<void> {
  const { client } = connection;
  const options = { timeout: PING_TIMEOUT_MS };
  try {
    if (client.getProtocolEra() === 'modern') await client.discover(options);
    else await client.ping(options);
  } catch (error) {
    if (!connection.explain(error).isServerReply) await connection.close();
  }
}

/**
 * A stdio server runs outside the sandbox, so it must not run code that the model wrote. This throws if the server's
 * program has changed during the run, and chooses its working directory. Interpreters load modules from that directory,
 * so a server that is not the project's own starts in the workspace only if it names a file there.
 */
function protectFromModel(
  server: Extract<McpServerConfig, ProgramSpec>,
  { root, sandbox }: Workspace,
  startedAt: number,
): McpServerConfig {
  if (!sandbox) return server;
  const { command, args, file, cwd: configuredCwd } = server;
  const namesWorkspaceFile = args.some(
    (arg) => arg === '.' || (!isAbsolute(arg) && statOf(resolve(root, arg))?.isFile()),
  );
  const isProjectServer = basename(file) === '.mcp.json' && !server.name.startsWith('plugin_');
  const hasRelativeCommand = /^\.\.?\//.test(command);
  const cwd = configuredCwd ?? (isProjectServer || namesWorkspaceFile || hasRelativeCommand ? root : dirname(file));
  // An argument may be a script, a Python module or an npm package. One with another extension is only data.
  const scripts = args.flatMap((arg) =>
    /\.\w+$/.test(arg) && !SCRIPT_EXTENSION.test(arg)
      ? []
      : [arg, `${arg}.py`, `${arg}/__main__.py`, `node_modules/${arg}/package.json`],
  );
  const changed = [command, ...scripts]
    .map((arg) => resolve(cwd, arg))
    .find((path) => isInside(root, path) && statOf(path)?.isFile() && (statOf(path)?.ctimeMs ?? 0) > startedAt);
  if (changed)
    throw new Error(
      `${relative(root, changed)} has changed during this run, and would run outside the sandbox. That needs a new run.`,
    );
  return { ...server, cwd };
}
