// Loads the extensions that are installed for the user and in the project: MCP servers, skills, commands, roles and plugins.

import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Feature } from '../core/feature.ts';
import type { Role } from '../core/roles.ts';
import type { UserContext } from '../core/user-context.ts';
import type { CommandHook } from '../features/hooks/config.ts';
import type { McpServerConfig } from '../features/mcp/config.ts';
import type { ScriptTool } from '../features/script-tools/index.ts';
import { loadSkills, type Skill } from '../features/skills/files.ts';
import { BUILTIN_ROLES } from '../features/subagents/built-in-roles.ts';
import { existsOrIsLink, listNames, readJsonFields } from '../formats/user-files.ts';
import type { Env } from '../models/providers.ts';
import { configDirectory } from '../settings/folders.ts';
import { openProjectStore } from '../settings/project.ts';
import { requireApprovedModule } from '../tuning/modules.ts';
import { isObject, type JsonObject } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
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
  tools: ScriptTool[];
  features: Feature[];
  /** Paths outside the project that must be readable in the sandbox: those of the user's skills and plugins. */
  folders: string[];
  warnings: string[];
}

export const NO_EXTENSIONS: Extensions = {
  servers: [],
  place: { home: '', env: {} },
  skills: [],
  roles: [],
  teams: [],
  hooks: [],
  tools: [],
  features: [],
  folders: [],
  warnings: [],
};

type Warn = (text: string) => void;

/** The directories in which Longrein and other harnesses keep skills, commands, roles and teams. */
const OTHER_HARNESS_FOLDERS = ['.agents', '.claude', '.codex'];
const PROJECT_FOLDERS = ['.longrein', ...OTHER_HARNESS_FOLDERS];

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
 * servers and roles are recorded as trusted. Without `withCode`, the plugins' features are left out, so no module is imported.
 */
export async function loadExtensions(app: UserContext, { trust = false, withCode = true } = {}): Promise<Extensions> {
  const { env, folder, home } = app;
  const warnings: string[] = [];
  const warn: Warn = (text) => {
    warnings.push(text);
  };
  const project = openProjectStore(home, folder);
  const plugins = await loadInstalledPlugins(env);
  await warnOfClaudeSettings(folder, warn);

  const userFolders = [configDirectory(env), ...joinEach(env.HOME || homedir(), OTHER_HARNESS_FOLDERS)];
  const projectFolders = foldersUpToRepositoryRoot(folder).flatMap((each) => joinEach(each, PROJECT_FOLDERS));
  // In the user's home directory, the two lists overlap.
  const projectOnlyFolders = projectFolders.filter((each) => !userFolders.includes(each));

  const userRoles = [...(await loadRoles(userFolders, 'agents', warn)), ...plugins.flatMap(({ roles }) => roles)];
  const userSkills = await loadSkillsAndCommands(userFolders, warn);
  const servers = await loadServers(app, trust, warn);
  const projectSkills = await loadSkillsAndCommands(projectOnlyFolders, warn);
  const projectRoles = restrictUntrustedRoles(await loadRoles(projectOnlyFolders, 'agents', warn), {
    replaceable: [...userRoles, ...BUILTIN_ROLES],
    project,
    trust,
    warn,
  });
  const teams = await loadRoles([...projectFolders, ...userFolders], 'teams', warn);

  return {
    servers: uniqueByName([...servers, ...plugins.flatMap((plugin) => plugin.servers)]),
    place: { home, env },
    skills: uniqueByName([...projectSkills, ...userSkills, ...plugins.flatMap(({ skills }) => skills)]),
    roles: uniqueByName([...projectRoles, ...userRoles]),
    teams,
    hooks: plugins.flatMap(({ hooks }) => hooks),
    tools: project.tools(),
    features: withCode ? (await Promise.all(plugins.map(loadPluginFeatures))).flat() : [],
    folders: [...findSkillPaths(userFolders, userSkills), ...plugins.map(({ root }) => root)],
    warnings: [...warnings, ...plugins.flatMap((plugin) => plugin.warnings)],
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

/** A user who has rules or hooks in Claude Code's settings might otherwise believe that they hold here too. */
async function warnOfClaudeSettings(folder: string, warn: Warn): Promise<void> {
  for (const name of ['.claude/settings.json', '.claude/settings.local.json']) {
    if (!existsOrIsLink(join(folder, name))) continue;
    const settings = await readJsonFields(join(folder, name)).catch(() => undefined);
    const { permissions, hooks } = settings?.value ?? {};
    const hasRules = isObject(permissions) && [permissions.deny, permissions.ask].flat().some(Boolean);
    if (hooks || hasRules)
      warn(
        `The rules and hooks in ${name} are not used. Copy its deny and ask lists to longrein.yaml; hooks come from plugins.`,
      );
  }
}

/** Returns `folder` and its ancestors, nearest first. Outside a git repository it returns `folder` alone. */
function foldersUpToRepositoryRoot(folder: string): string[] {
  const folders: string[] = [];
  for (let current = folder; ; current = dirname(current)) {
    folders.push(current);
    if (statOf(join(current, '.git'))) return folders;
    if (dirname(current) === current) return [folder];
  }
}

async function loadSkillsAndCommands(folders: string[], warn: Warn): Promise<Skill[]> {
  const skills = await Promise.all(folders.map((each) => loadSkills(join(each, 'skills'), 'skill', { warn })));
  const commands = await Promise.all(folders.map((each) => loadSkills(join(each, 'commands'), 'command', { warn })));
  return [...skills.flat(), ...commands.flat()];
}

async function loadRoles(folders: string[], subfolder: 'agents' | 'teams', warn: Warn): Promise<Role[]> {
  const roles = await Promise.all(folders.map((each) => readRoles(join(each, subfolder), '', warn)));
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
