// What the answer "always" stores for the project, and how it is described to the user beforehand.

import { isAbsolute, join } from 'node:path';
import * as z from 'zod';
import type { Workspace } from '../../core/workspace.ts';
import { parseJson } from '../../util/json.ts';
import { statOf } from '../../util/paths.ts';
import { formatList, oneLine } from '../../util/text.ts';
import { resolveHostPath, toDisplayPath } from '../../workspace/files/workspace-paths.ts';
import type { CommandLine } from '../../workspace/syntax/command-line.ts';
import { classifyReading } from './reading-programs.ts';

export interface PermissionGrant {
  /** What is stored. Stored keys never change their meaning: `bash [WORDS]` is that very command, and no longer one. */
  key: string;
  /** Completes "always allow …". */
  covers: string;
}

/**
 * The beginnings of commands that build, test or record the project's work, whose further arguments choose what to work
 * on. Any other command is remembered word for word, since its arguments decide what it destroys, sends or runs.
 */
const PREFIXES = [
  /^(?:npm|pnpm|yarn|bun) (?:run \w[\w:.-]*|test)/,
  /^(?:pnpm|yarn) (?:build|lint|typecheck)/,
  /^(?:npx |pnpm (?:exec )?|yarn |bunx )?(?:vitest|jest|mocha|tsc|eslint|prettier|biome|playwright test)/,
  /^(?:(?:uv|poetry|pdm) run )?(?:python[\d.]* -m )?(?:pytest|unittest|mypy|pyright|ruff|black|flake8)/,
  /^git (?:add|commit)/,
  /^cargo (?:build|check|test|clippy|fmt|doc)/,
  /^go (?:build|test|vet|fmt)/,
  /^(?:dotnet|swift) (?:build|test)/,
  /^(?:node --test|deno (?:test|check|lint|fmt)|mix (?:test|compile|format)|(?:bundle exec )?(?:rspec|rubocop))/,
];

const showCommand = (words: string[]): string =>
  `\`${words.map((word) => (/^[^\s'"]+$/.test(word) ? word : JSON.stringify(word))).join(' ')}\``;

export const exactGrant = (command: string[]): PermissionGrant => ({
  key: `bash ${JSON.stringify(command)}`,
  covers: `exactly ${showCommand(command)}`,
});

/** Narrows a grant to a working directory, since `rm -rf *` is another act in each. The workspace's root goes unsaid. */
export function grantIn(folder: string, grant: PermissionGrant, workspace: Workspace): PermissionGrant {
  if (folder === workspace.root) return grant;
  const name = toDisplayPath(workspace, folder);
  return { key: `in ${JSON.stringify(name)} ${grant.key}`, covers: `${grant.covers} in ${name}` };
}

/** Whether a command's words say what it does. Those of `rm "$f"` do not, nor those of `python3` with a script as its input. */
export function isToldByWords(command: string[], { isPlain, withInput, reads }: CommandLine): boolean {
  if (!isPlain && command.some((word) => /[$`]/.test(word))) return false;
  return !withInput.includes(command) || (!reads.length && classifyReading(command) !== undefined);
}

/**
 * The directory in which a line does its work: where the shell is, or where a `cd` at the line's start leads. Undefined if
 * the line changes directory in any other way.
 */
export function findLineDir(text: string, line: CommandLine, start: string, workspace: Workspace): string | undefined {
  const moves = line.commands.filter(([name = '']) => /^(?:cd|pushd|popd)$/.test(name));
  if (!moves.length) return start;
  // A `cd` before a pipe, or in a list that goes to the background, runs in a subshell.
  const startsWithCd = /^\s*cd [^|&;\n$`*?]+(?:&&|;|\n)/.test(text) && !/(?<![&>])&(?![&>])/.test(text);
  const [, target = '-', ...more] = moves[0] ?? [];
  if (!startsWithCd || moves.length > 1 || more.length || target.startsWith('-')) return undefined;
  const folder = resolveFrom(start, target, workspace);
  return statOf(folder)?.isDirectory() ? folder : undefined;
}

/** The host's path for a name that a command uses in `folder`. */
export const resolveFrom = (folder: string, name: string, workspace: Workspace): string =>
  resolveHostPath(workspace, isAbsolute(name) || name.startsWith('~') ? name : join(folder, name));

/** Undefined if the command has no beginning that is safe to remember. */
export function prefixGrant(command: string[]): PermissionGrant | undefined {
  const text = command.join(' ');
  const prefix = PREFIXES.flatMap((pattern) => pattern.exec(text)?.[0].split(' ') ?? []);
  if (!prefix.length || prefix.some((word, index) => word !== command[index])) return undefined;
  return { key: `bash-prefix ${JSON.stringify(prefix)}`, covers: `commands that start with ${showCommand(prefix)}` };
}

/** Undefined if "always" would store nothing. */
export function describeGrants(grants: PermissionGrant[]): string | undefined {
  const all = [...new Set(grants.map(({ covers }) => oneLine(covers, 200)))];
  return all.length ? formatList(all, 10) : undefined;
}

/** A stored key, for a list that the user reads. */
export function formatGrant(key: string): string {
  const [, folder, inner] = /^in ("(?:\\.|[^"\\])*") (.*)$/s.exec(key) ?? [];
  if (folder && inner) return `${formatGrant(inner)} in ${parseJson(folder)}`;
  const [, kind, words] = /^(bash|bash-prefix) (\[.*\])$/s.exec(key) ?? [];
  const command = z.array(z.string()).safeParse(parseJson(words ?? '')).data;
  return command ? `${showCommand(command)}${kind === 'bash' ? '' : ' with any arguments'}` : key;
}
