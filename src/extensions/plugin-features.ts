// Turns a plugin's system prompt and JavaScript module into features.
import { lstatSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Feature } from '../core/feature.ts';
import { codeOf, messageOf, UsageError } from '../util/errors.ts';
import { isObject } from '../util/json.ts';
import type { Plugin } from './plugin.ts';

/** Throws if the module does not load: it may be a guard that the user relies on, so no run may go on without it. */
export async function loadPluginFeatures({
  name,
  root,
  prompt,
  module,
}: Pick<Plugin, 'name' | 'root' | 'prompt' | 'module'>): Promise<Feature[]> {
  const promptFeatures: Feature[] = [];
  if (prompt) {
    const featureName = `prompt-${name}`.replace(/[^\w-]/g, '-').slice(0, 64);
    promptFeatures.push({ name: featureName, prompt: prompt.text, replacesPrompt: prompt.replaces });
  }
  if (!module) return promptFeatures;
  try {
    linkLibraries(dirname(root));
    const exported: object = await import(pathToFileURL(module).href);
    const features = [...new Set(Object.values(exported).flat())].filter(isFeature);
    if (!features.length) throw new Error('it exports no feature');
    return [...promptFeatures, ...features];
  } catch (error) {
    throw new UsageError(
      `The plugin ${name} cannot be loaded: ${module}: ${messageOf(error)}. Fix it, or run: longrein plugin remove ${name}`,
    );
  }
}

/** A tool has a name too, and is told apart by its `run`. */
const isFeature = (value: unknown): boolean => isObject(value) && typeof value.name === 'string' && !('run' in value);

/** Lets the modules below `folder` import `longrein` and `zod` without installing them. */
function linkLibraries(folder: string): void {
  mkdirSync(join(folder, 'node_modules'), { recursive: true });
  for (const name of ['longrein', 'zod']) {
    const link = join(folder, 'node_modules', name);
    const target = dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));
    const existing = lstatSync(link, { throwIfNoEntry: false });
    if (existing && (!existing.isSymbolicLink() || readlinkSync(link) === target)) continue;
    rmSync(link, { force: true });
    try {
      symlinkSync(target, link);
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error; // Another run has created the link meanwhile.
    }
  }
}
