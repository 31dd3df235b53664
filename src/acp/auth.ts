// Authentication in ACP's terms: whether Longrein has a model and its key, and how an editor's user supplies them.

import type { AuthMethod, ClientCapabilities } from '@agentclientprotocol/sdk';
import { modelFromKeys } from '../models/endpoint.ts';
import { isLocalModel } from '../models/local/download.ts';
import type { AppContext, LaunchOptions } from '../runtime/contracts.ts';
import { loadAppSettings } from '../runtime/load-settings.ts';
import { endpointFromSettings } from '../runtime/models.ts';
import { messageOf } from '../util/errors.ts';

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
