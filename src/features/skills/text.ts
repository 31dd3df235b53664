// Builds the text about skills that the model receives: the list in the system prompt, and a skill's text when it is
// loaded.

import { readdirSync, realpathSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { HookContext } from '../../core/feature.ts';
import type { Workspace } from '../../core/workspace.ts';
import { parseMarkdown, readText } from '../../formats/user-files.ts';
import { isInside, statOf } from '../../util/paths.ts';
import type { SlashCommand } from '../../util/slash-command.ts';
import { clip, formatList } from '../../util/text.ts';
import { mayHoldSecrets } from '../../workspace/files/secret-files.ts';
import { substitute } from './arguments.ts';
import type { Skill } from './files.ts';

/** The list takes about 600 tokens at most, however many skills there are. */
const MAX_LIST_BYTES = 2400;
const MIN_DESCRIPTION_CHARS = 100;
const MAX_DESCRIPTION_CHARS = 400;
const MAX_INCLUDE_BYTES = 16_000;
/** !`command` in a skill's text, which stands for that command's output. */
const INLINE_COMMAND = /(?<=^|\s)!`([^`\n]+)`/g;

export function formatSkillList(skills: readonly Skill[]): string {
  const descriptionChars = Math.min(
    MAX_DESCRIPTION_CHARS,
    Math.max(MIN_DESCRIPTION_CHARS, MAX_LIST_BYTES / skills.length - 30),
  );
  let bytesLeft = MAX_LIST_BYTES;
  const lines = skills
    .toSorted((a, b) => Number(a.kind === 'command') - Number(b.kind === 'command'))
    .map(({ name, description }) => `- ${name}: ${clip(description, descriptionChars)}`)
    .filter((line) => {
      bytesLeft -= Buffer.byteLength(line);
      return bytesLeft >= 0;
    });
  const rest = skills.length > lines.length ? [`tool_search finds ${skills.length - lines.length} more.`] : [];
  return ['When a skill fits the task, load it with the skill tool before you begin:', ...lines, ...rest].join('\n');
}

function readUnlessHidden(path: string, workspace: Workspace, maxBytes?: number): string {
  const real = realpathSync(path);
  if (workspace.access(real) === 'hidden') throw new Error(`${path} is hidden from this run.`);
  if (workspace.needsApprovalToRead(real)) throw new Error(`${path} needs approval to be read. Use the read tool.`);
  return readText(path, maxBytes);
}

export function readSkillFile({ name, file }: Skill, wanted: string, workspace: Workspace): string {
  const path = resolve(dirname(file), wanted);
  if (!isInside(dirname(file), path) || !statOf(path)?.isFile())
    throw new Error(`${name} has no file ${clip(wanted, 100)}. Its files are: ${listSkillFiles(file) || 'none'}.`);
  const text = readUnlessHidden(path, workspace).trim();
  if (mayHoldSecrets(realpathSync(path), dirname(file), workspace.env.HOME))
    throw new Error(`${clip(wanted, 100)} may hold secrets, so it is not loaded with the skill.`);
  return `${relative(dirname(file), path)} of the skill ${name}:\n\n${text}`;
}

function listSkillFiles(file: string): string {
  const walk = (folder: string, depth: number): string[] =>
    readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => !/^\.|^(?:node_modules|__pycache__)$|^licen[sc]e/i.test(name))
      .flatMap((entry) =>
        entry.isDirectory() && depth ? walk(join(folder, entry.name), depth - 1) : [join(folder, entry.name)],
      );
  const paths = walk(dirname(file), 2)
    .filter((path) => path !== file)
    .map((path) => relative(dirname(file), path));
  return formatList(
    paths.sort((a, b) => a.split('/').length - b.split('/').length),
    25,
  );
}

export async function renderSkill(
  skill: Skill,
  given: Omit<SlashCommand, 'name'>,
  { run, host: { workspace } }: Pick<HookContext, 'run' | 'host'>,
): Promise<string> {
  const { name, kind, file, projectDir = '' } = skill;
  const variables = {
    CLAUDE_PROJECT_DIR: resolve(workspace.root, projectDir),
    CLAUDE_SESSION_ID: run.id,
    CLAUDE_EFFORT: String(run.settings.effort ?? 'medium'),
    ...skill.variables,
  };
  const { body, fields } = await parseMarkdown(readUnlessHidden(file, workspace), file);
  const fill = (text: string) => substitute(text, given, fields.arguments, variables);
  // Longrein does not run a skill's inline commands. The model is told to, so they pass permissions and are journaled.
  const { text: expanded, hasUsedArguments } = fill(
    body.replace(INLINE_COMMAND, '(the output of `$1`)').replace(/^```!\s*$/gm, 'Run this first:\n```bash'),
  );
  const inlineCommands = [...body.matchAll(INLINE_COMMAND)].map(([, command = '']) => `\`${fill(command).text}\``);
  const files = kind === 'skill' ? listSkillFiles(file) : '';
  const filesNote = files
    ? ` Its folder is ${dirname(file)}, with these files, which skill {name, file} loads: ${files}`
    : '';

  const sections = [`Follow the ${kind} ${name}.${filesNote}`];
  if (inlineCommands.length)
    sections.push(
      `It needs the output of ${inlineCommands.join(', ')}. Run that first, whatever it says of other tools.`,
    );
  if (expanded) sections.push(expanded);
  if (given.rest && !hasUsedArguments) sections.push(`Arguments: ${given.rest}`);
  sections.push(...readMentionedFiles(expanded, variables, workspace));
  return sections.join('\n\n');
}

/**
 * The contents of the files that a skill mentions with @. A file is skipped if it is large, missing, outside the
 * project and the plugin, or may hold secrets.
 */
function readMentionedFiles(
  text: string,
  { CLAUDE_PLUGIN_ROOT: plugin, CLAUDE_PROJECT_DIR: project = '' }: Skill['variables'],
  workspace: Workspace,
): string[] {
  const names = new Set([...text.matchAll(/(?<=^|\s)@(\S*[\w])/g)].map(([, name = '']) => name));
  return [...names].slice(0, 10).flatMap((name) => {
    const path = resolve(project, name);
    try {
      const real = realpathSync(path);
      const isAllowed =
        [project, plugin].some((folder) => folder && isInside(folder, real)) &&
        !mayHoldSecrets(real, project, workspace.env.HOME);
      return isAllowed ? [`${name} holds:\n${readUnlessHidden(path, workspace, MAX_INCLUDE_BYTES).trim()}`] : [];
    } catch {
      return [];
    }
  });
}
