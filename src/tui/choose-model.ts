// The prompts for choosing a model. An API key that is entered here lasts until the user quits, unless it is kept.

import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import YAML from 'yaml';
import { findFileIgnoringCase, readText, writeFileAtomic } from '../formats/user-files.ts';
import { findKeyVariable, needsKey } from '../models/endpoint.ts';
import { describeMissingDownloads, downloadLocalModel } from '../models/local/download.ts';
import { type Env, PROVIDERS, type Provider } from '../models/providers.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { openModelFromSettings } from '../runtime/models.ts';
import { configDirectory } from '../settings/folders.ts';
import type { RunSettings } from '../settings/settings.ts';
import { storeKey } from '../settings/stored-keys.ts';
import { messageOf } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { textBlock } from './blocks.ts';
import type { Screen } from './screen.ts';
import { red } from './style.ts';

export interface ModelChoice {
  model: string;
  baseUrl?: string;
  env: Env;
}

const LOCAL_ITEM = {
  value: 'local',
  label: 'local',
  description: 'a small model on this machine; no key, slow, for easy jobs',
};

function describeProvider(provider: Provider, env: Env): string {
  if (provider.selfHosted) return provider.baseUrl ?? 'any server that speaks Chat Completions';
  if (findKeyVariable(provider, env)) return 'its key is set';
  return provider.cloud ? "uses the cloud's usual credentials" : `needs ${provider.keyVariables[0]}`;
}

/** Returns undefined if the user cancels. With `keepsKey`, a key is stored without asking. */
export async function chooseModel(
  screen: Screen,
  settings: RunSettings,
  app: AppContext,
  { keepsKey = false } = {},
): Promise<ModelChoice | undefined> {
  const { env: given, home } = app;
  const items = Object.entries(PROVIDERS).map(([name, provider]) => ({
    value: name,
    label: name,
    description: describeProvider(provider, given),
  }));
  function saveIfUnset(choice: ModelChoice): ModelChoice {
    if (!settings.model) screen.show(textBlock(saveModelChoice(choice)));
    return choice;
  }
  for (;;) {
    const name = await screen.choose('Where does your model run?', [LOCAL_ITEM, ...items]);
    if (name === LOCAL_ITEM.value) {
      if (await ensureLocalModel(screen, app, name)) return saveIfUnset({ model: name, env: given });
      continue;
    }
    const provider = PROVIDERS[name ?? ''];
    if (!provider) return undefined;
    const { keyVariables, defaultModel } = provider;
    const [variable = ''] = keyVariables;
    // A key that is not in this process's own environment was typed in, now or earlier, and can be replaced.
    const asksForKey = needsKey(provider) && !findKeyVariable(provider, process.env);
    const keyQuestion = `Paste your ${variable}${findKeyVariable(provider, given) ? ', or Enter for the one you gave before' : ''}.${keepsKey ? ' It is stored in a file that only you can read.' : ''}`;
    const key = asksForKey ? await screen.askText(keyQuestion, { isSecret: true }) : '';
    if (key === undefined) continue;
    const lacksAddress = !provider.baseUrl && !provider.cloud;
    const baseUrl = lacksAddress ? await screen.askText('Its address, such as http://localhost:8080/v1') : undefined;
    if (lacksAddress && !URL.canParse(baseUrl ?? '')) continue;
    const typed = await screen.askText(`The model's name${defaultModel ? `, or Enter for ${defaultModel}` : ''}`);
    if (typed === undefined || !(typed || defaultModel)) continue;

    const choice = {
      model: `${name}/${typed || defaultModel}`,
      baseUrl,
      env: key ? { ...given, [variable]: key } : given,
    };
    try {
      await openModelFromSettings(
        choice.model,
        { ...settings, model: choice.model, baseUrl },
        { env: choice.env, home },
      );
    } catch (error) {
      screen.show(textBlock(messageOf(error), red));
      continue;
    }
    if (key && (keepsKey || (await wantsKeyKept(screen))))
      screen.show(textBlock(`The key is saved in ${storeKey(given, variable, key)}.`));
    else if (key) screen.show(textBlock(`So as not to be asked again, set ${variable} in your shell's profile.`));
    return saveIfUnset(choice);
  }
}

async function wantsKeyKept(screen: Screen): Promise<boolean> {
  const choice = await screen.choose('Keep the key?', [
    { value: 'keep', label: 'Yes', description: 'in a file that only you can read, for every command' },
    { value: 'forget', label: 'No', description: 'use it until you leave' },
  ]);
  return choice === 'keep';
}

/** Returns whether the local model is ready, after a download if the user agrees to one. */
export async function ensureLocalModel(screen: Screen, { home, env }: AppContext, model: string): Promise<boolean> {
  const missing = describeMissingDownloads(home, model);
  if (!missing) return true;
  const answers = ['Download', 'Not now'].map((label) => ({ value: label, label }));
  if ((await screen.choose(`This needs ${missing}.`, answers)) !== 'Download') return false;
  let line = '';
  screen.show({ render: (width) => textBlock(line).render(width), invalidate() {} });
  try {
    await downloadLocalModel(home, model, env, (text) => {
      line = text;
      screen.tui.requestRender();
    });
    return true;
  } catch (error) {
    screen.show(textBlock(messageOf(error), red));
    return false;
  }
}

/** Writes the choice to the user's settings file, keeping its comments. Returns a message to show. */
function saveModelChoice({ model, baseUrl, env }: ModelChoice): string {
  const path =
    findFileIgnoringCase(configDirectory(env), 'longrein.yaml') ??
    findFileIgnoringCase(configDirectory(env), 'longrein.yml') ??
    join(configDirectory(env), 'longrein.yaml');
  const document = YAML.parseDocument(statOf(path) ? readText(path) : '');
  document.set('model', model);
  if (baseUrl) document.set('baseUrl', baseUrl);
  writeFileAtomic(statOf(path) ? realpathSync(path) : path, String(document));
  return `The model is saved in ${path}.`;
}
