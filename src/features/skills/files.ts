// Loads skills and slash commands from their directories. A command is a skill that consists of one file.
import { realpathSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import * as z from 'zod';
import { findMarkdownFiles } from '../../formats/markdown-files.ts';
import { readMarkdown } from '../../formats/user-files.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { booleanSchema, textSchema } from '../../util/fields.ts';
import { statOf } from '../../util/paths.ts';
import { oneLine } from '../../util/text.ts';

const MAX_DESCRIPTION_CHARS = 1024;
/**
 * Front matter keys that would change how a skill runs, and are not supported. Other unknown keys only describe a
 * skill.
 */
const UNSUPPORTED_KEYS = [
  'allowed-tools',
  'disallowed-tools',
  'tools',
  'model',
  'effort',
  'context',
  'agent',
  'hooks',
  'paths',
];

const FIELDS = {
  name: z.union([z.literal(''), textSchema], 'expected text; put quotes around it'),
  when_to_use: z.unknown(),
  'disable-model-invocation': booleanSchema,
  'hide-from-slash-command-tool': booleanSchema,
};

export interface Skill {
  /** A plugin's skill is called PLUGIN:NAME. */
  name: string;
  /** The name of a skill's directory, by which Claude Code calls it. */
  alias?: string;
  kind: 'skill' | 'command';
  /** The project folder that the skill belongs to, as a path from the workspace. */
  projectDir?: string;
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
  projectDir?: string;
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

async function loadSkill(file: string, kind: Skill['kind'], { plugin, projectDir }: SkillSource): Promise<Skill> {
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
    alias: kind === 'skill' ? basename(dirname(file)) : undefined,
    kind,
    projectDir,
    description,
    file: real,
    isForModel: !known['disable-model-invocation'] && !known['hide-from-slash-command-tool'],
    variables: { CLAUDE_SKILL_DIR: dirname(real), ...(plugin && { CLAUDE_PLUGIN_ROOT: plugin.root }) },
    unsupported: UNSUPPORTED_KEYS.filter((key) => fields[key]),
  };
}
