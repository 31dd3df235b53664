// Declares the commands for MCP servers, plugins, skills and script tools.

import type { Command } from 'commander';
import { collectRepeated } from '../flags.ts';
import { commandFactory, JSON_LINES_FLAG } from './shared.ts';

export function declareExtensionCommands(program: Command): void {
  const command = commandFactory(program);
  const servers = () => import('../actions/mcp-servers.ts');
  const plugins = () => import('../actions/plugins.ts');
  const scriptTools = () => import('../actions/script-tools.ts');
  const USER_FLAG = ['--user', 'in your own mcp.json, for every project'] as const;

  const mcp = commandFactory(
    command('mcp', "manage the MCP servers in this folder's .mcp.json, or your own", 'mcp list'),
  );
  mcp(
    'add <name> <command-or-url...>',
    'add a server',
    'mcp add files -- npx -y @modelcontextprotocol/server-filesystem .',
  )
    .option(...USER_FLAG)
    .option('-t, --transport <KIND>', 'stdio, http or sse (default: by what is given)')
    .option('-e, --env <NAME=VALUE>', 'a variable for the program; may be repeated', collectRepeated)
    .option('-H, --header <NAME:VALUE>', 'a header for the URL; may be repeated', collectRepeated)
    .action(async (name, words, flags) => (await servers()).mcpAddCommand(name, words, flags));
  mcp('import <file>', "add the servers in another harness's settings", 'mcp import ~/.codex/config.toml --user')
    .option(...USER_FLAG)
    .action(async (file, flags) => (await servers()).mcpImportCommand(file, flags));
  mcp('list', 'list the servers that a run here would have, without starting them', 'mcp list')
    .option('--trust', "trust this folder's .mcp.json, until it changes")
    .option(...JSON_LINES_FLAG)
    .action(async (flags) => (await servers()).mcpListCommand(flags));
  mcp('remove <name>', 'remove a server', 'mcp remove files')
    .option(...USER_FLAG)
    .action(async (name, flags) => (await servers()).mcpRemoveCommand(name, flags));
  mcp('login <name>', 'log in to a server with OAuth', 'mcp login linear').action(async (name) =>
    (await import('../actions/mcp-login.ts')).loginCommand(name),
  );
  mcp('logout <name>', 'forget a login', 'mcp logout linear').action(async (name) =>
    (await import('../actions/mcp-login.ts')).logoutCommand(name),
  );

  const plugin = commandFactory(command('plugin', 'manage your plugins', 'plugin list'));
  plugin(
    'add <source> [names...]',
    'install or update from a folder, a module or a git URL; names pick from a marketplace',
    'plugin add anthropics/skills document-skills',
  )
    .option('--all', 'every plugin of a marketplace')
    .action(async (source, names, flags) => (await plugins()).pluginAddCommand(source, names, flags));
  plugin('list', 'list the plugins, with what is not supported in each', 'plugin list')
    .option(...JSON_LINES_FLAG)
    .action(async (flags) => (await plugins()).pluginListCommand(flags));
  plugin('remove <name>', 'remove a plugin', 'plugin remove document-skills').action(async (name) =>
    (await plugins()).pluginRemoveCommand(name),
  );

  command('skills', 'list the skills and slash commands that a run here would have', 'skills')
    .option(...JSON_LINES_FLAG)
    .action(async (flags) => (await plugins()).skillsCommand(flags));

  const tool = commandFactory(command('tool', 'keep the tools that a model has made', 'tool list'));
  tool('keep <run> <name>', "keep a run's tool for its project", 'tool keep last count_rows').action(
    async (run, name) => (await scriptTools()).toolKeepCommand(run, name),
  );
  tool('list', "list this project's tools", 'tool list')
    .option(...JSON_LINES_FLAG)
    .action(async (flags) => (await scriptTools()).toolListCommand(flags));
  tool('remove <name>', 'remove a tool from this project', 'tool remove count_rows').action(async (name) =>
    (await scriptTools()).toolRemoveCommand(name),
  );
}
