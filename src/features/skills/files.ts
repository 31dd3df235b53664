// Loads skills and slash commands from their directories. A command is a skill that consists of one file.
import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import {
  existsOrIsLink,
  findFileIgnoringCase,
  listNames,
  MAX_USER_FILE_BYTES,
  readMarkdown,
} from '../../formats/user-files.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { booleanSchema, textSchema } from '../../util/fields.ts';
import { statOf } from '../../util/paths.ts';
import { formatBytes, formatNumber, oneLine } from '../../util/text.ts';

const MAX_DEPTH = 4;
const MAX_ENTRIES = 10_000;
const MAX_TOTAL_BYTES = 50_000_000;
const MAX_DESCRIPTION_CHARS = 1024;
/**
 * Front matter keys that would change how a skill runs, and are not supported. Other unknown keys only describe a
 * skill.
 */
const UNSUPPORTED_KEYS = ['allowed-tools', 'tools', 'model', 'effort', 'context', 'agent', 'hooks', 'paths'];

const FIELDS = {
  name: z.union([z.literal(''), textSchema], 'expected text; put quotes around it'),
  when_to_use: z.unknown(),
  'disable-model-invocation': booleanSchema,
  'hide-from-slash-command-tool': booleanSchema,
};

export interface Skill {
  /** A plugin's skill is called PLUGIN:NAME. */
  name: string;
  kind: 'skill' | 'command';
  description: string;
  file: string;
  /** Whether the model may load the skill. If not, only the user can, with a slash command. */
  isForModel: boolean;
  /** The values of the `${NAME}` variables in the skill's text. */
  variables: Record<string, string>;
  unsupported: string[];
}

export interface SkillSource {
  warn(text: string): void;
  plugin?: { name: string; root: string };
}

/**
 * Find the Markdown files at or below `root`. With `marker`, find only files of that name, and do not search the
 * subdirectories of a directory that has one.
 */
export function findMarkdownFiles(root: string, warn: SkillSource['warn'], marker?: string): string[] {
  const seen = new Set<string>();
  let entriesLeft = MAX_ENTRIES;
  function walk(path: string, depth: number): string[] {
    const stats = statOf(path);
    if (!stats?.isDirectory()) {
      const isWanted = (!marker || path === root) && /\.md$/i.test(path) && !/^readme\./i.test(basename(path));
      if (isWanted) return [path];
      if (!stats && existsOrIsLink(path)) warn(`${path} is a link that leads nowhere. Fix it, or delete it.`);
      return [];
    }
    const real = realpathSync(path);
    if (seen.has(real)) return [];
    seen.add(real);
    const markerFile = marker ? findFileIgnoringCase(path, marker) : undefined;
    if (markerFile) return [markerFile];
    const entries = depth ? listNames(path).filter((name) => !/^(?:\.git|\.[_#].*|node_modules)$/.test(name)) : [];
    entriesLeft -= entries.length;
    return entries.flatMap((name) => (entriesLeft < 0 ? [] : walk(join(path, name), depth - 1)));
  }
  const files = walk(root, MAX_DEPTH);
  // Many links can lead to one file, so the total size is limited too. A file that is too large by itself is never
  // read.
  const sizes = files.map((file) => statOf(file)?.size ?? 0).filter((bytes) => bytes <= MAX_USER_FILE_BYTES);
  if (entriesLeft >= 0 && sizes.reduce((sum, bytes) => sum + bytes, 0) <= MAX_TOTAL_BYTES) return files;
  warn(
    `${root} is left out: it may hold up to ${formatNumber(MAX_ENTRIES)} files and folders, and ${formatBytes(MAX_TOTAL_BYTES)} of Markdown.`,
  );
  return [];
}

/** An invalid skill is left out with a warning, and the others still load. */
export async function loadSkills(path: string, kind: Skill['kind'], source: SkillSource): Promise<Skill[]> {
  const skills: Skill[] = [];
  const names = new Set<string>();
  for (const file of findMarkdownFiles(path, source.warn, kind === 'skill' ? 'SKILL.md' : undefined)) {
    try {
      const skill = await loadSkill(file, kind, source);
      // Commands in different directories may have the same name. A later one gets its directory's name as a prefix.
      const isTaken = kind === 'command' && names.has(skill.name);
      names.add(skill.name);
      if (isTaken) skill.name = skill.name.replace(/[^:]*$/, (shortName) => `${basename(dirname(file))}:${shortName}`);
      skills.push(skill);
    } catch (error) {
      source.warn(`A ${kind} is left out. ${messageOf(error)}`);
    }
  }
  return skills;
}

async function loadSkill(file: string, kind: Skill['kind'], { plugin }: SkillSource): Promise<Skill> {
  const real = statOf(file) ? realpathSync(file) : file;
  // The file's first line may go into the prompt, so a repository must not be able to link it to a secret such as a
  // key.
  if (!/\.md$/i.test(real)) throw new UsageError(`${file}:1: it is a link to a file that is not Markdown.`);
  const { fields, known, body } = await readMarkdown(file, FIELDS);
  const shortName = kind === 'skill' ? known.name || basename(dirname(file)) : basename(file).replace(/\.md$/i, '');
  const descriptionParts = [fields.description, known.when_to_use]
    .flat()
    .filter(Boolean)
    .map((each) => (typeof each === 'object' ? JSON.stringify(each) : each));
  const description = oneLine(
    descriptionParts.join(' ') || (body.split('\n')[0] ?? '').replace(/^#+/, ''),
    MAX_DESCRIPTION_CHARS,
  );
  if (!description) throw new UsageError(`${file}:1: it has neither a description nor any text.`);
  return {
    name: (plugin ? `${plugin.name}:` : '') + oneLine(shortName, 64).replace(/[\s/]+/g, '-'),
    kind,
    description,
    file: real,
    isForModel: !known['disable-model-invocation'] && !known['hide-from-slash-command-tool'],
    variables: { CLAUDE_SKILL_DIR: dirname(real), ...(plugin && { CLAUDE_PLUGIN_ROOT: plugin.root }) },
    unsupported: UNSUPPORTED_KEYS.filter((key) => fields[key]),
  };
}
