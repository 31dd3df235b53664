// `mcp`, `plugin`, `skills` and `tool`: what is installed, and changing that.

import { createAppContext } from '../app.ts';
import type { Feature } from '../core/feature.ts';
import { installedPlugins, loadExtensions } from '../extensions/installed.ts';
import type { Plugin } from '../extensions/plugin.ts';
import { addPlugins, removePlugin } from '../extensions/plugin-store.ts';
import { changeServers, serversToImport } from '../extensions/server-files.ts';
import { scriptToolsState } from '../features/script-tools/contract.ts';
import { findRun, readRun } from '../runs/runs.ts';
import { openFeatures } from '../runtime/features.ts';
import { projectAt } from '../settings/project.ts';
import { UsageError } from '../util/errors.ts';
import type { JsonObject } from '../util/json.ts';
import { count, listed, oneLine, table } from '../util/text.ts';
import { print, printJson, say } from './output.ts';

type Listing = { json?: boolean };

function show<Row extends object>(rows: Row[], { json }: Listing, cells: (row: Row) => string[], ifNone: string): void {
  if (json) rows.forEach(printJson);
  else if (rows.length) print(table(rows.map(cells)));
  else say(ifNone);
}

function pairs(flag: string, texts: string[] | undefined, separator: string): JsonObject | undefined {
  const entries = texts?.map((text) => {
    const at = text.indexOf(separator);
    if (at < 1) throw new UsageError(`${flag} needs NAME${separator}VALUE.`);
    return [text.slice(0, at).trim(), text.slice(at + 1).trim()];
  });
  return entries && Object.fromEntries(entries);
}

export async function mcpAdd(
  name: string,
  [first = '', ...args]: string[],
  flags: { user?: boolean; transport?: string; env?: string[]; header?: string[] },
): Promise<void> {
  const isHttp = /^https?:/i.test(first);
  if (isHttp ? flags.env || args.length : flags.header)
    throw new UsageError('--header is for a server with a URL; --env and arguments are for one that is a program.');
  const entry = isHttp
    ? { type: flags.transport ?? 'http', url: first, headers: pairs('--header', flags.header, ':') }
    : { type: flags.transport, command: first, args, env: pairs('--env', flags.env, '=') };
  say(`${name} is in ${await changeServers(createAppContext(), flags.user === true, { [name]: entry })}`);
}

export async function mcpImport(file: string, flags: { user?: boolean }): Promise<void> {
  const app = createAppContext();
  const servers = await serversToImport(file, app.folder);
  say(`Now in ${await changeServers(app, flags.user === true, servers)}: ${Object.keys(servers).join(', ')}`);
}

export async function mcpRemove(name: string, flags: { user?: boolean }): Promise<void> {
  say(`${name} is gone from ${await changeServers(createAppContext(), flags.user === true, { [name]: undefined })}`);
}

export async function mcpList(flags: Listing & { trust?: boolean }): Promise<void> {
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
  show(rows, flags, cells, 'There are no servers to use. "longrein mcp add" adds one.');
  warnings.forEach(say);
}

export async function skillsList(flags: Listing): Promise<void> {
  const { skills, warnings } = await loadExtensions(createAppContext(), { withCode: false });
  const rows = skills.map(({ name, kind, description, file, unsupported }) => ({
    name,
    kind,
    description,
    file,
    unsupported,
  }));
  const cells = ({ name, kind, description, unsupported }: (typeof rows)[number]): string[] => [
    `/${name}`,
    kind,
    oneLine(description, 70),
    unsupported.length ? `ignored: ${unsupported.join(', ')}` : '',
  ];
  show(
    rows,
    flags,
    cells,
    'There are no skills. One is a folder with a SKILL.md, in .agents/skills or .claude/skills.',
  );
  warnings.forEach(say);
}

function summaryOf({ name, source, skills, roles, servers, hooks, prompt, module, unsupported, warnings }: Plugin) {
  const ofKind = (wanted: string): number => skills.filter(({ kind }) => kind === wanted).length;
  const has = {
    skill: ofKind('skill'),
    command: ofKind('command'),
    agent: roles.length,
    server: servers.length,
    hook: hooks.length,
    prompt: Number(Boolean(prompt)),
    module: Number(Boolean(module)),
  };
  return { name, source, has, unsupported, warnings };
}

function pluginText(plugin: Plugin): string {
  const { name, has, unsupported, warnings } = summaryOf(plugin);
  const parts = Object.entries(has).flatMap(([kind, number]) => (number ? [count(number, kind)] : []));
  return [
    `${name}: ${parts.join(', ')}`,
    ...(unsupported.length ? [`Not supported: ${unsupported.join('; ')}`] : []),
    ...warnings,
  ].join('\n  ');
}

export async function pluginAdd(source: string, names: string[], flags: { all?: boolean }): Promise<void> {
  const app = createAppContext();
  function checkFeatures(features: Feature[]): void {
    openFeatures(app.builtins, undefined, { features });
  }
  for await (const added of addPlugins({ ...app, checkFeatures }, source, flags.all ? 'all' : names)) {
    say('plugin' in added ? `Added ${pluginText(added.plugin)}` : `Not added: ${added.name}. ${added.problem}`);
    if ('problem' in added) process.exitCode = 1;
  }
}

export async function pluginList({ json }: Listing): Promise<void> {
  const plugins = await installedPlugins(process.env);
  for (const plugin of plugins) json ? printJson(summaryOf(plugin)) : print(pluginText(plugin));
  if (!plugins.length && !json) say('There are no plugins. "longrein plugin add" adds one.');
}

export function pluginRemove(name: string): void {
  removePlugin(createAppContext(), name);
  say(`Removed ${name}.`);
}

export async function toolKeep(run: string, name: string): Promise<void> {
  const app = createAppContext();
  const header = await findRun(app, run);
  const { tools } = await readRun(app, header, ({ state }) => scriptToolsState(state));
  const tool = tools.find((each) => each.name === name);
  if (!tool)
    throw new UsageError(
      `Run ${header.id} made no tool "${name}". It made: ${
        listed(
          tools.map((each) => each.name),
          20,
        ) || 'none'
      }.`,
    );
  const project = projectAt(app.home, header.origin ?? header.folder);
  project.keepTools([...project.tools().filter((each) => each.name !== name), tool]);
  say(`Later runs in this project have ${name}, which runs:\n${tool.script}`);
}

export function toolList(flags: Listing): void {
  const { home, folder } = createAppContext();
  show(
    projectAt(home, folder).tools(),
    flags,
    ({ name, description, script }) => [name, oneLine(description, 60), oneLine(script, 60)],
    'This project has kept no tools.',
  );
}

export function toolRemove(name: string): void {
  const { home, folder } = createAppContext();
  const project = projectAt(home, folder);
  const others = project.tools().filter((each) => each.name !== name);
  if (others.length === project.tools().length)
    throw new UsageError(`This project has no tool "${name}". "longrein tool list" names them.`);
  project.keepTools(others);
  say(`Removed ${name}.`);
}
