// MCP servers as people write them down: in .mcp.json, in another harness's settings, or in a plugin.
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { secretsInVariables } from '../../core/secrets/known-secrets.ts';
import type { ProgramSpec, Workspace } from '../../core/workspace.ts';
import type { Data } from '../../formats/data.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { fieldsIn, type Path, text as words, yesOrNo } from '../../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import { clip, listed, normalizeKey } from '../../util/text.ts';

const MOST_SERVERS = 200;

const text = z
  .union([z.string(), z.number(), z.boolean()], 'expected text')
  .transform(String)
  .refine((value) => !value.includes('\0'), 'it holds a NUL character');
const texts = z.record(z.string(), text, 'expected names with their values');

const FIELDS = {
  type: words,
  command: words,
  args: z.array(text, 'expected a list'),
  env: texts,
  cwd: z.string(),
  url: z.string().trim(),
  headers: texts,
  oauth: z.looseObject({
    clientId: text.optional(),
    clientSecret: text.optional(),
    callbackPort: text.transform(Number).pipe(z.int('expected a port').min(0).max(65_535)).optional(),
  }),
  description: z.string(),
  disabled: yesOrNo,
  enabled: yesOrNo,
};

const TYPES = new Map<string, McpServerConfig['type']>([
  ['stdio', 'stdio'],
  ['http', 'http'],
  ['streamablehttp', 'http'],
  ['sse', 'sse'],
]);

export interface Remote {
  type: 'http' | 'sse';
  url: string;
  headers: Record<string, string>;
  oauth?: { clientId?: string; clientSecret?: string; callbackPort?: number };
}

/** `shown` is what it runs or reaches, before variables are put in. */
export type McpServerConfig = { name: string; file: string; shown: string; description?: string; unset: string[] } & (
  | ({ type: 'stdio' } & ProgramSpec)
  | Remote
);

/** The key under which a file has its servers. Many leave it out. */
export const wrapperOf = (file: JsonObject): string | undefined =>
  Object.keys(file).find((key) => {
    const value = file[key];
    return (
      /^(?:mcp)?servers$/.test(normalizeKey(key)) && isObject(value) && typeof (value.command ?? value.url) !== 'string'
    );
  });

export function entriesOf(file: JsonObject): JsonObject {
  const { $schema: _, inputs: __, ...bare } = file;
  const wrapper = wrapperOf(file);
  return wrapper ? (file[wrapper] as JsonObject) : bare;
}

interface Place {
  file: string;
  folder: string;
  env: Workspace['env'];
}

/** One that is wrong gets a warning, and the others load. */
export function serversIn(
  { value, at }: Data<JsonObject>,
  place: Place,
  warn: (text: string) => void,
): McpServerConfig[] {
  const [entries, wrapper] = [Object.entries(entriesOf(value)), wrapperOf(value)];
  const top = wrapper ? [wrapper] : [];
  if (entries.length > MOST_SERVERS) {
    warn(`${at(top)}: no server of this file is used: it may have up to ${MOST_SERVERS}.`);
    return [];
  }
  return entries.flatMap(([name, entry]) => {
    const complain = (fault: string, path: Path): void => warn(`${at([...top, name, ...path])}: ${fault}`);
    try {
      return serverOf(name, entry, place, complain) ?? [];
    } catch (error) {
      complain(
        `the server ${clip(name, 100)} is left out: ${messageOf(error)}`,
        error instanceof Fault ? error.path : [],
      );
      return [];
    }
  });
}

class Fault extends UsageError {
  path: Path = [];
}

function refuse(path: Path, fault: string): never {
  throw Object.assign(new Fault(fault), { path });
}

export function serverOf(
  name: string,
  entry: unknown,
  { file, folder, env }: Place,
  warn: (text: string, path: Path) => void,
): McpServerConfig | undefined {
  const others: JsonObject = {};
  const data = { args: [], env: {}, headers: {}, ...fieldsIn(entry as Json, FIELDS, [], refuse, others) };
  if (data.disabled || data.enabled === false) return undefined;
  const unknown = Object.keys(others);
  if (unknown.length)
    warn(`the server ${name} has settings that are not supported: ${listed(unknown, 10)}.`, unknown.slice(0, 1));

  const unset = new Set<string>();
  const expanded = (value: string): string =>
    value.replace(/\$\{(?:env:)?(\w+)(?::-((?:(?!\$\{)[^}])*))?\}/g, (all, variable, fallback) => {
      const known = Object.hasOwn(env, variable) ? env[variable] : undefined;
      if (known === undefined && fallback === undefined) unset.add(variable);
      return known || (fallback ?? known ?? all);
    });
  const allExpanded = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, expanded(value)]));

  const { command, url, description, oauth } = data;
  const type = data.type ? TYPES.get(normalizeKey(data.type)) : command ? 'stdio' : 'http';
  if (!type)
    refuse(['type'], `its type is "${clip(data.type ?? '', 60)}", and only stdio, http and sse are supported.`);
  const common = { name, file, description };
  if (type === 'stdio' && command) {
    const program = { command: expanded(command), args: data.args.map(expanded), env: allExpanded(data.env) };
    const cwd = data.cwd && resolve(folder, expanded(data.cwd));
    return { ...common, type, ...program, cwd, shown: [command, ...data.args].join(' '), unset: [...unset] };
  }
  if (type === 'stdio' || !url) refuse([], 'it needs a "command", or a "url".');
  if (!/^(?:https?:\/\/|\$\{)/i.test(url)) refuse(['url'], 'its url must begin with http:// or https://.');
  const headers = Object.fromEntries(Object.entries(allExpanded(data.headers)).filter(([, value]) => value));
  const client = oauth && { ...oauth, clientSecret: oauth.clientSecret && expanded(oauth.clientSecret) };
  return { ...common, type, url: expanded(url), headers, oauth: client, shown: url, unset: [...unset] };
}

/** Pairs of a name and a value, for masking. */
export const secretsOf = (server: McpServerConfig): [string, string][] =>
  Object.entries(server.type === 'stdio' ? server.env : server.headers)
    .map(([name, value]): [string, string] => [name, value.replace(/^\w+ /, '')])
    .flatMap(([name, value]) =>
      /^authorization$/i.test(name) ? { label: name, value } : secretsInVariables([[name, value]]),
    )
    .map(({ label, value }) => [label, value]);

/** Where the logins to MCP servers are kept, in the data folder. */
export const loginsFolder = (home: string): string => join(home, 'logins');
