// Loads the MCP servers that the project's .mcp.json and the user's mcp.json list.
import { join } from 'node:path';
import type { UserContext } from '../core/user-context.ts';
import { type McpServerConfig, parseMcpServers, serverEntries } from '../features/mcp/config.ts';
import { existsOrIsLink, readJsonFields } from '../formats/user-files.ts';
import { configDirectory } from '../settings/folders.ts';
import { openProjectStore } from '../settings/project.ts';
import { messageOf } from '../util/errors.ts';
import { formatList } from '../util/text.ts';

export const serversFileOf = ({ env, folder }: UserContext, isUserFile: boolean): string =>
  isUserFile ? join(configDirectory(env), 'mcp.json') : join(folder, '.mcp.json');

/** The project's servers come first, and only if the user trusts them. With `trust`, they are recorded as trusted. */
export async function loadServers(
  app: UserContext,
  trust: boolean,
  warn: (text: string) => void,
): Promise<McpServerConfig[]> {
  const { env, folder, home } = app;
  const project = openProjectStore(home, folder);

  async function loadFile({ isUserFile }: { isUserFile: boolean }): Promise<McpServerConfig[]> {
    const file = serversFileOf(app, isUserFile);
    if (!existsOrIsLink(file)) return [];
    const data = await readJsonFields(file).catch((error) => {
      warn(`No server of this file is used. ${messageOf(error)}`);
      return undefined;
    });
    const entries = serverEntries(data?.value ?? {});
    if (!data || !Object.keys(entries).length) return [];

    if (!isUserFile && trust) project.trust('trustedServers', entries);
    if (!isUserFile && !project.trusts('trustedServers', entries)) {
      warn(
        `This folder's .mcp.json is not trusted, so these servers are not used: ${formatList(Object.keys(entries), 10)}. Read it, and pass --trust once.`,
      );
      return [];
    }
    const variables = { workspaceFolder: folder, CLAUDE_PROJECT_DIR: folder, ...env };
    return parseMcpServers(data, { file, folder, env: variables }, warn);
  }

  return [...(await loadFile({ isUserFile: false })), ...(await loadFile({ isUserFile: true }))];
}
