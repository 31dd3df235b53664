// `mcp add`, `import`, `remove` and `list`: edit and list the configured MCP servers.

import { createAppContext } from '../../app.ts';
import { loadExtensions } from '../../extensions/installed.ts';
import { changeServers, readServersToImport } from '../../extensions/server-files.ts';
import { UsageError } from '../../util/errors.ts';
import type { JsonObject } from '../../util/json.ts';
import { oneLine } from '../../util/text.ts';
import { printRows, printStderr } from '../output.ts';

function parsePairs(flag: string, texts: string[] | undefined, separator: string): JsonObject | undefined {
  const entries = texts?.map((text) => {
    const at = text.indexOf(separator);
    if (at < 1) throw new UsageError(`${flag} needs NAME${separator}VALUE.`);
    return [text.slice(0, at).trim(), text.slice(at + 1).trim()];
  });
  return entries && Object.fromEntries(entries);
}

export async function mcpAddCommand(
  name: string,
  [first = '', ...args]: string[],
  flags: { user?: boolean; transport?: string; env?: string[]; header?: string[] },
): Promise<void> {
  const isHttp = /^https?:/i.test(first);
  if (isHttp ? flags.env || args.length : flags.header)
    throw new UsageError('--header is for a server with a URL; --env and arguments are for one that is a program.');
  const entry = isHttp
    ? { type: flags.transport ?? 'http', url: first, headers: parsePairs('--header', flags.header, ':') }
    : { type: flags.transport, command: first, args, env: parsePairs('--env', flags.env, '=') };
  const file = await changeServers(createAppContext(), flags.user === true, { [name]: entry });
  printStderr(`${name} is in ${file}`);
}

export async function mcpImportCommand(file: string, flags: { user?: boolean }): Promise<void> {
  const app = createAppContext();
  const servers = await readServersToImport(file, app.folder);
  const changedFile = await changeServers(app, flags.user === true, servers);
  printStderr(`Now in ${changedFile}: ${Object.keys(servers).join(', ')}`);
}

export async function mcpRemoveCommand(name: string, flags: { user?: boolean }): Promise<void> {
  const file = await changeServers(createAppContext(), flags.user === true, { [name]: undefined });
  printStderr(`${name} is gone from ${file}`);
}

export async function mcpListCommand(flags: { json?: boolean; trust?: boolean }): Promise<void> {
  const app = createAppContext();
  const { servers, warnings } = await loadExtensions(app, { trust: flags.trust, withCode: false });
  const rows = servers.map(({ name, type, shown, file, unset }) => ({
    name,
    type,
    target: app.masker.all(shown),
    file,
    unset,
  }));
  const cells = ({ name, type, target, file, unset }: (typeof rows)[number]): string[] => [
    name,
    type,
    oneLine(target, 70),
    file,
    unset.length ? `not set: ${unset.join(', ')}` : '',
  ];
  printRows(rows, flags, cells, 'There are no servers to use. "longrein mcp add" adds one.');
  warnings.forEach(printStderr);
}
