// Locates the user's data directory and configuration directory.
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Env } from '../models/providers.ts';

/** The data directory, which holds runs, memory and what the user has decided about each project. */
export function dataDirectory(env: Env): string {
  return resolve(
    env.LONGREIN_HOME || join(env.XDG_DATA_HOME || join(env.HOME || homedir(), '.local/share'), 'longrein'),
  );
}

/** The configuration directory, which holds the user's longrein.yaml, MCP servers and plugins. */
export const configDirectory = (env: Env): string =>
  join(env.XDG_CONFIG_HOME || join(env.HOME || homedir(), '.config'), 'longrein');

/** Where Claude Code keeps the user's own instructions, settings and skills. */
export const claudeDirectory = (env: Env): string =>
  resolve(env.CLAUDE_CONFIG_DIR || join(env.HOME || homedir(), '.claude'));

/** Where an administrator puts Claude Code's instructions and settings for all users. */
export const MANAGED_CLAUDE_DIRECTORY =
  process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

/** Where Codex keeps the user's own instructions, settings and skills. */
export const codexDirectory = (env: Env): string => resolve(env.CODEX_HOME || join(env.HOME || homedir(), '.codex'));
