// The `plugin` commands and `skills`: install, list and remove plugins, and list skills.

import { createAppContext } from '../../app.ts';
import type { Feature } from '../../core/feature.ts';
import { loadExtensions, loadInstalledPlugins } from '../../extensions/installed.ts';
import type { Plugin } from '../../extensions/plugin.ts';
import { addPlugins, removePlugin } from '../../extensions/plugin-store.ts';
import { openFeatures } from '../../runtime/features.ts';
import { oneLine, pluralize } from '../../util/text.ts';
import { print, printJson, printRows, printStderr } from '../output.ts';

export async function skillsCommand(flags: { json?: boolean }): Promise<void> {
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
  printRows(
    rows,
    flags,
    cells,
    'There are no skills. One is a folder with a SKILL.md, in .agents/skills or .claude/skills.',
  );
  warnings.forEach(printStderr);
}

function summarizePlugin({
  name,
  source,
  skills,
  roles,
  servers,
  hooks,
  prompt,
  module,
  unsupported,
  warnings,
}: Plugin) {
  const countSkills = (wanted: string): number => skills.filter(({ kind }) => kind === wanted).length;
  const has = {
    skill: countSkills('skill'),
    command: countSkills('command'),
    agent: roles.length,
    server: servers.length,
    hook: hooks.length,
    prompt: Number(Boolean(prompt)),
    module: Number(Boolean(module)),
  };
  return { name, source, has, unsupported, warnings };
}

function formatPlugin(plugin: Plugin): string {
  const { name, has, unsupported, warnings } = summarizePlugin(plugin);
  const parts = Object.entries(has).flatMap(([kind, number]) => (number ? [pluralize(number, kind)] : []));
  return [
    `${name}: ${parts.join(', ')}`,
    ...(unsupported.length ? [`Not supported: ${unsupported.join('; ')}`] : []),
    ...warnings,
  ].join('\n  ');
}

export async function pluginAddCommand(source: string, names: string[], flags: { all?: boolean }): Promise<void> {
  const app = createAppContext();
  function checkFeatures(features: Feature[]): void {
    openFeatures(app.builtins, undefined, { features });
  }
  for await (const added of addPlugins({ ...app, checkFeatures }, source, flags.all ? 'all' : names)) {
    printStderr(
      'plugin' in added ? `Added ${formatPlugin(added.plugin)}` : `Not added: ${added.name}. ${added.problem}`,
    );
    if ('problem' in added) process.exitCode = 1;
  }
}

export async function pluginListCommand({ json }: { json?: boolean }): Promise<void> {
  const plugins = await loadInstalledPlugins(process.env);
  for (const plugin of plugins) {
    if (json) printJson(summarizePlugin(plugin));
    else print(formatPlugin(plugin));
  }
  if (!plugins.length && !json) printStderr('There are no plugins. "longrein plugin add" adds one.');
}

export function pluginRemoveCommand(name: string): void {
  removePlugin(createAppContext(), name);
  printStderr(`Removed ${name}.`);
}
