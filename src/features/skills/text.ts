// What the model is given of skills: a catalogue at the start, and a skill's text when it is used.
import { readdirSync, realpathSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { Workspace } from '../../core/workspace.ts';
import { parseMarkdown, readText } from '../../formats/user-files.ts';
import { isInside, statOf } from '../../util/paths.ts';
import type { SlashCommand } from '../../util/slash.ts';
import { clip, listed } from '../../util/text.ts';
import type { Skill } from './files.ts';

/** In characters: about 600 tokens, however many skills there are. */
const CATALOGUE = 2400;
const DESCRIPTION = { least: 100, most: 400 };
const LARGEST_INCLUDE = 16_000;
const LOOK = /(?<=^|\s)!`([^`\n]+)`/g;

export function catalogueOf(skills: readonly Skill[]): string {
  const each = Math.min(DESCRIPTION.most, Math.max(DESCRIPTION.least, CATALOGUE / skills.length - 30));
  let room = CATALOGUE;
  const lines = skills
    .toSorted((a, b) => Number(a.kind === 'command') - Number(b.kind === 'command'))
    .map(({ name, description }) => `- ${name}: ${clip(description, each)}`)
    .filter((line) => {
      room -= Buffer.byteLength(line);
      return room >= 0;
    });
  const rest = skills.length > lines.length ? [`tool_search finds ${skills.length - lines.length} more.`] : [];
  return ['When a skill fits the task, load it with the skill tool before you begin:', ...lines, ...rest].join('\n');
}

function readable(path: string, workspace: Workspace, largest?: number): string {
  if (workspace.access(realpathSync(path)) === 'hidden') throw new Error(`${path} is hidden from this run.`);
  return readText(path, largest);
}

export function fileOf({ name, file }: Skill, wanted: string, workspace: Workspace): string {
  const path = resolve(dirname(file), wanted);
  if (!isInside(dirname(file), path) || !statOf(path)?.isFile())
    throw new Error(`${name} has no file ${clip(wanted, 100)}. Its files are: ${filesOf(file) || 'none'}.`);
  return `${relative(dirname(file), path)} of the skill ${name}:\n\n${readable(path, workspace).trim()}`;
}

function filesOf(file: string): string {
  const below = (folder: string, depth: number): string[] =>
    readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => !/^\.|^(?:node_modules|__pycache__)$|^licen[sc]e/i.test(name))
      .flatMap((entry) =>
        entry.isDirectory() && depth ? below(join(folder, entry.name), depth - 1) : [join(folder, entry.name)],
      );
  const paths = below(dirname(file), 2)
    .filter((path) => path !== file)
    .map((path) => relative(dirname(file), path));
  return listed(
    paths.sort((a, b) => a.split('/').length - b.split('/').length),
    25,
  );
}

export async function textOf(
  skill: Skill,
  { rest, words }: Omit<SlashCommand, 'name'>,
  workspace: Workspace,
): Promise<string> {
  const { name, kind, file, variables } = skill;
  const { body, fields } = await parseMarkdown(readable(file, workspace), file);
  let hasUsedArguments = false;
  const filled = body
    // The harness runs nothing for a text. The model does, so permissions and the journal see it.
    .replace(LOOK, '(the output of `$1`)')
    .replace(/^```!\s*$/gm, 'Run this first:\n```bash')
    .replace(/\$\{(\w+)\}|\$ARGUMENTS(?:\[(\d+)\])?|\$(\d)(?![\d.,]?\d)/g, (all, variable, index, digit) => {
      if (variable) return Object.hasOwn(variables, variable) ? (variables[variable] ?? all) : all;
      // In a skill that takes no arguments, $1 is a price or part of a script.
      if (digit && (words[digit] === undefined || !(kind === 'command' || fields['argument-hint']))) return all;
      hasUsedArguments = true;
      return (index ?? digit) === undefined ? rest : (words[index ?? digit] ?? '');
    });
  const looks = [...body.matchAll(LOOK)].map(([, command]) => `\`${command}\``);
  const files = kind === 'skill' ? filesOf(file) : '';
  return [
    `Follow the ${kind} ${name}.${files && ` Its folder is ${dirname(file)}, with these files, which skill {name, file} loads: ${files}`}`,
    looks.length > 0 && `It needs the output of ${looks.join(', ')}. Run that first, whatever it says of other tools.`,
    filled,
    rest && !hasUsedArguments && `Arguments: ${rest}`,
    ...(kind === 'command' ? included(filled, variables, workspace) : []),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** The files that a command names with @. One that is large, or not there, stays a mere name. */
function included(text: string, { CLAUDE_PLUGIN_ROOT: plugin }: Skill['variables'], workspace: Workspace): string[] {
  const names = new Set([...text.matchAll(/(?<=^|\s)@(\S*[\w])/g)].map(([, name = '']) => name));
  return [...names].slice(0, 10).flatMap((name) => {
    const path = resolve(workspace.root, name);
    try {
      const isOurs = [workspace.root, plugin].some((folder) => folder && isInside(folder, realpathSync(path)));
      return isOurs ? [`${name} holds:\n${readable(path, workspace, LARGEST_INCLUDE).trim()}`] : [];
    } catch {
      return [];
    }
  });
}
