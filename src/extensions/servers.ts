// Loads the MCP servers that the project's .mcp.json and the user's mcp.json list.
import { join, relative } from 'node:path';
import type { SetupFile } from '../core/setup-file.ts';
import type { UserContext } from '../core/user-context.ts';
import { type McpServerConfig, parseMcpServers, serverEntries } from '../features/mcp/config.ts';
import { existsOrIsLink, readJsonFields } from '../formats/user-files.ts';
import { configDirectory } from '../settings/folders.ts';
import { openProjectStore } from '../settings/project.ts';
import { messageOf } from '../util/errors.ts';
import { foldersFromRepositoryRoot } from '../util/paths.ts';
import { formatList } from '../util/text.ts';

export const serversFileOf = ({ env, folder }: UserContext, isUserFile: boolean): string =>
  isUserFile ? join(configDirectory(env), 'mcp.json') : join(folder, '.mcp.json');

/**
 * The project's servers come first, the nearest file's before those above it, and only if the user trusts them. With
 * `trust`, they are recorded as trusted. `disabled` names servers of the project to leave out.
 */
export async function loadServers(
  app: UserContext,
  { trust, disabled }: { trust: boolean; disabled: string[] },
): Promise<{ servers: McpServerConfig[]; files: SetupFile[]; warnings: string[] }> {
  async function loadFile(
    folder: string,
    isUserFile: boolean,
    warn: (text: string) => void,
  ): Promise<McpServerConfig[]> {
    const file = serversFileOf({ ...app, folder }, isUserFile);
    const data = await readJsonFields(file).catch((error) => {
      warn(`No server of this file is used. ${messageOf(error)}`);
      return undefined;
    });
    const entries = serverEntries(data?.value ?? {});
    if (!data || !Object.keys(entries).length) return [];

    const isAbove = folder !== app.folder;
    const project = openProjectStore(app.home, folder);
    if (!isUserFile && trust) project.trust('trustedServers', entries);
    if (!isUserFile && !project.trusts('trustedServers', entries)) {
      const wanted = Object.keys(entries).filter((name) => !disabled.includes(name));
      if (!wanted.length) return [];
      const label = isAbove ? relative(app.folder, file) : "This folder's .mcp.json";
      warn(
        `${label} is not trusted, so these servers are not used: ${formatList(wanted, 10)}. Read it, and pass --trust once.`,
      );
      return [];
    }
    const env = { workspaceFolder: folder, userHome: app.env.HOME, CLAUDE_PROJECT_DIR: folder, ...app.env };
    return parseMcpServers(data, { file, folder, env }, warn)
      .filter(({ name }) => isUserFile || !disabled.includes(name))
      .map((server) => (isAbove && server.type === 'stdio' ? { ...server, cwd: server.cwd || folder } : server));
  }

  const servers: McpServerConfig[] = [];
  const files: SetupFile[] = [];
  const warnings: string[] = [];
  const projectPlaces = foldersFromRepositoryRoot(app.folder).map((folder) => ({ folder, isUserFile: false }));
  for (const { folder, isUserFile } of [...projectPlaces.toReversed(), { folder: app.folder, isUserFile: true }]) {
    const path = serversFileOf({ ...app, folder }, isUserFile);
    if (!existsOrIsLink(path)) continue;
    const problems: string[] = [];
    const found = await loadFile(folder, isUserFile, (text) => problems.push(text));
    const useWithProblems = found.length ? 'partly used' : 'not used';
    servers.push(...found);
    warnings.push(...problems);
    files.push({ path, use: problems.length ? useWithProblems : 'used', detail: problems.join(' ') });
  }
  return { servers, files, warnings };
}
