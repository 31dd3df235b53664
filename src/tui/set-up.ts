// Choosing a model, for someone who has none set. A key is used for this session, and never stored.

import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import YAML from 'yaml';
import { fileIn, readText, writeWhole } from '../formats/user-files.ts';
import { download, missingFor } from '../models/local/files.ts';
import { type Env, PROVIDERS } from '../models/providers.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { openFromSettings } from '../runtime/models.ts';
import { configOf, type RunSettings } from '../settings/settings.ts';
import { messageOf } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';
import { words } from './blocks.ts';
import type { Screen } from './screen.ts';
import { red } from './style.ts';

export interface Choice {
  model: string;
  baseUrl?: string;
  env: Env;
}

const LOCAL = {
  value: 'local',
  label: 'local',
  description: 'a small model on this machine; no key, slow, for easy jobs',
};

/** Nothing, if the user gives up. */
export async function chooseModel(screen: Screen, settings: RunSettings, app: AppContext): Promise<Choice | undefined> {
  const { env: given, home } = app;
  const items = Object.entries(PROVIDERS).map(([name, { keys, selfHosted, baseUrl }]) => ({
    value: name,
    label: name,
    description: selfHosted
      ? (baseUrl ?? 'any server that speaks Chat Completions')
      : keys.some((key) => given[key])
        ? 'its key is set'
        : `needs ${keys[0]}`,
  }));
  function saved(choice: Choice): Choice {
    if (!settings.model) screen.show(words(remember(choice)));
    return choice;
  }
  for (;;) {
    const name = await screen.choose('Where does your model run?', [LOCAL, ...items]);
    if (name === LOCAL.value) {
      if (await provide(screen, app, name)) return saved({ model: name, env: given });
      continue;
    }
    const provider = PROVIDERS[name ?? ''];
    if (!provider) return undefined;
    const { keys, selfHosted, defaultModel } = provider;
    const [variable = ''] = keys;
    const needsKey = !selfHosted && !keys.some((each) => given[each]);
    const key = needsKey ? await screen.enter(`Paste your ${variable}. It is not stored.`, { isSecret: true }) : '';
    if (key === undefined) continue;
    const baseUrl = provider.baseUrl ? undefined : await screen.enter('Its address, such as http://localhost:8080/v1');
    if (!provider.baseUrl && !URL.canParse(baseUrl ?? '')) continue;
    const typed = await screen.enter(`The model's name${defaultModel ? `, or Enter for ${defaultModel}` : ''}`);
    if (typed === undefined || !(typed || defaultModel)) continue;

    const choice = {
      model: `${name}/${typed || defaultModel}`,
      baseUrl,
      env: key ? { ...given, [variable]: key } : given,
    };
    try {
      await openFromSettings(choice.model, { ...settings, model: choice.model, baseUrl }, { env: choice.env, home });
    } catch (error) {
      screen.show(words(messageOf(error), red));
      continue;
    }
    if (key) screen.show(words(`So as not to be asked again, set ${variable} in your shell's profile.`));
    return saved(choice);
  }
}

/** Returns whether the local model is ready, after a download if the user agrees to one. */
export async function provide(screen: Screen, { home, env }: AppContext, model: string): Promise<boolean> {
  const missing = missingFor(home, model);
  const answers = ['Download', 'Not now'].map((label) => ({ value: label, label }));
  if (!missing || (await screen.choose(`This needs ${missing}.`, answers)) !== 'Download') return !missing;
  let line = '';
  screen.show({ render: (width) => words(line).render(width), invalidate() {} });
  try {
    await download(home, model, env, (text) => {
      line = text;
      screen.tui.requestRender();
    });
    return true;
  } catch (error) {
    screen.show(words(messageOf(error), red));
    return false;
  }
}

/** The file is edited as a document, so that its comments stay. */
function remember({ model, baseUrl, env }: Choice): string {
  const path =
    fileIn(configOf(env), 'longrein.yaml') ??
    fileIn(configOf(env), 'longrein.yml') ??
    join(configOf(env), 'longrein.yaml');
  const document = YAML.parseDocument(statOf(path) ? readText(path) : '');
  document.set('model', model);
  if (baseUrl) document.set('baseUrl', baseUrl);
  writeWhole(statOf(path) ? realpathSync(path) : path, String(document));
  return `The model is saved in ${path}.`;
}
