// Finds the parts of a Claude Code or Codex set-up that no run reads, for `doctor` to name.
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { SetupFile } from '../core/setup-file.ts';
import type { UserContext } from '../core/user-context.ts';
import { claudeDirectory, codexDirectory } from '../settings/folders.ts';
import { foldersFromRepositoryRoot, statOf } from '../util/paths.ts';
import { shellQuote } from '../util/shell.ts';
import { readServersToImport } from './server-files.ts';

export async function findUnusedFiles({ folder, env }: UserContext, usedServers: string[]): Promise<SetupFile[]> {
  const folders = foldersFromRepositoryRoot(folder);
  const claude = claudeDirectory(env);
  const projectName = (folders[0] ?? folder).replace(/[^a-z\d]/gi, '-');
  const unread: [string, string][] = [
    [join(claude, 'projects', projectName, 'memory/MEMORY.md'), 'Import it in CLAUDE.local.md with @ to use it.'],
    [join(claude, 'plugins/installed_plugins.json'), 'Add each plugin with "longrein plugin add".'],
    ...[claude, ...folders.map((each) => join(each, '.claude'))].map((each): [string, string] => [
      join(each, 'output-styles'),
      'Output styles are not supported.',
    ]),
  ];
  const files = unread.flatMap(([path, detail]): SetupFile[] =>
    statOf(path) ? [{ path, use: 'not used', detail }] : [],
  );

  const serverFiles = [
    join(env.CLAUDE_CONFIG_DIR || env.HOME || homedir(), '.claude.json'),
    join(codexDirectory(env), 'config.toml'),
    ...folders.map((each) => join(each, '.codex/config.toml')),
  ];
  for (const path of new Set(serverFiles.filter(statOf))) {
    const names = Object.keys(await readServersToImport(path, folder).catch(() => ({})));
    const missing = names.filter((name) => !usedServers.includes(name));
    const detail = `To use its MCP servers (${missing.join(', ')}), run: longrein mcp import ${shellQuote(path)}`;
    if (missing.length) files.push({ path, use: 'not used', detail });
  }
  return files;
}
