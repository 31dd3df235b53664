// Reading skills and slash commands from their folders. A command is a skill of one file.
import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { messageOf, UsageError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import { statOf } from '../../workspace/paths.ts';
import { fileIn, namesIn, parseMarkdown, readText } from '../../workspace/user-files.ts';

const DEEPEST = 4;
const LONGEST_DESCRIPTION = 1024;
/** Keys that would change how a skill runs. The rest only describe it. */
const UNSUPPORTED = ['allowed-tools', 'tools', 'model', 'effort', 'context', 'agent', 'hooks', 'paths'];

export interface Skill {
  /** A plugin's are PLUGIN:NAME. */
  name: string;
  kind: 'skill' | 'command';
  description: string;
  file: string;
  /** Otherwise only the user may start it. */
  isForModel: boolean;
  /** What `${NAME}` stands for in its text. */
  variables: Record<string, string>;
  unsupported: string[];
}

export interface Source {
  warn(text: string): void;
  plugin?: { name: string; root: string };
}

/** The Markdown files at `path` or below it. With `marker`, only those of that name, and nothing further below one. */
export function markdownAt(path: string, marker?: string, depth = DEEPEST): string[] {
  if (statOf(path)?.isFile()) return /\.md$/i.test(path) && !/^readme\./i.test(basename(path)) ? [path] : [];
  const marked = marker && fileIn(path, marker);
  if (marked) return [marked];
  const inside = depth ? namesIn(path).filter((name) => !/^(?:\.git|\._.*|node_modules)$/.test(name)) : [];
  return inside
    .map((name) => join(path, name))
    .flatMap((each) => (marker && !statOf(each)?.isDirectory() ? [] : markdownAt(each, marker, depth - 1)));
}

/** One that is broken gets a warning, and the others load. */
export async function skillsAt(path: string, kind: Skill['kind'], source: Source): Promise<Skill[]> {
  const skills: Skill[] = [];
  for (const file of markdownAt(path, kind === 'skill' ? 'SKILL.md' : undefined)) {
    try {
      const skill = await skillIn(file, kind, source);
      // Commands in different folders may have one name.
      const isTaken = kind === 'command' && skills.some(({ name }) => name === skill.name);
      skills.push(
        isTaken
          ? { ...skill, name: skill.name.replace(/[^:]*$/, (own) => `${basename(dirname(file))}:${own}`) }
          : skill,
      );
    } catch (error) {
      source.warn(`A ${kind} is left out. ${messageOf(error)}`);
    }
  }
  return skills;
}

async function skillIn(file: string, kind: Skill['kind'], { plugin }: Source): Promise<Skill> {
  const real = realpathSync(file);
  // Its first line may go into the prompt, and a repository can hold a link to a key.
  if (!/\.md$/i.test(real)) throw new UsageError(`${file}:1: it is a link to a file that is not Markdown.`);
  const { fields, body } = await parseMarkdown(readText(file), file);
  const own =
    kind === 'skill'
      ? String(fields.name ?? '').trim() || basename(dirname(file))
      : basename(file).replace(/\.md$/i, '');
  const stated = [fields.description, fields.when_to_use]
    .flat()
    .filter(Boolean)
    .map((each) => (typeof each === 'object' ? JSON.stringify(each) : each));
  const description = oneLine(stated.join(' ') || (body.split('\n')[0] ?? '').replace(/^#+/, ''), LONGEST_DESCRIPTION);
  if (!description) throw new UsageError(`${file}:1: it has neither a description nor any text.`);
  return {
    name: (plugin ? `${plugin.name}:` : '') + oneLine(own, 64).replace(/[\s/]+/g, '-'),
    kind,
    description,
    file: real,
    isForModel: ![fields['disable-model-invocation'], fields['hide-from-slash-command-tool']].some((value) =>
      /^(?:true|yes)$/i.test(String(value)),
    ),
    variables: { CLAUDE_SKILL_DIR: dirname(real), ...(plugin && { CLAUDE_PLUGIN_ROOT: plugin.root }) },
    unsupported: UNSUPPORTED.filter((key) => fields[key]),
  };
}
