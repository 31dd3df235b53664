// Reading a plugin in Claude Code's layout. A part that is broken gets a warning, and the rest loads.
import { realpathSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { messageOf, UsageError } from '../core/errors.ts';
import { isObject, type JsonObject } from '../core/json.ts';
import { type Role, roleFrom } from '../core/roles.ts';
import { type Hook, hooksIn } from '../features/hooks/config.ts';
import { entriesOf, type Server, serversIn } from '../features/mcp/config.ts';
import { markdownAt, type Skill, skillsAt } from '../features/skills/files.ts';
import type { Env } from '../models/providers.ts';
import { isInside, statOf } from '../workspace/paths.ts';
import { fileIn, parseMarkdown, readJsonObject, readText } from '../workspace/user-files.ts';

export const MANIFEST = '.claude-plugin/plugin.json';
/** Written by `plugin add`: where the plugin came from, and what its marketplace says of it. */
export const RECEIPT = '.longrein-plugin.json';

const DESCRIPTIVE =
  '$schema name displayName description version author homepage repository license keywords category tags source strict metadata'.split(
    ' ',
  );
const PARTS = 'skills commands agents hooks mcpServers longrein'.split(' ');
const OTHERS_PARTS = ['.lsp.json', 'output-styles', 'workflows', 'monitors', 'themes', 'settings.json', 'bin'];

export interface Plugin {
  name: string;
  root: string;
  source?: string;
  skills: Skill[];
  roles: Role[];
  servers: Server[];
  hooks: Hook[];
  prompt?: { text: string; replaces: boolean };
  /** The path of a JavaScript module that exports features. */
  module?: string;
  unsupported: string[];
  warnings: string[];
}

export async function rolesAt(path: string, prefix: string, warn: (text: string) => void): Promise<Role[]> {
  const roles: Role[] = [];
  for (const file of markdownAt(path)) {
    try {
      const { fields, body } = await parseMarkdown(readText(file), file);
      roles.push(roleFrom(prefix + String(fields.name ?? basename(file, '.md')), fields, body));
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
  const warn = (text: string): void => void warnings.push(text);
  const guarded = <T>(work: () => Promise<T>): Promise<T | undefined> =>
    work().catch((error) => void warn(messageOf(error)));
  const jsonAt = async (name: string): Promise<JsonObject> =>
    (statOf(join(root, name)) && (await guarded(() => readJsonObject(join(root, name))))) || {};

  const { from, entry } = await jsonAt(RECEIPT);
  const listed = isObject(entry) ? entry : {};
  const manifest = { ...(await jsonAt(MANIFEST)), ...listed };
  const plugin = { name: basename(folder), root };

  /** What the manifest names comes on top of the usual place, unless several plugins share one folder. */
  function placesOf(key: string, usual: string): (string | JsonObject)[] {
    const named = [manifest[key] ?? []].flat().flatMap((each) => {
      const path = isObject(each) ? each : resolve(root, String(each).replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, '.'));
      if (isObject(path) || (statOf(path) && isInside(root, realpathSync(path)))) return [path];
      warn(`${root}: "${key}" names ${each}, which is not in the plugin.`);
      return [];
    });
    const isShared = listed[key] !== undefined && listed.strict === false;
    return [...new Set([...(isShared || !statOf(join(root, usual)) ? [] : [join(root, usual)]), ...named])];
  }
  async function gather<T>(
    key: string,
    usual: string,
    read: (path: string) => Promise<T[]>,
    inline?: (value: JsonObject, file: string) => T[],
  ): Promise<T[]> {
    const all: T[] = [];
    for (const place of placesOf(key, usual)) {
      if (typeof place === 'string') all.push(...((await guarded(() => read(place))) ?? []));
      else if (inline)
        all.push(...((await guarded(async () => inline(place, join(root, listed[key] ? RECEIPT : MANIFEST)))) ?? []));
      else unsupported.add(`${key} written into the manifest`);
    }
    return all;
  }
  const json = <T>(key: string, usual: string, read: (value: JsonObject, file: string) => T[]): Promise<T[]> =>
    gather(key, usual, async (path) => read(await readJsonObject(path), path), read);

  const source = { warn, plugin };
  const found = [
    ...(await gather('skills', fileIn(root, 'SKILL.md') ? '.' : 'skills', (path) => skillsAt(path, 'skill', source))),
    ...(await gather('commands', 'commands', (path) => skillsAt(path, 'command', source))),
  ];
  const skills = [...new Map(found.map((skill) => [skill.file, skill])).values()];
  const roles = await gather('agents', 'agents', (path) => rolesAt(path, `${plugin.name}:`, warn));
  const servers = await json('mcpServers', '.mcp.json', (value, file) =>
    serversIn(entriesOf(value), file, root, { ...env, CLAUDE_PLUGIN_ROOT: root }, warn).map((server) => ({
      ...server,
      ...(server.type === 'stdio' && { env: { CLAUDE_PLUGIN_ROOT: root, ...server.env } }),
      name: `plugin_${plugin.name}_${server.name}`,
    })),
  );
  const hooks = await json('hooks', 'hooks/hooks.json', (value, file) => {
    try {
      return hooksIn(value, plugin, (what) => unsupported.add(what));
    } catch (error) {
      throw new UsageError(`${file}: its hooks are left out: ${messageOf(error)}.`);
    }
  });
  const promptFile = fileIn(root, 'system-prompt.md');
  const prompt = promptFile
    ? await guarded(async () => parseMarkdown(readText(promptFile, 100_000), promptFile))
    : undefined;

  for (const key of Object.keys(manifest)) if (![...DESCRIPTIVE, ...PARTS].includes(key)) unsupported.add(key);
  for (const name of OTHERS_PARTS) if (statOf(join(root, name))) unsupported.add(name);
  for (const [kind, parts] of [
    ['skills and commands', skills],
    ['agents', roles],
  ] as const) {
    const keys = new Set(parts.flatMap((part) => part.unsupported));
    if (keys.size) unsupported.add(`${[...keys].join(' and ')} in ${kind}`);
  }
  return {
    ...plugin,
    source: from ? String(from) : undefined,
    skills,
    roles: roles.map((role) => ({ ...role, prompt: role.prompt.replace(/\$\{CLAUDE_PLUGIN_ROOT\}/g, () => root) })),
    servers,
    hooks,
    prompt: prompt && { text: prompt.body, replaces: String(prompt.fields.replace) === 'true' },
    module: placesOf('longrein', 'longrein.mjs').findLast((place) => typeof place === 'string'),
    unsupported: [...unsupported],
    warnings,
  };
}
