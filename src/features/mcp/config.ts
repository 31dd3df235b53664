// MCP servers as people write them down: in .mcp.json, in another harness's settings, or in a plugin.
import { resolve } from 'node:path';
import * as z from 'zod';
import { messageOf, UsageError } from '../../core/errors.ts';
import { isObject, type JsonObject } from '../../core/json.ts';
import { isSecretName } from '../../core/secrets.ts';
import { spelling } from '../../core/text.ts';
import type { Program, Workspace } from '../../core/workspace.ts';
import { readText } from '../../workspace/user-files.ts';

const text = z.union([z.string(), z.number(), z.boolean()], 'expected text').transform(String);
const texts = z.record(z.string(), text);

const written = z.looseObject({
  type: z.string().optional(),
  command: z.string().min(1).optional(),
  args: z.array(text).default([]),
  env: texts.default({}),
  cwd: z.string().optional(),
  url: z.string().optional(),
  headers: texts.default({}),
  oauth: z
    .looseObject({
      clientId: z.string().optional(),
      clientSecret: z.string().optional(),
      callbackPort: z.int().optional(),
    })
    .optional(),
  description: z.string().optional(),
  disabled: z.boolean().optional(),
  enabled: z.boolean().optional(),
});

const TYPES: Record<string, Server['type']> = { stdio: 'stdio', http: 'http', streamablehttp: 'http', sse: 'sse' };

export interface Remote {
  type: 'http' | 'sse';
  url: string;
  headers: Record<string, string>;
  oauth?: { clientId?: string; clientSecret?: string; callbackPort?: number };
}

/** `shown` is what it runs or reaches, before variables are put in. */
export type Server = { name: string; file: string; shown: string; description?: string; unset: string[] } & (
  | ({ type: 'stdio' } & Program)
  | Remote
);

/** The key under which a file has its servers. Many leave it out. */
export const wrapperOf = (file: JsonObject): string | undefined =>
  Object.keys(file).find((key) => {
    const value = file[key];
    return (
      /^(?:mcp)?servers$/.test(spelling(key)) && isObject(value) && typeof (value.command ?? value.url) !== 'string'
    );
  });

export function entriesOf(file: JsonObject): JsonObject {
  const { $schema: _, inputs: __, ...bare } = file;
  const wrapper = wrapperOf(file);
  return wrapper ? (file[wrapper] as JsonObject) : bare;
}

/** One that is wrong gets a warning, and the others load. */
export function serversIn(
  entries: JsonObject,
  file: string,
  folder: string,
  env: Workspace['env'],
  warn: (text: string) => void,
): Server[] {
  return Object.entries(entries).flatMap(([name, entry]) => {
    try {
      return serverOf(name, entry, { file, folder, env }, warn) ?? [];
    } catch (error) {
      const line = readText(file)
        .split('\n')
        .findIndex((each) => each.includes(JSON.stringify(name)));
      warn(`${file}:${Math.max(1, line + 1)}: the server ${name} is left out: ${messageOf(error)}.`);
      return [];
    }
  });
}

export function serverOf(
  name: string,
  entry: unknown,
  { file, folder, env }: { file: string; folder: string; env: Workspace['env'] },
  warn: (text: string) => void,
): Server | undefined {
  const { data, error } = written.safeParse(entry);
  if (!data)
    throw new UsageError(
      [...(error.issues[0]?.path ?? []), error.issues[0]?.message.replace('Invalid input: ', '')].join(': '),
    );
  if (data.disabled || data.enabled === false) return undefined;
  const unknown = Object.keys(data).filter((key) => !(key in written.shape));
  if (unknown.length) warn(`${file}: the server ${name} has settings that are not supported: ${unknown.join(', ')}.`);

  const unset = new Set<string>();
  const expanded = (value: string): string =>
    value.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (all, variable, fallback) => {
      if (env[variable] === undefined && fallback === undefined) unset.add(variable);
      return env[variable] || (fallback ?? env[variable] ?? all);
    });
  const allExpanded = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, expanded(value)]));

  const { command, url, description, oauth } = data;
  const type = data.type ? TYPES[spelling(data.type)] : command ? 'stdio' : 'http';
  if (typeof type !== 'string')
    throw new UsageError(`its type is "${data.type}", and only stdio, http and sse are supported`);
  const common = { name, file, description };
  if (type === 'stdio' && command) {
    const program = { command: expanded(command), args: data.args.map(expanded), env: allExpanded(data.env) };
    const cwd = data.cwd && resolve(folder, expanded(data.cwd));
    return { ...common, type, ...program, cwd, shown: [command, ...data.args].join(' '), unset: [...unset] };
  }
  if (type === 'stdio' || !url) throw new UsageError('it needs a "command", or a "url"');
  if (!/^(?:https?:\/\/|\$\{)/i.test(url)) throw new UsageError('its url must begin with http:// or https://');
  const headers = Object.fromEntries(Object.entries(allExpanded(data.headers)).filter(([, value]) => value));
  const client = oauth && { ...oauth, clientSecret: oauth.clientSecret && expanded(oauth.clientSecret) };
  return { ...common, type, url: expanded(url), headers, oauth: client, shown: url, unset: [...unset] };
}

/** Pairs of a name and a value, for masking. */
export const secretsOf = (server: Server): [string, string][] =>
  Object.entries(server.type === 'stdio' ? server.env : server.headers)
    .filter(([name]) => isSecretName(name.replaceAll('-', '_')) || /^authorization$/i.test(name))
    .map(([name, value]) => [name, value.replace(/^\w+ /, '')]);
