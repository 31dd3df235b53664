// Loads the settings that are configured outside the command line: in the user's file, the project's files and the environment.
import type * as z from 'zod';
import type { Env } from '../models/providers.ts';
import { foldersFromRepositoryRoot } from '../util/paths.ts';
import { configDirectory } from './folders.ts';
import type { SettingValue } from './settings.ts';
import { findSettingsFile, readSettingsFile } from './settings-file.ts';

const variableOf = (name: string): string => `LONGREIN_${name.replace(/[A-Z]/g, '_$&').toUpperCase()}`;

export interface SettingsFile {
  path: string;
  folder: string;
  values: SettingValue[];
}

/** `project` has the files from the repository's root down to `folder`. */
export async function loadConfigLayers(
  schema: z.ZodObject,
  folder: string,
  env: Env,
): Promise<{ user: SettingsFile[]; project: SettingsFile[]; variables: SettingValue[] }> {
  const variables = Object.keys(schema.shape).flatMap((name) => {
    const source = variableOf(name);
    return env[source] ? [{ name, value: env[source], source }] : [];
  });
  const user = await readFilesIn([configDirectory(env)]);
  return { user, project: await readFilesIn(foldersFromRepositoryRoot(folder)), variables };
}

async function readFilesIn(folders: string[]): Promise<SettingsFile[]> {
  const files: SettingsFile[] = [];
  for (const folder of folders) {
    const path = findSettingsFile(folder);
    if (path) files.push({ path, folder, values: await readSettingsFile(path) });
  }
  return files;
}
