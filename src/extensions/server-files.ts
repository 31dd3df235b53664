// Changing the list of MCP servers in a file, and leaving the rest of it as its author wrote it.

import { realpathSync } from 'node:fs';
import type { UserContext } from '../core/user-context.ts';
import { entriesOf, serverOf, wrapperOf } from '../features/mcp/config.ts';
import { isThere, readData, readJsonObject, readText, writeWhole } from '../formats/user-files.ts';
import { projectAt } from '../settings/project.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { isObject, type JsonObject } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { entriesAt, serversFile } from './installed.ts';

/** `undefined` removes a server. Returns the file. */
export async function changeServers(
  app: UserContext,
  isUsers: boolean,
  changes: Record<string, JsonObject | undefined>,
): Promise<string> {
  const file = serversFile(app, isUsers);
  const old = isThere(file) ? await readJsonObject(file) : {};
  const before = entriesOf(old);
  const wrapper = wrapperOf(old) ?? (Object.keys(before).length ? undefined : 'mcpServers');
  const { applyEdits, modify } = await import('jsonc-parser');

  let text = (statOf(file) && readText(file).trim()) || '{}';
  for (const [name, entry] of Object.entries(changes)) {
    if (!entry && !Object.hasOwn(before, name))
      throw new UsageError(
        `${file} has no server "${name}". "longrein mcp list" says where each is${isUsers ? '' : '; --user is for your own file'}.`,
      );
    try {
      if (entry) serverOf(name, entry, { file, folder: app.folder, env: app.env }, () => {});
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
  writeWhole(statOf(file) ? realpathSync(file) : file, `${text}\n`, statOf(file)?.mode ?? (isUsers ? 0o600 : 0o644));

  // What the user has typed needs no --trust. What was there before still does.
  const project = projectAt(app.home, app.folder);
  if (!isUsers && (!Object.keys(before).length || project.trusts('trustedServers', before)))
    project.trust('trustedServers', await entriesAt(file));
  return file;
}

/** The servers in another harness's settings: JSON, or Codex's TOML. */
export async function serversToImport(file: string, folder: string): Promise<Record<string, JsonObject>> {
  const isToml = /\.toml$/i.test(file);
  const all = isToml
    ? (await import('../formats/toml.ts')).tomlData(readData(file), file).value
    : await readJsonObject(file, 5e7);
  const ofFolder = isObject(all.projects) && isObject(all.projects[folder]) ? all.projects[folder] : {};
  const entries = { ...entriesOf(all), ...(wrapperOf(ofFolder) && entriesOf(ofFolder)) };
  const servers = Object.entries(entries).flatMap(([name, entry]) =>
    isObject(entry) && (entry.command || entry.url) ? [[name, isToml ? fromCodex(entry) : entry]] : [],
  );
  if (!servers.length) throw new UsageError(`${file} names no MCP server.`);
  return Object.fromEntries(servers);
}

function fromCodex({
  http_headers: fixed,
  env_http_headers: named,
  bearer_token_env_var: bearer,
  env_vars: _,
  ...rest
}: JsonObject): JsonObject {
  const headers = {
    ...(isObject(fixed) && fixed),
    ...Object.fromEntries(
      Object.entries(isObject(named) ? named : {}).map(([header, variable]) => [header, `\${${variable}}`]),
    ),
    ...(bearer && { Authorization: `Bearer \${${bearer}}` }),
  };
  return Object.keys(headers).length ? { ...rest, headers } : rest;
}
