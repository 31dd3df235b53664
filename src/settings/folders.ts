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
