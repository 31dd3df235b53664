// Reads Claude Code's settings files, and turns their `deny` and `ask` lists into Longrein's rules.
import { basename, join } from 'node:path';
import { parseRules, restrictingRule } from '../core/rules.ts';
import type { UserContext } from '../core/user-context.ts';
import type { ParsedData } from '../formats/data.ts';
import { existsOrIsLink, listNames, readJsonFields } from '../formats/user-files.ts';
import { messageOf } from '../util/errors.ts';
import { isObject, type Json, type JsonObject } from '../util/json.ts';
import { foldersFromRepositoryRoot } from '../util/paths.ts';
import { clip } from '../util/text.ts';
import { claudeDirectory, MANAGED_CLAUDE_DIRECTORY } from './folders.ts';
import { rebaseSetting } from './parent-settings.ts';
import type { SettingValue } from './settings.ts';

/**
 * People deny Claude Code these to save tokens, or to stop edits by hand, and there commands still reach them. Were the
 * sandbox to enforce such a rule, git, builds and tests would fail.
 */
const BUILD_FILES = new RegExp(
  `^(?:${[
    /node_modules|vendor|\.?venv|site-packages|Pods|\.(?:git|yarn|pnpm-store|gradle|terraform|tox)/,
    /dist|build|out|target|bin|obj|coverage|_*generated_*|__pycache__|\.(?:next|nuxt|svelte-kit|turbo|[\w-]*cache)/,
    /.*[.-]lock(?:b|\.json|\.yaml)?|go\.sum/,
    /\*\.(?:(?:min|bundle|generated)\.[\w*]+|(?:\w+\.)?map|pyc|class|jar|o|so|wasm|png|jpe?g|gif|svg|ico|webp|woff2?|ttf)/,
  ]
    .map(({ source }) => source)
    .join('|')})$`,
);

export interface ClaudeSettingsFile extends ParsedData<JsonObject> {
  path: string;
  scope: 'user' | 'project' | 'managed';
  /** The folder that the file's paths start from. */
  base: string;
  /** Why the file cannot be read. Its value is then empty. */
  problem?: string;
}

/** From the lowest precedence to the highest. */
export function readClaudeSettings({ folder, env }: UserContext): Promise<ClaudeSettingsFile[]> {
  const inFolder = (scope: ClaudeSettingsFile['scope'], base: string, names: string[]) =>
    names.map((name) => ({ scope, base, path: join(base, name) }));
  const dropIns = listNames(join(MANAGED_CLAUDE_DIRECTORY, 'managed-settings.d'))
    .filter((name) => name.endsWith('.json'))
    .map((name) => `managed-settings.d/${name}`);
  const candidates = [
    ...inFolder('user', claudeDirectory(env), ['settings.json']),
    ...foldersFromRepositoryRoot(folder).flatMap((each) =>
      inFolder('project', each, ['.claude/settings.json', '.claude/settings.local.json']),
    ),
    ...inFolder('managed', MANAGED_CLAUDE_DIRECTORY, ['managed-settings.json', ...dropIns]),
  ];
  // In the user's home directory, the project's file is the user's.
  const found = candidates.filter(
    ({ path }, index) => existsOrIsLink(path) && candidates.findIndex((each) => each.path === path) === index,
  );
  return Promise.all(
    found.map((file) =>
      readJsonFields(file.path).then(
        (data) => ({ ...file, ...data }),
        (error) => ({ ...file, value: {}, at: () => file.path, problem: messageOf(error) }),
      ),
    ),
  );
}

/** The texts in a setting that holds a list of them. */
export const textsOf = (value: Json | undefined): string[] => [value].flat().filter((each) => typeof each === 'string');

/** The file's rules as settings for a run in `folder`. `problems` names each rule that Longrein cannot enforce. */
export function convertClaudeRules(
  file: ClaudeSettingsFile,
  folder: string,
): { layers: SettingValue[]; problems: string[] } {
  const { permissions } = file.value;
  const problems: string[] = [];
  const layers = (['deny', 'ask'] as const).flatMap((name) => {
    const written = [(isObject(permissions) && permissions[name]) || []].flat();
    const value = written.flatMap((rule, index) => {
      const { data, error } = restrictingRule.safeParse(rule);
      if (data) return convertRule(data, file);
      const what = `the ${name} rule ${clip(JSON.stringify(rule), 100)}`;
      problems.push(`${file.at(['permissions', name, index])}: ${what} is not used: ${error?.issues[0]?.message}.`);
      return [];
    });
    if (!value.length) return [];
    const setting = { name, value, source: `${file.path}: ${name}` };
    return [file.scope === 'project' ? rebaseSetting(setting, file.base, folder) : setting];
  });
  return { layers, problems };
}

/** Adds a rule wherever Claude Code gives a pattern a meaning that Longrein does not. */
function convertRule(text: string, { scope, base }: ClaudeSettingsFile): string[] {
  if (text === 'WebSearch') return ['web_search'];
  const [rule] = parseRules([text]);
  if (!rule || (rule.kind !== 'read' && rule.kind !== 'write')) return [text];
  const { pattern } = rule;
  const isNeededByCommands = BUILD_FILES.test(basename(pattern.replace(/(?:\/\*{0,2})+$/, '')));
  const kind = isNeededByCommands ? `tool-${rule.kind}` : rule.kind;
  const own = isNeededByCommands ? `${kind}(${pattern})` : text;
  const isFolderAtAnyDepth = /^(?!(?:~|\.\.?|\*\*)\/)[^/]+\/\*\*$/.test(pattern);
  if (isFolderAtAnyDepth) return [own, `${kind}(**/${pattern})`];
  const startsAtFile = scope === 'user' && /\(\/(?!\/)/.test(text);
  return startsAtFile ? [own, `${kind}(${join(base, pattern)})`] : [own];
}
