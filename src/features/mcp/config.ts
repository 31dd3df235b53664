// Parses the configuration of MCP servers from .mcp.json, from another harness's settings, or from a plugin.
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { findSecretsInVariables } from '../../core/secrets/known-secrets.ts';
import type { ProgramSpec, Workspace } from '../../core/workspace.ts';
import type { ParsedData } from '../../formats/data.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { booleanSchema, type FieldPath, textSchema as nonEmptyText, parseFields } from '../../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import { clip, formatList, normalizeKey } from '../../util/text.ts';
import { normalizeEntry } from './spellings.ts';

const MAX_SERVERS = 200;
/** A smaller `timeout` is meant in seconds, for another client. Claude Code ignores it too. */
const MIN_TIMEOUT_MS = 1000;
const MAX_TIMEOUT_MS = 86_400_000;

const text = z
  .union([z.string(), z.number(), z.boolean()], 'expected text')
  .transform(String)
  .refine((value) => !value.includes('\0'), 'it holds a NUL character');
const textMap = z.record(z.string(), text, 'expected names with their values');

const FIELDS = {
  type: nonEmptyText,
  command: nonEmptyText,
  args: z.array(text, 'expected a list'),
  env: textMap,
  cwd: z.string(),
  url: z.string().trim(),
  headers: textMap,
  oauth: z.looseObject({
    clientId: text.optional(),
    clientSecret: text.optional(),
    callbackPort: text.transform(Number).pipe(z.int('expected a port').min(0).max(65_535)).optional(),
  }),
  description: z.string(),
  timeout: text.transform(Number).pipe(z.number('expected a number of milliseconds')),
  disabled: booleanSchema,
  enabled: booleanSchema,
};

const TYPES = new Map<string, McpServerConfig['type']>([
  ['stdio', 'stdio'],
  ['local', 'stdio'],
  ['http', 'http'],
  ['remote', 'http'],
  ['streamablehttp', 'http'],
  ['sse', 'sse'],
]);

export interface RemoteMcpServer {
  type: 'http' | 'sse';
  url: string;
  headers: Record<string, string>;
  oauth?: { clientId?: string; clientSecret?: string; callbackPort?: number };
}

/**
 * `shown` is the server's command line or URL before variables are expanded, so it holds none of their secrets. `unset`
 * lists the variables that the configuration names and that have no value.
 */
export type McpServerConfig = {
  name: string;
  file: string;
  shown: string;
  description?: string;
  timeoutMs?: number;
  unset: string[];
} & (({ type: 'stdio' } & ProgramSpec) | RemoteMcpServer);

/**
 * The key under which a file lists its servers, such as `mcpServers`. Many files list them at the top level instead.
 */
export const findServersKey = (file: JsonObject): string | undefined =>
  Object.keys(file).find((key) => {
    const value = file[key];
    return (
      /^(?:mcp)?servers$/.test(normalizeKey(key)) && isObject(value) && typeof (value.command ?? value.url) !== 'string'
    );
  });

export function serverEntries(file: JsonObject): JsonObject {
  const { $schema: _, inputs: __, ...bare } = file;
  const wrapper = findServersKey(file);
  return wrapper ? (file[wrapper] as JsonObject) : bare;
}

/** Where a configuration comes from: its file, the base of a relative `cwd`, and the variables to expand. */
interface McpConfigSource {
  file: string;
  folder: string;
  env: Workspace['env'];
}

/** An invalid server is left out with a warning, and the others still load. */
export function parseMcpServers(
  { value, at }: ParsedData<JsonObject>,
  source: McpConfigSource,
  warn: (text: string) => void,
): McpServerConfig[] {
  const entries = Object.entries(serverEntries(value));
  const wrapper = findServersKey(value);
  const basePath = wrapper ? [wrapper] : [];
  if (entries.length > MAX_SERVERS) {
    warn(`${at(basePath)}: no server of this file is used: it may have up to ${MAX_SERVERS}.`);
    return [];
  }
  return entries.flatMap(([name, entry]) => {
    const reportIssue = (fault: string, path: FieldPath): void => warn(`${at([...basePath, name, ...path])}: ${fault}`);
    try {
      return parseMcpServer(name, entry, source, reportIssue) ?? [];
    } catch (error) {
      reportIssue(
        `the server ${clip(name, 100)} is left out: ${messageOf(error)}`,
        error instanceof ServerConfigError ? error.path : [],
      );
      return [];
    }
  });
}

class ServerConfigError extends UsageError {
  path: FieldPath = [];
}

function refuse(path: FieldPath, fault: string): never {
  throw Object.assign(new ServerConfigError(fault), { path });
}

/** Parse one server's entry. Returns undefined if the server is disabled, and throws if the entry is invalid. */
export function parseMcpServer(
  name: string,
  entry: unknown,
  { file, folder, env }: McpConfigSource,
  warn: (text: string, path: FieldPath) => void,
): McpServerConfig | undefined {
  const unknownFields: JsonObject = {};
  const fields = parseFields(normalizeEntry(entry as Json, folder), FIELDS, [], refuse, unknownFields);
  const data = { args: [], env: {}, headers: {}, ...fields };
  if (data.disabled || data.enabled === false) return undefined;
  const unknown = Object.keys(unknownFields);
  if (unknown.length)
    warn(`the server ${name} has settings that are not supported: ${formatList(unknown, 10)}.`, unknown.slice(0, 1));

  const unset = new Set<string>();
  const expand = (value: string): string =>
    value.replace(/\$\{(?:env:)?(\w+)(?::-((?:(?!\$\{)[^}])*))?\}/g, (all, variable, fallback) => {
      const known = Object.hasOwn(env, variable) ? env[variable] : undefined;
      if (known === undefined && fallback === undefined) unset.add(variable);
      if (known) return known;
      // As in a shell, the default also replaces an empty value. An unset variable without a default stays as written.
      return fallback ?? known ?? all;
    });
  const expandPath = (value: string): string => expand(value).replace(/^~(?=\/|$)/, () => env.HOME ?? '~');
  const expandValues = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, expand(value)]));

  const { command, url, description, oauth, timeout = 0 } = data;
  const defaultType = command ? 'stdio' : 'http';
  const type = data.type ? TYPES.get(normalizeKey(data.type)) : defaultType;
  if (!type)
    refuse(['type'], `its type is "${clip(data.type ?? '', 60)}", and only stdio, http and sse are supported.`);
  const timeoutMs = timeout < MIN_TIMEOUT_MS ? undefined : Math.min(timeout, MAX_TIMEOUT_MS);
  const common = { name, file, description, timeoutMs };
  if (type === 'stdio' && command) {
    const program = { command: expandPath(command), args: data.args.map(expandPath), env: expandValues(data.env) };
    const cwd = data.cwd && resolve(folder, expandPath(data.cwd));
    return { ...common, type, ...program, cwd, shown: [command, ...data.args].join(' '), unset: [...unset] };
  }
  if (type === 'stdio' || !url) refuse([], 'it needs a "command", or a "url".');
  if (!/^(?:https?:\/\/|\$\{)/i.test(url)) refuse(['url'], 'its url must begin with http:// or https://.');
  const headers = Object.fromEntries(Object.entries(expandValues(data.headers)).filter(([, value]) => value));
  const client = oauth && { ...oauth, clientSecret: oauth.clientSecret && expand(oauth.clientSecret) };
  return { ...common, type, url: expand(url), headers, oauth: client, shown: url, unset: [...unset] };
}

/** The secrets in a server's environment or headers, as pairs of a name and a value, for masking. */
export function mcpServerSecrets(server: McpServerConfig): [string, string][] {
  const secrets: [string, string][] = [];
  for (const [name, given] of Object.entries(server.type === 'stdio' ? server.env : server.headers)) {
    // A scheme such as "Bearer" is no part of the secret.
    const value = given.replace(/^\w+ /, '');
    if (/^authorization$/i.test(name)) secrets.push([name, value]);
    else for (const secret of findSecretsInVariables([[name, value]])) secrets.push([secret.label, secret.value]);
  }
  return secrets;
}

/** The directory, inside the data directory, in which the logins to MCP servers are stored. */
export const loginsFolder = (home: string): string => join(home, 'logins');
