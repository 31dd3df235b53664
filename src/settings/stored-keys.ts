// The API keys that the user has chosen to keep. They are in the data directory, which the sandbox hides.

import { join } from 'node:path';
import { readText, writeFileAtomic } from '../formats/user-files.ts';
import type { Env } from '../models/providers.ts';
import { UsageError } from '../util/errors.ts';
import { isObject, parseJson } from '../util/json.ts';
import { statOf } from '../util/paths.ts';
import { dataDirectory } from './folders.ts';

const keysFile = (env: Env): string => join(dataDirectory(env), 'logins', 'editor-keys.json');

/** By the names of their variables. */
function readKeys(env: Env): Env {
  const file = keysFile(env);
  const stored = statOf(file) ? parseJson(readText(file)) : {};
  if (!isObject(stored))
    throw new UsageError(`The stored keys in ${file} are damaged. Delete it, and enter them again.`);
  return Object.fromEntries(Object.entries(stored).map(([name, value]) => [name, String(value)]));
}

/** Returns the path of the file, which only the user can read. */
export function storeKey(env: Env, variable: string, key: string): string {
  writeFileAtomic(keysFile(env), JSON.stringify({ ...readKeys(env), [variable]: key }));
  return keysFile(env);
}

/** A stored key stands in for a variable that is not set. */
export function withStoredKeys(env: Env): Env {
  const missing = Object.entries(readKeys(env)).filter(([name]) => !env[name]?.trim());
  return missing.length ? { ...env, ...Object.fromEntries(missing) } : env;
}
