// Loads the settings that are configured outside the command line: in the user's file, the project's file and the environment.
import type * as z from 'zod';
import type { Env } from '../models/providers.ts';
import { configDirectory } from './folders.ts';
import type { SettingValue } from './settings.ts';
import { readSettingsFile } from './settings-file.ts';

const variableOf = (name: string): string => `LONGREIN_${name.replace(/[A-Z]/g, '_$&').toUpperCase()}`;

export async function loadConfigLayers(
  schema: z.ZodObject,
  folder: string,
  env: Env,
): Promise<Record<'user' | 'project' | 'variables', SettingValue[]>> {
  const variables = Object.keys(schema.shape).flatMap((name) => {
    const source = variableOf(name);
    return env[source] ? [{ name, value: env[source], source }] : [];
  });
  return { user: await readSettingsFile(configDirectory(env)), project: await readSettingsFile(folder), variables };
}
