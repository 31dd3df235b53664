// Loads the settings for a command that needs them before, or without, a run.
import { loadExtensions } from '../extensions/installed.ts';
import { type LoadedSettings, loadSettings } from '../settings/trust.ts';
import type { AppContext, LaunchOptions } from './contracts.ts';
import { settingsSchema } from './features.ts';

/** The settings of the installed extensions' features count too. */
export async function loadAppSettings(
  app: AppContext,
  { settings, trust }: Pick<LaunchOptions, 'settings' | 'trust'>,
): Promise<LoadedSettings> {
  const schema = settingsSchema(app.builtins, await loadExtensions(app, { trust }));
  return loadSettings(app, schema, settings, trust);
}
