// Loads the extensions that are installed for the user and in the project: MCP servers, skills, commands, roles and plugins.

import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import type { Feature } from '../core/feature.ts';
import type { Role } from '../core/roles.ts';
import type { SetupFile } from '../core/setup-file.ts';
import type { UserContext } from '../core/user-context.ts';
import type { CommandHook } from '../features/hooks/config.ts';
import { type InstructionSetup, NO_INSTRUCTION_SETUP } from '../features/instructions/find.ts';
import type { McpServerConfig } from '../features/mcp/config.ts';
import type { ScriptTool } from '../features/script-tools/index.ts';
import { loadSkills, type Skill } from '../features/skills/files.ts';
import { BUILTIN_ROLES } from '../features/subagents/built-in-roles.ts';
import { listNames } from '../formats/user-files.ts';
import type { Env } from '../models/providers.ts';
import { readClaudeSettings, textsOf } from '../settings/claude-settings.ts';
import { claudeDirectory, codexDirectory, configDirectory } from '../settings/folders.ts';
import { openProjectStore } from '../settings/project.ts';
import { requireApprovedModule } from '../tuning/modules.ts';
import type { JsonObject } from '../util/json.ts';
import { foldersFromRepositoryRoot, statOf } from '../util/paths.ts';
import { loadClaudeSetup } from './claude-setup.ts';
import { loadInstructionSetup } from './instruction-setup.ts';
import { createLinkGuard } from './outside-links.ts';
import { type Plugin, readPlugin, readRoles } from './plugin.ts';
import { loadPluginFeatures } from './plugin-features.ts';
import { loadServers } from './servers.ts';
import { restrictUntrustedRoles } from './untrusted-roles.ts';

export interface Extensions {
  servers: McpServerConfig[];
  /** The data directory, which holds logins and memory, and the environment with its API keys. */
  place: Pick<UserContext, 'home' | 'env'> & { downloads?: string };
  skills: Skill[];
  roles: Role[];
  teams: Role[];
  hooks: CommandHook[];
  instructions: InstructionSetup;
  tools: ScriptTool[];
  features: Feature[];
  /** Paths outside the project that must be readable in the sandbox: those of the user's skills and plugins. */
  folders: string[];
  /** The files that the servers, hooks and skills were looked for in. */
  files: SetupFile[];
  warnings: string[];
}

export const NO_EXTENSIONS: Extensions = {
  servers: [],
  place: { home: '', env: {} },
  skills: [],
  roles: [],
  teams: [],
  hooks: [],
  instructions: NO_INSTRUCTION_SETUP,
  tools: [],
  features: [],
  folders: [],
  files: [],
  warnings: [],
};

type Warn = (text: string) => void;

/** The directories in which Longrein and other harnesses keep skills, commands, roles and teams. */
const PROJECT_FOLDERS = ['.longrein', '.agents', '.claude', '.codex'];

export const pluginsFolder = (env: Env): string => join(configDirectory(env), 'plugins');

/** Leaves out the hidden directories of installations in progress, and the links to libraries. */
export const listPluginNames = (env: Env): string[] =>
  listNames(pluginsFolder(env)).filter((name) => !name.startsWith('.') && name !== 'node_modules');

export function loadInstalledPlugins(env: Env): Promise<Plugin[]> {
  const paths = listPluginNames(env).map((name) => join(pluginsFolder(env), name));
  return Promise.all(paths.filter((path) => statOf(path)?.isDirectory()).map((path) => readPlugin(path, env)));
}

/**
 * Where names clash, the project's extensions outrank the user's, which outrank the plugins'. With `trust`, the project's
 * servers, roles, hooks and imports are recorded as trusted. Without `withCode`, the plugins' features are left out, so no module is imported.
 */
export async function loadExtensions(app: UserContext, { trust = false, withCode = true } = {}): Promise<Extensions> {
  const { env, folder, home } = app;
  const warnings: string[] = [];
  const warn: Warn = (text) => {
    warnings.push(text);
  };
  const project = openProjectStore(home, folder);
  const plugins = await loadInstalledPlugins(env);
  const claudeSettings = await readClaudeSettings(app);
  const claude = loadClaudeSetup(app, claudeSettings, trust);
  const instructions = await loadInstructionSetup(app, claudeSettings, trust, warn);

  const userFolders = [
    configDirectory(env),
    join(env.HOME || homedir(), '.agents'),
    claudeDirectory(env),
    codexDirectory(env),
  ];
  const projectFolders = foldersFromRepositoryRoot(folder)
    .toReversed()
    .flatMap((each) => joinEach(each, PROJECT_FOLDERS));
  // In the user's home directory, the two lists overlap.
  const projectOnlyFolders = projectFolders.filter((each) => !userFolders.includes(each));

  const userRoles = [...(await loadRoles(userFolders, 'agents', warn)), ...plugins.flatMap(({ roles }) => roles)];
  const userSkills = await loadSkillsAndCommands(userFolders, warn);
  const disabled = claudeSettings.flatMap(({ value }) => textsOf(value.disabledMcpjsonServers));
  const mcp = await loadServers(app, { trust, disabled });
  const links = createLinkGuard(
    app,
    userFolders.flatMap((each) => joinEach(each, ['skills', 'commands', 'agents', 'teams'])),
    trust,
  );
  const projectSkills = (await loadSkillsAndCommands(projectOnlyFolders, warn, folder)).filter(({ file }) =>
    links.admits(file),
  );
  const projectRoles = restrictUntrustedRoles(await loadRoles(projectOnlyFolders, 'agents', warn, links.admits), {
    replaceable: [...userRoles, ...BUILTIN_ROLES],
    project,
    trust,
    warn,
  });
  const teams = [
    ...(await loadRoles(projectOnlyFolders, 'teams', warn, links.admits)),
    ...(await loadRoles(userFolders, 'teams', warn)),
  ];
  const skills = uniqueByName([...projectSkills, ...userSkills, ...plugins.flatMap((plugin) => plugin.skills)]);

  return {
    servers: uniqueByName([...mcp.servers, ...plugins.flatMap((plugin) => plugin.servers)]),
    place: { home, env },
    skills,
    roles: uniqueByName([...projectRoles, ...userRoles]),
    teams,
    hooks: [...claude.hooks, ...plugins.flatMap(({ hooks }) => hooks)],
    instructions,
    tools: project.tools(),
    features: withCode ? (await Promise.all(plugins.map(loadPluginFeatures))).flat() : [],
    folders: [...findSkillPaths(userFolders, userSkills), ...claude.folders, ...plugins.map(({ root }) => root)],
    files: [
      ...claude.files,
      ...mcp.files,
      // One skill is often linked into the folders of several tools.
      ...new Map([...projectSkills, ...userSkills].map((each) => [each.file, describeSkill(each, skills)])).values(),
    ],
    warnings: [
      ...claude.warnings,
      ...mcp.warnings,
      ...links.warnings(),
      ...warnings,
      ...plugins.flatMap((plugin) => plugin.warnings),
    ],
  };
}

/** Adds the features of the profile's module, if the profile has one. */
export async function addProfileModule(
  app: UserContext,
  extensions: Extensions,
  settings: JsonObject,
): Promise<Extensions> {
  if (!settings.module) return extensions;
  const name = String(settings.profile);
  const module = requireApprovedModule(app.home, String(settings.module), name);
  const features = await loadPluginFeatures({ name, root: dirname(module), module });
  return { ...extensions, features: [...extensions.features, ...features] };
}

/** `workspace` is given for a project's folders, whose skills' paths start at the folder that holds them. */
async function loadSkillsAndCommands(folders: string[], warn: Warn, workspace?: string): Promise<Skill[]> {
  const load = (kind: Skill['kind']): Promise<Skill[]>[] =>
    folders.map((each) =>
      loadSkills(join(each, `${kind}s`), kind, { warn, projectDir: workspace && relative(workspace, dirname(each)) }),
    );
  const skills = await Promise.all(load('skill'));
  const commands = await Promise.all(load('command'));
  return [...skills.flat(), ...commands.flat()];
}

function describeSkill(skill: Skill, used: Skill[]): SetupFile {
  const { file: path, name, unsupported } = skill;
  const winner = used.find((each) => each.name === name);
  if (winner && winner.file !== path) return { path, use: 'not used', detail: `${winner.file} has the same name.` };
  return unsupported.length
    ? { path, use: 'partly used', detail: `Ignored: ${unsupported.join(', ')}.` }
    : { path, use: 'used' };
}

async function loadRoles(
  folders: string[],
  subfolder: 'agents' | 'teams',
  warn: Warn,
  admits?: (file: string) => boolean,
): Promise<Role[]> {
  const roles = await Promise.all(folders.map((each) => readRoles(join(each, subfolder), '', warn, admits)));
  return roles.flat();
}

/** Returns the real paths of the skill and command directories, and of the skills that are linked in from elsewhere. */
function findSkillPaths(folders: string[], skills: Skill[]): string[] {
  const skillFolders = folders
    .flatMap((each) => joinEach(each, ['skills', 'commands']))
    .filter(statOf)
    .map((path) => realpathSync(path));
  const linked = skills.filter(({ file }) => !skillFolders.some((each) => file.startsWith(`${each}/`)));
  return [...skillFolders, ...linked.map(({ kind, file }) => (kind === 'skill' ? dirname(file) : file))];
}

const joinEach = (base: string, names: string[]): string[] => names.map((name) => join(base, name));

/** Keeps the first of the items that share a name. */
function uniqueByName<T extends { name: string }>(items: T[]): T[] {
  const byName = new Map<string, T>();
  for (const item of items) if (!byName.has(item.name)) byName.set(item.name, item);
  return [...byName.values()];
}
