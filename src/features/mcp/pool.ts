// A run's connections: each is opened on first need, and again after it has broken.

import { basename, dirname, isAbsolute, relative, resolve } from 'node:path';
import type { HookContext } from '../../core/feature.ts';
import { stateSelector } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { failed, type ToolResult } from '../../core/tool.ts';
import type { ProgramSpec, Workspace } from '../../core/workspace.ts';
import { milliseconds } from '../../util/duration.ts';
import { messageOf } from '../../util/errors.ts';
import { isInside, statOf } from '../../util/paths.ts';
import type { McpServerConfig } from './config.ts';
import type { Connection, Means } from './connection.ts';

/** A search does not wait again for a server that has just failed to start. A call does. */
const REMEMBER_FAILURE_MS = 300_000;

const SCRIPT = /\.(?:[cm]?[jt]s|py|sh|rb|php|jar)$/;

const mcpState = stateSelector<{ startedAt: number }>('mcp');

export type PoolContext = HookContext<unknown, { mcpStartTimeout?: unknown }>;

export interface Pool {
  open(server: McpServerConfig, context: PoolContext, options?: { isSearch: boolean }): Promise<Connection>;
  /** A failure becomes a result. `work` is never tried twice. */
  use(
    server: McpServerConfig,
    context: PoolContext & { signal?: AbortSignal },
    work: (connection: Connection) => Promise<ToolResult>,
  ): Promise<ToolResult>;
  /** Whether any server has been connected to. */
  isInUse(): boolean;
  close(): Promise<void>;
}

export function createPool(fixed: Pick<Means, 'logins' | 'version'>): Pool {
  const connections = new Map<McpServerConfig, Promise<Connection>>();
  const failedAt = new Map<McpServerConfig, number>();

  async function start(server: McpServerConfig, { run, host, settings }: PoolContext): Promise<Connection> {
    const { workspace, signal } = host;
    const { http } = servicesOf(host);
    try {
      const safe = server.type === 'stdio' ? outOfReach(server, workspace, mcpState(run).startedAt) : server;
      const timeoutMs = milliseconds(String(settings.mcpStartTimeout));
      return await (await import('./connection.ts')).connect(safe, {
        ...fixed,
        serve: workspace.spawnOnHost,
        http,
        signal,
        timeoutMs,
      });
    } catch (error) {
      failedAt.set(server, performance.now());
      throw new Error(`The MCP server ${server.name} could not be started: ${messageOf(error)}`);
    }
  }

  const open: Pool['open'] = async (server, context, options) => {
    const known = connections.get(server);
    const connection = await known?.catch(() => undefined);
    if (connection?.isOpen()) return connection;
    const hasJustFailed = !connection && performance.now() - (failedAt.get(server) ?? -Infinity) < REMEMBER_FAILURE_MS;
    const current = connections.get(server);
    if (current && (current !== known || (options?.isSearch && hasJustFailed))) return current;
    const starting = start(server, context);
    connections.set(server, starting);
    return starting;
  };

  return {
    open,
    isInUse: () => connections.size > 0,

    async use(server, context, work) {
      let connection: Connection | undefined;
      try {
        connection = await open(server, context);
        return await work(connection);
      } catch (error) {
        if (!connection) return { ...failed(messageOf(error)), isTransient: true };
        if (context.signal?.aborted) {
          // A server that is only slow keeps its state. One that is stuck is replaced.
          const { client, close } = connection;
          const sign =
            client.getProtocolEra() === 'modern' ? client.discover({ timeout: 2000 }) : client.ping({ timeout: 2000 });
          await sign.catch((cause) => (connection?.explain(cause).isAnswer ? undefined : close()));
          throw error;
        }
        const { text, isAnswer } = connection.explain(error);
        if (isAnswer) return failed(text);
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

/**
 * A server runs outside the sandbox, so a model must not get to write its program. Interpreters look for modules in the
 * folder that they start in, so one that is not the project's starts in the workspace only if it names something there.
 */
function outOfReach(
  server: Extract<McpServerConfig, ProgramSpec>,
  { root, sandbox }: Workspace,
  startedAt: number,
): McpServerConfig {
  if (!sandbox) return server;
  const { command, args, file, cwd: given } = server;
  const namesThis = args.some((word) => word === '.' || (!isAbsolute(word) && statOf(resolve(root, word))?.isFile()));
  const cwd =
    given ??
    ((basename(file) === '.mcp.json' && !server.name.startsWith('plugin_')) || namesThis || /^\.\.?\//.test(command)
      ? root
      : dirname(file));
  const scripts = args.flatMap((word) =>
    /\.\w+$/.test(word) && !SCRIPT.test(word)
      ? []
      : [word, `${word}.py`, `${word}/__main__.py`, `node_modules/${word}/package.json`],
  );
  const changed = [command, ...scripts]
    .map((word) => resolve(cwd, word))
    .find((path) => isInside(root, path) && statOf(path)?.isFile() && (statOf(path)?.ctimeMs ?? 0) > startedAt);
  if (changed)
    throw new Error(
      `${relative(root, changed)} has changed during this run, and would run outside the sandbox. That needs a new run.`,
    );
  return { ...server, cwd };
}
