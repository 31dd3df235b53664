// Reading skills and slash commands from their folders. A command is a skill of one file.
import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { fileIn, isThere, LARGEST, namesIn, readMarkdown } from '../../formats/user-files.ts';
import { messageOf, UsageError } from '../../util/errors.ts';
import { text, yesOrNo } from '../../util/fields.ts';
import { statOf } from '../../util/paths.ts';
import { grouped, oneLine, size } from '../../util/text.ts';

const DEEPEST = 4;
const MOST = { names: 10_000, bytes: 5e7 };
const LONGEST_DESCRIPTION = 1024;
/** Keys that would change how a skill runs. The rest only describe it. */
const UNSUPPORTED = ['allowed-tools', 'tools', 'model', 'effort', 'context', 'agent', 'hooks', 'paths'];

const FIELDS = {
  name: z.union([z.literal(''), text], 'expected text; put quotes around it'),
  when_to_use: z.unknown(),
  'disable-model-invocation': yesOrNo,
  'hide-from-slash-command-tool': yesOrNo,
};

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
export function markdownAt(top: string, warn: Source['warn'], marker?: string): string[] {
  const seen = new Set<string>();
  let left = MOST.names;
  function below(path: string, depth: number): string[] {
    const stats = statOf(path);
    if (!stats?.isDirectory()) {
      const isWanted = (!marker || path === top) && /\.md$/i.test(path) && !/^readme\./i.test(basename(path));
      if (isWanted) return [path];
      if (!stats && isThere(path)) warn(`${path} is a link that leads nowhere. Mend it, or delete it.`);
      return [];
    }
    const real = realpathSync(path);
    if (seen.has(real)) return [];
    seen.add(real);
    const marked = marker && fileIn(path, marker);
    if (marked) return [marked];
    const inside = depth ? namesIn(path).filter((name) => !/^(?:\.git|\.[_#].*|node_modules)$/.test(name)) : [];
    left -= inside.length;
    return inside.flatMap((name) => (left < 0 ? [] : below(join(path, name), depth - 1)));
  }
  const files = below(top, DEEPEST);
  // Many links can lead to one file. One that is too large by itself is never read.
  const sizes = files.map((file) => statOf(file)?.size ?? 0).filter((bytes) => bytes <= LARGEST);
  if (left >= 0 && sizes.reduce((sum, bytes) => sum + bytes, 0) <= MOST.bytes) return files;
  warn(
    `${top} is left out: it may hold up to ${grouped(MOST.names)} files and folders, and ${size(MOST.bytes)} of Markdown.`,
  );
  return [];
}

/** One that is broken gets a warning, and the others load. */
export async function skillsAt(path: string, kind: Skill['kind'], source: Source): Promise<Skill[]> {
  const skills: Skill[] = [];
  const names = new Set<string>();
  for (const file of markdownAt(path, source.warn, kind === 'skill' ? 'SKILL.md' : undefined)) {
    try {
      const skill = await skillIn(file, kind, source);
      // Commands in different folders may have one name.
      const isTaken = kind === 'command' && names.has(skill.name);
      names.add(skill.name);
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
  const real = statOf(file) ? realpathSync(file) : file;
  // Its first line may go into the prompt, and a repository can hold a link to a key.
  if (!/\.md$/i.test(real)) throw new UsageError(`${file}:1: it is a link to a file that is not Markdown.`);
  const { fields, known, body } = await readMarkdown(file, FIELDS);
  const own = kind === 'skill' ? known.name || basename(dirname(file)) : basename(file).replace(/\.md$/i, '');
  const stated = [fields.description, known.when_to_use]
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
    isForModel: !known['disable-model-invocation'] && !known['hide-from-slash-command-tool'],
    variables: { CLAUDE_SKILL_DIR: dirname(real), ...(plugin && { CLAUDE_PLUGIN_ROOT: plugin.root }) },
    unsupported: UNSUPPORTED.filter((key) => fields[key]),
  };
}
