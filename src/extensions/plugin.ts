// Reads a plugin in Claude Code's layout. A broken component gets a warning, and the rest of the plugin still loads.

import { realpathSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import * as z from 'zod';
import { parseRole, type Role } from '../core/roles.ts';
import { type CommandHook, parseHooks } from '../features/hooks/config.ts';
import { type McpServerConfig, parseMcpServers } from '../features/mcp/config.ts';
import { loadSkills, type Skill } from '../features/skills/files.ts';
import type { ParsedData } from '../formats/data.ts';
import { findMarkdownFiles } from '../formats/markdown-files.ts';
import {
  createFieldThrower,
  existsOrIsLink,
  findFileIgnoringCase,
  readJsonFields,
  readMarkdown,
} from '../formats/user-files.ts';
import type { Env } from '../models/providers.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { booleanSchema, type FieldPath, suggestName, textSchema } from '../util/fields.ts';
import { isObject, type JsonObject } from '../util/json.ts';
import { isInside, realPathOf, statOf } from '../util/paths.ts';
import { clip } from '../util/text.ts';

export const MANIFEST_FILE = '.claude-plugin/plugin.json';
/** Written by `plugin add`: where the plugin came from, and its entry in the marketplace. */
export const RECEIPT_FILE = '.longrein-plugin.json';

const METADATA_KEYS =
  '$schema name displayName description version author homepage repository license keywords category tags source strict metadata'.split(
    ' ',
  );
const COMPONENT_KEYS = 'skills commands agents hooks mcpServers longrein'.split(' ');
const UNSUPPORTED_FILES = ['.lsp.json', 'output-styles', 'workflows', 'monitors', 'themes', 'settings.json', 'bin'];

const MAX_PROMPT_BYTES = 100_000;
const MAX_LOCATIONS = 1000;
const ROLE_FIELDS = {
  name: textSchema,
  tools: z.union([z.string(), z.array(z.string())], 'expected names such as "Read, Grep"'),
};

/** The path of a file or directory, or a definition that is written into the manifest itself. */
type ComponentLocation = string | ParsedData<JsonObject>;

export interface Plugin {
  name: string;
  root: string;
  /** The path or URL that it was installed from. */
  source?: string;
  skills: Skill[];
  roles: Role[];
  servers: McpServerConfig[];
  hooks: CommandHook[];
  prompt?: { text: string; replaces: boolean };
  /** The path of a JavaScript module that exports features. */
  module?: string;
  /** What the plugin holds that Longrein ignores. */
  unsupported: string[];
  warnings: string[];
}

/** Reads the roles or teams in the Markdown files at `path`. `prefix` goes before each name. */
export async function readRoles(
  path: string,
  prefix: string,
  warn: (text: string) => void,
  admits: (file: string) => boolean = () => true,
): Promise<Role[]> {
  const roles: Role[] = [];
  for (const file of findMarkdownFiles(path, warn).filter(admits)) {
    try {
      if (!/\.md$/i.test(realPathOf(file)))
        throw new UsageError(`${file}:1: it is a link to a file that is not Markdown.`);
      const { fields, known, body, at } = await readMarkdown(file, ROLE_FIELDS);
      // A role without a `tools` list has every tool, so a misspelt key must not pass unnoticed.
      const typo = Object.keys(fields).find((key) => !known.tools && key !== 'tools' && suggestName(key, ['tools']));
      if (typo) createFieldThrower({ at })([typo], `there is no field "${typo}". Did you mean tools?`);
      if (!body && !fields.description) createFieldThrower({ at })([], 'it has neither a description nor any text.');
      roles.push(parseRole(prefix + (known.name ?? basename(file).replace(/\.md$/i, '')), fields, body));
    } catch (error) {
      warn(`A role or team is left out. ${messageOf(error)}`);
    }
  }
  return roles;
}

export async function readPlugin(folder: string, env: Env): Promise<Plugin> {
  const root = realpathSync(folder);
  const warnings: string[] = [];
  const unsupported = new Set<string>();
  function warn(text: string): void {
    warnings.push(text);
  }
  async function orWarn<T>(work: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      warn(messageOf(error));
      return undefined;
    }
  }
  async function readOptionalJson(name: string): Promise<ParsedData<JsonObject>> {
    const path = join(root, name);
    const data = existsOrIsLink(path) ? await orWarn(() => readJsonFields(path)) : undefined;
    return data ?? { value: {}, at: () => root };
  }

  const receipt = await readOptionalJson(RECEIPT_FILE);
  const manifestFile = await readOptionalJson(MANIFEST_FILE);
  const { from, entry } = receipt.value;
  const marketplaceEntry = isObject(entry) ? entry : {};
  const manifest = { ...manifestFile.value, ...marketplaceEntry };
  const at = (key: string, ...path: FieldPath): string =>
    marketplaceEntry[key] === undefined ? manifestFile.at([key, ...path]) : receipt.at(['entry', key, ...path]);
  const plugin = { name: basename(folder), root };

  /** The locations that the manifest names are read in addition to `defaultPath`, unless several plugins share the directory. */
  function findLocations(key: string, defaultPath: string): ComponentLocation[] {
    const named = findNamedLocations(key);
    const isShared = marketplaceEntry[key] !== undefined && marketplaceEntry.strict === false;
    const defaults = isShared || !existsOrIsLink(join(root, defaultPath)) ? [] : [join(root, defaultPath)];
    return [...new Set([...defaults, ...named])];
  }

  function findNamedLocations(key: string): ComponentLocation[] {
    const values = [manifest[key] ?? []].flat();
    if (values.length > MAX_LOCATIONS) {
      warn(`${at(key)}: "${key}" may name up to ${MAX_LOCATIONS} places, so none is read.`);
      return [];
    }
    return values.flatMap((each, index): ComponentLocation[] => {
      const indexPath = Array.isArray(manifest[key]) ? [index] : [];
      if (isObject(each)) return [{ value: each, at: (path: FieldPath) => at(key, ...indexPath, ...path) }];
      const path = resolve(root, String(each).replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, '.'));
      if (statOf(path) && isInside(root, realpathSync(path))) return [path];
      warn(`${at(key, ...indexPath)}: "${key}" names ${clip(String(each), 200)}, which is not in the plugin.`);
      return [];
    });
  }

  async function readComponents<T>(
    key: string,
    defaultPath: string,
    read: (path: string) => Promise<T[]>,
    readInline?: (data: ParsedData<JsonObject>, file: string) => T[],
  ): Promise<T[]> {
    const manifestPath = join(root, marketplaceEntry[key] ? RECEIPT_FILE : MANIFEST_FILE);
    const components: T[] = [];
    for (const location of findLocations(key, defaultPath)) {
      let found: T[] | undefined;
      if (typeof location === 'string') found = await orWarn(() => read(location));
      else if (readInline) found = await orWarn(() => readInline(location, manifestPath));
      else unsupported.add(`${key} written into the manifest`);
      components.push(...(found ?? []));
    }
    return components;
  }

  const readJsonComponents = <T>(
    key: string,
    defaultPath: string,
    read: (data: ParsedData<JsonObject>, file: string) => T[],
  ): Promise<T[]> => readComponents(key, defaultPath, async (path) => read(await readJsonFields(path), path), read);

  const source = { warn, plugin };
  const found = [
    ...(await readComponents('skills', findFileIgnoringCase(root, 'SKILL.md') ? '.' : 'skills', (path) =>
      loadSkills(path, 'skill', source),
    )),
    ...(await readComponents('commands', 'commands', (path) => loadSkills(path, 'command', source))),
  ];
  const skills = [...new Map(found.map((skill) => [skill.file, skill])).values()];
  const roles = await readComponents('agents', 'agents', (path) => readRoles(path, `${plugin.name}:`, warn));
  const servers = await readJsonComponents('mcpServers', '.mcp.json', (data, file) =>
    parseMcpServers(data, { file, folder: root, env: { ...env, CLAUDE_PLUGIN_ROOT: root } }, warn).map((server) => ({
      ...server,
      ...(server.type === 'stdio' && { env: { CLAUDE_PLUGIN_ROOT: root, ...server.env } }),
      name: `plugin_${plugin.name}_${server.name}`,
    })),
  );
  const hooks = await readJsonComponents('hooks', 'hooks/hooks.json', (data) =>
    parseHooks(
      data.value,
      plugin,
      (what) => unsupported.add(what),
      (path, fault) => createFieldThrower(data)(path, `its hooks are left out: ${fault}`),
    ),
  );
  const promptFile = findFileIgnoringCase(root, 'system-prompt.md');
  const prompt = promptFile
    ? await orWarn(() => readMarkdown(promptFile, { replace: booleanSchema }, MAX_PROMPT_BYTES))
    : undefined;

  for (const key of Object.keys(manifest))
    if (![...METADATA_KEYS, ...COMPONENT_KEYS].includes(key)) unsupported.add(key);
  for (const name of UNSUPPORTED_FILES) if (statOf(join(root, name))) unsupported.add(name);
  for (const [kind, components] of Object.entries({ 'skills and commands': skills, agents: roles })) {
    const keys = new Set(components.flatMap((component) => component.unsupported));
    if (keys.size) unsupported.add(`${[...keys].join(' and ')} in ${kind}`);
  }
  return {
    ...plugin,
    source: from ? String(from) : undefined,
    skills,
    roles: roles.map((role) => ({ ...role, prompt: role.prompt.replace(/\$\{CLAUDE_PLUGIN_ROOT\}/g, () => root) })),
    servers,
    hooks,
    prompt: prompt?.body ? { text: prompt.body, replaces: prompt.known.replace ?? false } : undefined,
    module: findLocations('longrein', 'longrein.mjs').findLast((location) => typeof location === 'string'),
    unsupported: [...unsupported],
    warnings,
  };
}
