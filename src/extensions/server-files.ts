// Adds and removes MCP servers in the project's or the user's file, leaving the rest of the file as its author wrote it.

import { realpathSync } from 'node:fs';
import type { UserContext } from '../core/user-context.ts';
import { findServersKey, parseMcpServer, serverEntries } from '../features/mcp/config.ts';
import { existsOrIsLink, readDataText, readJsonObject, readText, writeFileAtomic } from '../formats/user-files.ts';
import { openProjectStore } from '../settings/project.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { isObject, type JsonObject } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { serversFileOf } from './servers.ts';

/** Another harness's file may hold much more than its servers. */
const MAX_IMPORT_BYTES = 5e7;

/** A change to `undefined` removes that server. Returns the path of the file. */
export async function changeServers(
  app: UserContext,
  isUserFile: boolean,
  changes: Record<string, JsonObject | undefined>,
): Promise<string> {
  const file = serversFileOf(app, isUserFile);
  const content = existsOrIsLink(file) ? await readJsonObject(file) : {};
  const oldEntries = serverEntries(content);
  const wrapper = findServersKey(content) ?? (Object.keys(oldEntries).length ? undefined : 'mcpServers');
  const { applyEdits, modify } = await import('jsonc-parser');

  let text = (statOf(file) && readText(file).trim()) || '{}';
  for (const [name, entry] of Object.entries(changes)) {
    if (!entry && !Object.hasOwn(oldEntries, name))
      throw new UsageError(
        `${file} has no server "${name}". "longrein mcp list" says where each is${isUserFile ? '' : '; --user is for your own file'}.`,
      );
    try {
      if (entry) parseMcpServer(name, entry, { file, folder: app.folder, env: app.env }, () => {});
    } catch (error) {
      throw new UsageError(`The server ${name} cannot be added: ${messageOf(error)}`);
    }
    text = applyEdits(
      text,
      modify(text, wrapper ? [wrapper, name] : [name], entry, {
        formattingOptions: { insertSpaces: true, tabSize: 2 },
      }),
    );
  }
  const stats = statOf(file);
  const newFileMode = isUserFile ? 0o600 : 0o644;
  writeFileAtomic(stats ? realpathSync(file) : file, `${text}\n`, stats?.mode ?? newFileMode);

  // A server that the user adds here needs no --trust, but servers that were untrusted before must not gain trust with it.
  const project = openProjectStore(app.home, app.folder);
  if (!isUserFile && (!Object.keys(oldEntries).length || project.trusts('trustedServers', oldEntries)))
    project.trust('trustedServers', serverEntries(await readJsonObject(file)));
  return file;
}

/** Reads the servers in another harness's settings file: JSON, or Codex's TOML. */
export async function readServersToImport(file: string, folder: string): Promise<Record<string, JsonObject>> {
  const isToml = /\.toml$/i.test(file);
  const content = isToml
    ? (await import('../formats/toml.ts')).parseTomlData(readDataText(file), file).value
    : await readJsonObject(file, MAX_IMPORT_BYTES);
  const projectContent =
    isObject(content.projects) && isObject(content.projects[folder]) ? content.projects[folder] : {};
  const entries = { ...serverEntries(content), ...(findServersKey(projectContent) && serverEntries(projectContent)) };
  const servers = Object.entries(entries).flatMap(([name, entry]) =>
    isObject(entry) && (entry.command || entry.url) ? [[name, isToml ? convertCodexEntry(entry) : entry]] : [],
  );
  if (!servers.length) throw new UsageError(`${file} names no MCP server.`);
  return Object.fromEntries(servers);
}

function convertCodexEntry({
  http_headers: fixedHeaders,
  env_http_headers: headerVariables,
  bearer_token_env_var: tokenVariable,
  env_vars: _,
  ...rest
}: JsonObject): JsonObject {
  const headers: JsonObject = isObject(fixedHeaders) ? { ...fixedHeaders } : {};
  if (isObject(headerVariables))
    for (const [header, variable] of Object.entries(headerVariables)) headers[header] = `\${${variable}}`;
  if (tokenVariable) headers.Authorization = `Bearer \${${tokenVariable}}`;
  return Object.keys(headers).length ? { ...rest, headers } : rest;
}
