// Each kind of file that users write: its place in a folder, and what the product makes of that folder. A warning is thrown.

import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readClusterConfig } from '../../packages/cluster/src/config.ts';
import { BUILTINS } from '../../src/builtins.ts';
import { readSuite } from '../../src/drivers/eval/suite.ts';
import { readGraph } from '../../src/drivers/graph/read.ts';
import { readFeatureList } from '../../src/drivers/project/list.ts';
import { readPlugin } from '../../src/extensions/plugin.ts';
import { readServersToImport } from '../../src/extensions/server-files.ts';
import { NO_INSTRUCTION_SETUP } from '../../src/features/instructions/find.ts';
import { readInstructions } from '../../src/features/instructions/read.ts';
import { readYamlFile } from '../../src/formats/yaml-file.ts';
import { readEntry } from '../../src/memory/entry.ts';
import { settingsSchema } from '../../src/runtime/features.ts';
import { resolveSettings } from '../../src/settings/settings.ts';
import { findSettingsFile, readSettingsFile } from '../../src/settings/settings-file.ts';
import { loadProfile } from '../../src/tuning/profile-store.ts';
import { UsageError } from '../../src/util/errors.ts';

function unless(warning, value) {
  if (warning) throw new UsageError(warning);
  return value;
}

const ofPlugin = (part) => async (_, folder) => {
  const plugin = await readPlugin(folder, {});
  return unless(plugin.warnings.join('\n'), plugin[part]);
};
const suite = (path) => readSuite({ suite: path, only: [], repositories: '/repositories' });

const KINDS = {
  settings: [
    'longrein.yaml',
    async (_, at) => resolveSettings(settingsSchema(BUILTINS), await readSettingsFile(findSettingsFile(at))),
  ],
  graph: ['job.yaml', (file) => readGraph(file, ['read', 'grep'])],
  profile: ['profile.yaml', async (file) => (await loadProfile('', file, (path) => path)).profile],
  // This is all of the engine that reading needs.
  cluster: ['cluster.yaml', (file) => readClusterConfig({ readYamlFile }, file, {})],
  features: [
    'feature_list.json',
    async (file) => (await readFeatureList(file)).items.map(({ written: _, ...item }) => item),
  ],
  manifest: ['.claude-plugin/plugin.json', ofPlugin('servers')],
  hooks: ['hooks/hooks.json', ofPlugin('hooks')],
  servers: ['.mcp.json', ofPlugin('servers')],
  benchmark: ['instances.jsonl', suite],
  task: ['task.toml', (_, folder) => suite(folder)],
  codex: ['config.toml', readServersToImport],
  skill: ['skills/release/SKILL.md', ofPlugin('skills')],
  command: ['commands/review.md', ofPlugin('skills')],
  role: ['agents/reviewer.md', ofPlugin('roles')],
  prompt: ['system-prompt.md', ofPlugin('prompt')],
  memory: [
    'port.md',
    async (file) => {
      const { problem, fields: _, ...entry } = await readEntry(file, 'user/port.md');
      return unless(problem, entry);
    },
  ],
  instructions: [
    'AGENTS.md',
    async (_, root) => {
      const [file] = await readInstructions([root], NO_INSTRUCTION_SETUP, { root, mayRead: () => true });
      return unless(file?.problem, file?.text);
    },
  ],
};

export const fileOf = (kind) => KINDS[kind][0];
export const read = async (kind, folder) => KINDS[kind][1](join(folder, fileOf(kind)), folder);

/** Makes `folder` with a file of that kind, and with what a task needs beside it. Returns the file. */
export function lay(kind, folder, content) {
  if (kind === 'task') for (const name of ['instruction.md', 'tests/test.sh']) put(join(folder, name), 'true');
  return put(join(folder, fileOf(kind)), content);
}

function put(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  if (content !== undefined) writeFileSync(path, content);
  return path;
}
