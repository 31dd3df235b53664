// Where the user's data and settings are.
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Env } from '../models/providers.ts';

export function homeOf(env: Env): string {
  return resolve(
    env.LONGREIN_HOME || join(env.XDG_DATA_HOME || join(env.HOME || homedir(), '.local/share'), 'longrein'),
  );
}

export const configOf = (env: Env): string =>
  join(env.XDG_CONFIG_HOME || join(env.HOME || homedir(), '.config'), 'longrein');
