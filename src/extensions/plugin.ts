// Reading a plugin in Claude Code's layout. A part that is broken gets a warning, and the rest loads.
import { realpathSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import * as z from 'zod';
import { type Role, roleFrom } from '../core/roles.ts';
import { type Hook, hooksIn } from '../features/hooks/config.ts';
import { type McpServerConfig, serversIn } from '../features/mcp/config.ts';
import { markdownAt, type Skill, skillsAt } from '../features/skills/files.ts';
import type { Data } from '../formats/data.ts';
import { fileIn, isThere, readJsonFields, readMarkdown, refuser } from '../formats/user-files.ts';
import type { Env } from '../models/providers.ts';
import { messageOf } from '../util/errors.ts';
import { type Path, suggestName, text, yesOrNo } from '../util/fields.ts';
import { isObject, type JsonObject } from '../util/json.ts';
import { isInside, statOf } from '../util/paths.ts';
import { clip } from '../util/text.ts';

export const MANIFEST = '.claude-plugin/plugin.json';
/** Written by `plugin add`: where the plugin came from, and what its marketplace says of it. */
export const RECEIPT = '.longrein-plugin.json';

const DESCRIPTIVE =
  '$schema name displayName description version author homepage repository license keywords category tags source strict metadata'.split(
    ' ',
  );
const PARTS = 'skills commands agents hooks mcpServers longrein'.split(' ');
const OTHERS_PARTS = ['.lsp.json', 'output-styles', 'workflows', 'monitors', 'themes', 'settings.json', 'bin'];

const LARGEST_PROMPT = 100_000;
const MOST_PLACES = 1000;
const ROLE = {
  name: text,
  tools: z.union([z.string(), z.array(z.string())], 'expected names such as "Read, Grep"'),
};

export interface Plugin {
  name: string;
  root: string;
  source?: string;
  skills: Skill[];
  roles: Role[];
  servers: McpServerConfig[];
  hooks: Hook[];
  prompt?: { text: string; replaces: boolean };
  /** The path of a JavaScript module that exports features. */
  module?: string;
  unsupported: string[];
  warnings: string[];
}

export async function rolesAt(path: string, prefix: string, warn: (text: string) => void): Promise<Role[]> {
  const roles: Role[] = [];
  for (const file of markdownAt(path, warn)) {
    try {
      const { fields, known, body, at } = await readMarkdown(file, ROLE);
      // Without its list a role has every tool.
      const slip = Object.keys(fields).find((key) => !known.tools && key !== 'tools' && suggestName(key, ['tools']));
      if (slip) refuser({ at })([slip], `there is no field "${slip}". Did you mean tools?`);
      if (!body && !fields.description) refuser({ at })([], 'it has neither a description nor any text.');
      roles.push(roleFrom(prefix + (known.name ?? basename(file).replace(/\.md$/i, '')), fields, body));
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
  const jsonAt = async (name: string): Promise<Data<JsonObject>> =>
    (isThere(join(root, name)) && (await guarded(() => readJsonFields(join(root, name))))) || {
      value: {},
      at: () => root,
    };

  const [receipt, own] = [await jsonAt(RECEIPT), await jsonAt(MANIFEST)];
  const { from, entry } = receipt.value;
  const listed = isObject(entry) ? entry : {};
  const manifest = { ...own.value, ...listed };
  const at = (key: string, ...path: Path): string =>
    listed[key] === undefined ? own.at([key, ...path]) : receipt.at(['entry', key, ...path]);
  const plugin = { name: basename(folder), root };

  /** What the manifest names comes on top of the usual place, unless several plugins share one folder. */
  function placesOf(key: string, usual: string): (string | Data<JsonObject>)[] {
    const given = [manifest[key] ?? []].flat();
    if (given.length > MOST_PLACES) warn(`${at(key)}: "${key}" may name up to ${MOST_PLACES} places, so none is read.`);
    const named = (given.length > MOST_PLACES ? [] : given).flatMap((each, index): ReturnType<typeof placesOf> => {
      const context = Array.isArray(manifest[key]) ? [index] : [];
      if (isObject(each)) return [{ value: each, at: (path: Path) => at(key, ...context, ...path) }];
      const path = resolve(root, String(each).replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, '.'));
      if (statOf(path) && isInside(root, realpathSync(path))) return [path];
      warn(`${at(key, ...context)}: "${key}" names ${clip(String(each), 200)}, which is not in the plugin.`);
      return [];
    });
    const isShared = listed[key] !== undefined && listed.strict === false;
    return [...new Set([...(isShared || !isThere(join(root, usual)) ? [] : [join(root, usual)]), ...named])];
  }
  async function gather<T>(
    key: string,
    usual: string,
    read: (path: string) => Promise<T[]>,
    inline?: (data: Data<JsonObject>, file: string) => T[],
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
  const json = <T>(key: string, usual: string, read: (data: Data<JsonObject>, file: string) => T[]): Promise<T[]> =>
    gather(key, usual, async (path) => read(await readJsonFields(path), path), read);

  const source = { warn, plugin };
  const found = [
    ...(await gather('skills', fileIn(root, 'SKILL.md') ? '.' : 'skills', (path) => skillsAt(path, 'skill', source))),
    ...(await gather('commands', 'commands', (path) => skillsAt(path, 'command', source))),
  ];
  const skills = [...new Map(found.map((skill) => [skill.file, skill])).values()];
  const roles = await gather('agents', 'agents', (path) => rolesAt(path, `${plugin.name}:`, warn));
  const servers = await json('mcpServers', '.mcp.json', (data, file) =>
    serversIn(data, { file, folder: root, env: { ...env, CLAUDE_PLUGIN_ROOT: root } }, warn).map((server) => ({
      ...server,
      ...(server.type === 'stdio' && { env: { CLAUDE_PLUGIN_ROOT: root, ...server.env } }),
      name: `plugin_${plugin.name}_${server.name}`,
    })),
  );
  const hooks = await json('hooks', 'hooks/hooks.json', (data) =>
    hooksIn(
      data.value,
      plugin,
      (what) => unsupported.add(what),
      (path, fault) => refuser(data)(path, `its hooks are left out: ${fault}`),
    ),
  );
  const promptFile = fileIn(root, 'system-prompt.md');
  const prompt = promptFile
    ? await guarded(() => readMarkdown(promptFile, { replace: yesOrNo }, LARGEST_PROMPT))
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
    prompt: prompt?.body ? { text: prompt.body, replaces: prompt.known.replace ?? false } : undefined,
    module: placesOf('longrein', 'longrein.mjs').findLast((place) => typeof place === 'string'),
    unsupported: [...unsupported],
    warnings,
  };
}
