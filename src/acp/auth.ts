// Authentication in ACP's terms: whether Longrein has a model and its key, and how an editor's user supplies them.

import { join } from 'node:path';
import type { AuthMethod, ClientCapabilities } from '@agentclientprotocol/sdk';
import { createAppContext } from '../app.ts';
import { readJsonObject, writeFileAtomic } from '../formats/user-files.ts';
import { modelFromKeys } from '../models/endpoint.ts';
import { isLocalModel } from '../models/local/download.ts';
import type { Env } from '../models/providers.ts';
import type { AppContext, LaunchOptions } from '../runtime/contracts.ts';
import { loadAppSettings } from '../runtime/load-settings.ts';
import { endpointFromSettings } from '../runtime/models.ts';
import { dataDirectory } from '../settings/folders.ts';
import { messageOf } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';

export type AcpSettings = Pick<LaunchOptions, 'settings' | 'trust'>;

export const AUTH_METHOD_ID = 'login';
export const LOGIN_ADVICE =
  'To choose a model and store its key for editors, run "longrein acp --login" in a terminal.';

/** The protocol allows a method of the type `terminal` only for a client that says that it can run one. */
export function authMethodsFor({ auth, _meta }: ClientCapabilities = {}): AuthMethod[] {
  const method = { id: AUTH_METHOD_ID, name: 'Choose a model and enter its key' };
  if (auth?.terminal) return [{ ...method, type: 'terminal', args: ['--login'] }];
  // Some editors ask for the same through this extension, which is older than the capability.
  const terminal = { command: process.execPath, args: [...process.argv.slice(1), '--login'], label: 'Longrein' };
  return [
    {
      ...method,
      description: LOGIN_ADVICE,
      ...(_meta?.['terminal-auth'] ? { _meta: { 'terminal-auth': terminal } } : {}),
    },
  ];
}

/** An editor is seldom started from a shell, and so lacks its variables. The sandbox hides the data directory. */
const keysFile = (): string => join(dataDirectory(process.env), 'logins', 'editor-keys.json');

/** The stored keys, by the names of their variables. */
async function readKeys(): Promise<Env> {
  const stored = statOf(keysFile()) ? await readJsonObject(keysFile()) : {};
  return Object.fromEntries(Object.entries(stored).map(([name, value]) => [name, String(value)]));
}

/** Returns the path of the file. */
export async function storeKey(variable: string, key: string): Promise<string> {
  writeFileAtomic(keysFile(), JSON.stringify({ ...(await readKeys()), [variable]: key }));
  return keysFile();
}

/** The context for a session. A stored key stands in for a variable that is not set. */
export async function openEditorApp(folder: string): Promise<AppContext> {
  const missing = Object.entries(await readKeys()).filter(([name]) => !process.env[name]?.trim());
  return createAppContext({ folder, env: { ...process.env, ...Object.fromEntries(missing) } });
}

/** Why a new run would have no model to ask. Undefined if it would have one. */
export async function findModelProblem(app: AppContext, given: AcpSettings): Promise<string | undefined> {
  const { settings } = await loadAppSettings(app, given);
  try {
    const model = settings.model ?? modelFromKeys(app.env).id;
    if (!isLocalModel(model)) endpointFromSettings(model, { ...settings, model }, app.env);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
