// Builds the context that every command and library call starts from.
import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { BUILTINS } from './builtins.ts';
import { createLocalJournal } from './journal/local-journal.ts';
import type { Env } from './models/providers.ts';
import type { AppContext } from './runtime/contracts.ts';
import { dataDirectory } from './settings/folders.ts';
import { createMasker } from './settings/secrets.ts';
import { withStoredKeys } from './settings/stored-keys.ts';
import { UsageError } from './util/errors.ts';
import { statOf } from './util/paths.ts';

interface AppOptions {
  /** The current folder by default. */
  folder?: string;
  /** By default the process's, with the keys that the user has stored. */
  env?: Env;
  /** The data folder, in place of LONGREIN_HOME. */
  home?: string;
}

export function createAppContext({
  folder = '.',
  env = withStoredKeys(process.env),
  home: givenHome,
}: AppOptions = {}): AppContext {
  if (!statOf(folder)?.isDirectory()) throw new UsageError(`${resolve(folder)} is not a folder.`);
  const home = givenHome ? resolve(givenHome) : dataDirectory(env);
  const masker = createMasker(env);
  const journal = createLocalJournal(home, masker.all);
  return { folder: realpathSync(folder), env, home, masker, journal, builtins: BUILTINS };
}
