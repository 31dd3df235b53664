// Lets the hooks in Claude Code's settings reach their scripts from the sandbox, which hides the user's `.claude` folder
// for the login in it, and has its own /tmp.

import { join, relative, resolve } from 'node:path';
import type { UserContext } from '../core/user-context.ts';
import type { CommandHook } from '../features/hooks/config.ts';
import { COMMAND_WORD } from '../features/hooks/config.ts';
import type { ClaudeSettingsFile } from '../settings/claude-settings.ts';
import { isInside, realPathOf, statOf } from '../util/paths.ts';

const SCRIPT_EXTENSION = /\.(?:[cm]?[jt]s|py|sh|bash|rb)$/;

/** The existing path in the settings file's folder that a word of a command names, if it is a hook's script. */
function scriptNamedBy(word: string, { base }: ClaudeSettingsFile, { env }: UserContext): string | undefined {
  const expanded = word
    .replace(/["']/g, '')
    .replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/)/, () => env.HOME ?? '~')
    .replace(/^\$\{?CLAUDE_PROJECT_DIR\}?(?=\/)/, '.');
  const path = resolve(base, expanded);
  const isScript = SCRIPT_EXTENSION.test(path) || path.includes('/hooks/');
  return isScript && isInside(base, path) && statOf(path)?.isFile() ? path : undefined;
}

/** The real paths to show in the sandbox, read-only. */
export function findScriptPaths(file: ClaudeSettingsFile, hooks: CommandHook[], app: UserContext): string[] {
  const { scope, base } = file;
  if (scope === 'managed' || !hooks.length) return [];
  const named = hooks
    .flatMap(({ command }) => command.match(COMMAND_WORD) ?? [])
    .flatMap((word) => scriptNamedBy(word, file, app) ?? []);
  const paths = [join(base, scope === 'user' ? 'hooks' : '.claude/hooks'), ...named].filter(statOf);
  if (scope === 'user') return paths.map(realPathOf);
  // A project's link must not reveal what the sandbox hides.
  return paths.filter((path) => realPathOf(path) === path && !isInside(app.folder, path));
}

/** A link in the hidden folder, as a manager of dotfiles makes it, cannot be followed in the sandbox. */
export function resolveScriptLinks(hook: CommandHook, file: ClaudeSettingsFile, app: UserContext): CommandHook {
  const command = hook.command.replace(COMMAND_WORD, (word) => {
    const isFromHome = /^(["']?)(?:~|\$HOME|\$\{HOME\})?\/[^"']+\1$/.test(word);
    const path = isFromHome ? scriptNamedBy(word, file, app) : undefined;
    const real = path && realPathOf(path);
    return real && real !== path && /^[\w./-]+$/.test(real) ? real : word;
  });
  return { ...hook, command };
}

/** Notes where a project's scripts are, since a worktree lacks those that are not committed. */
export function noteProjectScripts(hook: CommandHook, file: ClaudeSettingsFile, app: UserContext): CommandHook {
  const scripts = [...new Set(hook.command.match(COMMAND_WORD))].flatMap((word) => {
    const hasBalancedQuotes = /^(?:"[^"]*"|'[^']*'|[^"'])+$/.test(word);
    const original = hasBalancedQuotes ? scriptNamedBy(word, file, app) : undefined;
    return original ? { word, inProject: relative(file.base, original), original } : [];
  });
  return { ...hook, scripts };
}
