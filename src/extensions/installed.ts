// What the user has installed, for themselves and in a project: MCP servers, skills, commands, roles and plugins.

import { lstatSync, mkdirSync, readlinkSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Feature } from '../core/feature.ts';
import type { Role } from '../core/roles.ts';
import type { UserContext } from '../core/user-context.ts';
import type { Hook } from '../features/hooks/config.ts';
import { entriesOf, type McpServerConfig, serversIn } from '../features/mcp/config.ts';
import type { ScriptTool } from '../features/script-tools/index.ts';
import { type Skill, skillsAt } from '../features/skills/files.ts';
import { ROLES } from '../features/subagents/built-in-roles.ts';
import { isThere, namesIn, readJsonFields, readJsonObject } from '../formats/user-files.ts';
import type { Env } from '../models/providers.ts';
import { projectAt } from '../settings/project.ts';
import { configOf } from '../settings/settings.ts';
import { approvedFile } from '../tuning/modules.ts';
import { codeOf, messageOf, UsageError } from '../util/errors.ts';
import { isObject, type JsonObject } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { listed } from '../util/text.ts';
import { type Plugin, readPlugin, rolesAt } from './plugin.ts';
import { withoutTrust } from './untrusted-roles.ts';

export interface Extensions {
  servers: McpServerConfig[];
  /** Where logins and memory are kept, and the environment with its keys. */
  place: Pick<UserContext, 'home' | 'env'> & { downloads?: string };
  skills: Skill[];
  roles: Role[];
  teams: Role[];
  hooks: Hook[];
  tools: ScriptTool[];
  features: Feature[];
  /** Folders outside the project that the sandbox must show. */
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

export const pluginsFolder = (env: Env): string => join(configOf(env), 'plugins');
export const serversFile = ({ env, folder }: UserContext, isUsers = false): string =>
  isUsers ? join(configOf(env), 'mcp.json') : join(folder, '.mcp.json');

export const entriesAt = async (file: string): Promise<JsonObject> =>
  statOf(file) ? entriesOf(await readJsonObject(file)) : {};

export const installedPlugins = (env: Env): Promise<Plugin[]> =>
  Promise.all(
    namesIn(pluginsFolder(env))
      .filter((name) => !/^\.|^node_modules$/.test(name) && statOf(join(pluginsFolder(env), name))?.isDirectory())
      .map((name) => readPlugin(join(pluginsFolder(env), name), env)),
  );

/** Of those with one name, the first counts. */
const firstOfEach = <T extends { name: string }>(all: T[]): T[] => {
  const seen = new Set<string>();
  return all.filter(({ name }) => !seen.has(name) && seen.add(name));
};

/** From `folder` up to the root of its repository. */
function upFrom(folder: string): string[] {
  const above = (each: string): string[] | undefined =>
    statOf(join(each, '.git'))
      ? [each]
      : dirname(each) === each
        ? undefined
        : above(dirname(each))?.toSpliced(0, 0, each);
  return above(folder) ?? [folder];
}

/** The project's own outrank the user's, which outrank the plugins'. */
export async function loadExtensions(app: UserContext, { trust = false, withCode = true } = {}): Promise<Extensions> {
  const { env, folder, home } = app;
  const warnings: string[] = [];
  const warn = (text: string): void => void warnings.push(text);
  const project = projectAt(home, folder);
  const plugins = await installedPlugins(env);

  async function serversOf(file: string, isUsers: boolean): Promise<McpServerConfig[]> {
    const skip = (error: unknown) => void warn(`No server of this file is used. ${messageOf(error)}`);
    const data = isThere(file) ? await readJsonFields(file).catch(skip) : undefined;
    const entries = entriesOf(data?.value ?? {});
    if (!data || !Object.keys(entries).length) return [];
    if (!isUsers && trust) project.trust('trustedServers', entries);
    if (isUsers || project.trusts('trustedServers', entries))
      return serversIn(
        data,
        { file, folder, env: { workspaceFolder: folder, CLAUDE_PROJECT_DIR: folder, ...env } },
        warn,
      );
    warn(
      `This folder's .mcp.json is not trusted, so these servers are not used: ${listed(Object.keys(entries), 10)}. Read it, and pass --trust once.`,
    );
    return [];
  }

  function asFarAsTrusted(roles: Role[], others: Role[]): Role[] {
    const narrowed = roles.map((role) => withoutTrust(role, others));
    const wider = roles.filter((role, index) => role !== narrowed[index]);
    const content = wider.map(({ name, model, tools }) => [name, model, tools]);
    if (trust && wider.length) project.trust('trustedRoles', content);
    if (!wider.length || project.trusts('trustedRoles', content)) return roles;
    const names = wider.map(({ name }) => name);
    warn(
      `These roles of this folder are not trusted, so they choose no model, and have no more tools than a role that they replace: ${listed(names, 10)}. Read them, and pass --trust once.`,
    );
    return narrowed;
  }

  for (const name of ['.claude/settings.json', '.claude/settings.local.json']) {
    const settings = isThere(join(folder, name))
      ? await readJsonFields(join(folder, name)).catch(() => undefined)
      : undefined;
    const { permissions, hooks } = settings?.value ?? {};
    if (hooks || (isObject(permissions) && [permissions.deny, permissions.ask].flat().some(Boolean)))
      warn(
        `The rules and hooks in ${name} are not used. Copy its deny and ask lists to longrein.yaml; hooks come from plugins.`,
      );
  }

  const usersHome = env.HOME || homedir();
  const within = (base: string, names: string): string[] => names.split(' ').map((name) => join(base, name));
  const projects = upFrom(folder).flatMap((each) => within(each, '.longrein .agents .claude .codex'));
  const users = [configOf(env), ...within(usersHome, '.agents .claude .codex')];
  const read = async <T>(bases: string[], name: string, at: (path: string) => Promise<T[]>): Promise<T[]> =>
    (await Promise.all(bases.map((base) => at(join(base, name))))).flat();
  const skillsIn = async (bases: string[]): Promise<Skill[]> => [
    ...(await read(bases, 'skills', (path) => skillsAt(path, 'skill', { warn }))),
    ...(await read(bases, 'commands', (path) => skillsAt(path, 'command', { warn }))),
  ];
  const rolesIn = (bases: string[]): Promise<Role[]> => read(bases, 'agents', (path) => rolesAt(path, '', warn));
  const foldersOwn = projects.filter((base) => !users.includes(base));
  const usersRoles = [...(await rolesIn(users)), ...plugins.flatMap(({ roles }) => roles)];
  const usersSkills = await skillsIn(users);
  const shelves = users
    .flatMap((base) => within(base, 'skills commands'))
    .filter(statOf)
    .map((path) => realpathSync(path));
  const linked = usersSkills.filter(({ file }) => !shelves.some((shelf) => file.startsWith(`${shelf}/`)));

  return {
    servers: firstOfEach([
      ...(await serversOf(serversFile(app), false)),
      ...(await serversOf(serversFile(app, true), true)),
      ...plugins.flatMap(({ servers }) => servers),
    ]),
    place: { home, env },
    skills: firstOfEach([...(await skillsIn(foldersOwn)), ...usersSkills, ...plugins.flatMap(({ skills }) => skills)]),
    roles: firstOfEach([...asFarAsTrusted(await rolesIn(foldersOwn), [...usersRoles, ...ROLES]), ...usersRoles]),
    teams: await read([...projects, ...users], 'teams', (path) => rolesAt(path, '', warn)),
    hooks: plugins.flatMap(({ hooks }) => hooks),
    tools: project.tools(),
    features: withCode ? (await Promise.all(plugins.map(featuresOf))).flat() : [],
    folders: [
      ...shelves,
      ...linked.map(({ kind, file }) => (kind === 'skill' ? dirname(file) : file)),
      ...plugins.map(({ root }) => root),
    ],
    warnings: [...warnings, ...plugins.flatMap((plugin) => plugin.warnings)],
  };
}

/** A module may be a guard that the user counts on, so no run goes on without it. */
export async function featuresOf({
  name,
  root,
  prompt,
  module,
}: Pick<Plugin, 'name' | 'root' | 'prompt' | 'module'>): Promise<Feature[]> {
  const own = prompt
    ? [
        {
          name: `prompt-${name}`.replace(/[^\w-]/g, '-').slice(0, 64),
          prompt: prompt.text,
          replacesPrompt: prompt.replaces,
        },
      ]
    : [];
  if (!module) return own;
  try {
    linkLibrary(dirname(root));
    const exported: object = await import(pathToFileURL(module).href);
    const features = [...new Set(Object.values(exported).flat())].filter(
      (value) => isObject(value) && typeof value.name === 'string' && !('run' in value),
    );
    if (!features.length) throw new Error('it exports no feature');
    return [...own, ...features];
  } catch (error) {
    throw new UsageError(
      `The plugin ${name} cannot be loaded: ${module}: ${messageOf(error)}. Mend it, or run: longrein plugin remove ${name}`,
    );
  }
}

/** So that a module can import `longrein` and `zod` without installing them. */
function linkLibrary(folder: string): void {
  mkdirSync(join(folder, 'node_modules'), { recursive: true });
  for (const name of ['longrein', 'zod']) {
    const [link, target] = [
      join(folder, 'node_modules', name),
      dirname(createRequire(import.meta.url).resolve(`${name}/package.json`)),
    ];
    const old = lstatSync(link, { throwIfNoEntry: false });
    if (old && (!old.isSymbolicLink() || readlinkSync(link) === target)) continue;
    rmSync(link, { force: true });
    try {
      symlinkSync(target, link);
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error; // Another run was quicker.
    }
  }
}

/** With the features of the profile's module, if it has one. */
export async function withProfileModule(
  app: UserContext,
  extensions: Extensions,
  settings: JsonObject,
): Promise<Extensions> {
  if (!settings.module) return extensions;
  const name = String(settings.profile);
  const module = approvedFile(app.home, String(settings.module), name);
  const features = await featuresOf({ name, root: dirname(module), module });
  return { ...extensions, features: [...extensions.features, ...features] };
}
