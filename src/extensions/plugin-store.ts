// Installs and removes plugins. Each is copied into the user's configuration directory, so that no run can rewrite it.

import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import * as z from 'zod';
import type { Feature } from '../core/feature.ts';
import type { UserContext } from '../core/user-context.ts';
import { createFieldThrower, existsOrIsLink, listNames, readJsonFields } from '../formats/user-files.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { parseFields, textSchema } from '../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../util/json.ts';
import { isInside, statOf } from '../util/paths.ts';
import { clip, closestMatches, formatBytes, formatList, formatNumber, lastLine } from '../util/text.ts';
import { withTrustedPath } from '../workspace/process/project-environment.ts';
import { listPluginNames, pluginsFolder } from './installed.ts';
import { MANIFEST_FILE, type Plugin, RECEIPT_FILE, readPlugin } from './plugin.ts';
import { loadPluginFeatures } from './plugin-features.ts';

const CLONE_TIMEOUT_MS = 300_000;
const MAX_MARKETPLACE_BYTES = 2e7;
const MAX_PLUGIN_FILES = 20_000;
const MAX_PLUGIN_BYTES = 5e8;
const MARKETPLACE_FILE = '.claude-plugin/marketplace.json';

const anyJson = z.custom<Json>();

interface PluginContext extends UserContext {
  /** Throws if a run could not have these features, as when a name is taken. */
  checkFeatures(features: Feature[]): void;
}

export type AddPluginResult = { name: string } & ({ plugin: Plugin } | { problem: string });

/** `source` is a path or a git URL. If it is a marketplace, `names` selects its plugins. Adding a plugin again replaces it. */
export async function* addPlugins(
  app: PluginContext,
  source: string,
  names: string[] | 'all',
): AsyncGenerator<AddPluginResult> {
  const store = pluginsFolder(app.env);
  mkdirSync(store, { recursive: true });
  const tempFolder = mkdtempSync(join(store, '.adding-'));
  try {
    const path = resolve(app.folder, source);
    const [url = '', ref] = source.split('#');
    const isLocal = statOf(path) !== undefined;
    const sourceRoot = isLocal ? realpathSync(path) : await clone(app, url, ref, tempFolder);
    const from = isLocal ? sourceRoot : source.replace(/\/\/[^/]*@/, '//');
    const entries = await selectMarketplaceEntries(sourceRoot, names);
    for (const entry of entries ?? [undefined]) {
      const name = String(entry?.name ?? (await readPluginName(sourceRoot, isLocal ? path : url)));
      try {
        const folder = entry ? await fetchPluginFolder(app, entry, sourceRoot, tempFolder) : sourceRoot;
        yield { name, plugin: await install(app, name, folder, { from, entry }, tempFolder) };
      } catch (error) {
        if (!entry) throw error;
        yield { name, problem: messageOf(error) };
      }
    }
  } finally {
    rmSync(tempFolder, { recursive: true, force: true });
  }
}

async function readPluginName(sourceRoot: string, source: string): Promise<string> {
  const manifest = existsOrIsLink(join(sourceRoot, MANIFEST_FILE))
    ? await readJsonFields(join(sourceRoot, MANIFEST_FILE))
    : undefined;
  const { name } = manifest
    ? parseFields(manifest.value, { name: textSchema }, [], createFieldThrower(manifest), {})
    : {};
  return name ?? basename(source, statOf(sourceRoot)?.isFile() ? extname(source) : '.git');
}

/** Returns nothing if the source is to be installed as a single plugin. */
async function selectMarketplaceEntries(
  sourceRoot: string,
  names: string[] | 'all',
): Promise<JsonObject[] | undefined> {
  const entries = existsOrIsLink(join(sourceRoot, MARKETPLACE_FILE))
    ? await readMarketplace(join(sourceRoot, MARKETPLACE_FILE))
    : [];
  const offered = entries.map(({ name }) => String(name));
  if (!entries.length) return undefined;
  if (names === 'all' || (!names.length && entries.length === 1)) return entries;
  if (!names.length && statOf(join(sourceRoot, MANIFEST_FILE))) return undefined;
  if (!names.length)
    throw new UsageError(
      `That is a marketplace. Name the plugins that you want, or pass --all: ${formatList(offered, 60)}`,
    );
  return names.map((name) => {
    const entry = entries[offered.indexOf(name)];
    if (entry) return entry;
    const [guess] = closestMatches(name, offered);
    throw new UsageError(
      `The marketplace has no plugin "${name}". ${guess ? `Did you mean ${guess}?` : `It has ${formatList(offered, 60)}.`}`,
    );
  });
}

async function readMarketplace(file: string): Promise<JsonObject[]> {
  const marketplace = await readJsonFields(file, MAX_MARKETPLACE_BYTES);
  const refuse = createFieldThrower(marketplace);
  const shape = {
    plugins: z.array(z.custom<JsonObject>(isObject, 'expected an object'), 'expected a list'),
    metadata: anyJson,
  };
  const { plugins = [], metadata } = parseFields(marketplace.value, shape, [], refuse, {});
  const base = String((isObject(metadata) && metadata.pluginRoot) || '.');
  const taken = new Set<string>();
  return plugins.map((entry, index) => {
    const path = ['plugins', index];
    const { name = refuse(path, 'a plugin needs a name.'), source } = parseFields(
      entry,
      { name: textSchema, source: anyJson },
      path,
      refuse,
      {},
    );
    if (taken.has(name)) refuse(path, `the plugin ${clip(name, 64)} is listed twice. Keep one.`);
    taken.add(name);
    const folder = typeof source === 'string' ? source.trim().replaceAll('\\', '/') : '';
    if (!folder) return { ...entry, name, source };
    return { ...entry, name, source: folder.startsWith('.') ? folder : join(base, folder) };
  });
}

/** Returns the directory of a marketplace's plugin, after cloning its repository if it has one of its own. */
async function fetchPluginFolder(
  app: UserContext,
  { source }: JsonObject,
  marketplace: string,
  tempFolder: string,
): Promise<string> {
  const { source: kind, url, repo, sha, ref, path = '.' } = isObject(source) ? source : { path: source };
  if (kind && !url && !repo)
    throw new UsageError(`Its source is of the kind "${kind}", and only folders and git are supported.`);
  const sourceRoot = kind ? await clone(app, String(url ?? repo), (sha ?? ref)?.toString(), tempFolder) : marketplace;
  const folder = resolve(sourceRoot, String(path));
  if (!statOf(folder) || !isInside(sourceRoot, realpathSync(folder)))
    throw new UsageError(`Its source, ${path}, is not in the repository.`);
  return realpathSync(folder);
}

async function clone(
  { env }: UserContext,
  urlOrShorthand: string,
  ref: string | undefined,
  tempFolder: string,
): Promise<string> {
  const url = /^[\w-]+\/[\w.-]+$/.test(urlOrShorthand) ? `https://github.com/${urlOrShorthand}` : urlOrShorthand;
  if (!/^(?:(?:https?|ssh|git|file):\/\/|\w+@[\w.-]+:)/.test(url))
    throw new UsageError(`${urlOrShorthand} is neither a folder or file here, nor a git URL.`);
  const cwd = realpathSync(mkdtempSync(join(tempFolder, 'clone-')));
  const git = (...args: string[]) =>
    promisify(execFile)('git', args, {
      cwd,
      env: { ...withTrustedPath(env), GIT_TERMINAL_PROMPT: '0' },
      timeout: CLONE_TIMEOUT_MS,
    });
  try {
    await git('init', '--quiet');
    await git('fetch', '--quiet', '--depth', '1', '--', url, ref ?? 'HEAD');
    await git('checkout', '--quiet', 'FETCH_HEAD');
    return cwd;
  } catch (error) {
    throw new UsageError(
      `${url} could not be fetched: ${/fatal: (.*)/.exec(messageOf(error))?.[1] ?? lastLine(messageOf(error), 200)}`,
    );
  }
}

/** The plugin is checked in a staging directory, so that a broken one never replaces one that works. */
async function install(
  app: PluginContext,
  name: string,
  source: string,
  receipt: JsonObject,
  tempFolder: string,
): Promise<Plugin> {
  if (!/^(?!node_modules$)\w[\w.-]{0,63}$/.test(name))
    throw new UsageError(`"${name}" cannot name a plugin. Use up to 64 letters, digits, _, - and dots.`);
  const isModule = statOf(source)?.isFile();
  if (isModule && !/\.m?js$/.test(source))
    throw new UsageError(`${source} is neither a folder nor a JavaScript module.`);
  const staged = join(mkdtempSync(join(tempFolder, 'draft-')), name);
  if (isModule) cpSync(source, join(staged, 'longrein.mjs'));
  else copyPlugin(source, staged);
  rmSync(join(staged, RECEIPT_FILE), { force: true });
  writeFileSync(join(staged, RECEIPT_FILE), JSON.stringify(receipt, null, 2));

  const plugin = await readPlugin(staged, app.env);
  const { skills, roles, servers, hooks, prompt, module, unsupported, warnings } = plugin;
  if (![...skills, ...roles, ...servers, ...hooks].length && !prompt && !module) {
    const sentences = ['It has no skill, command, agent, hook, server, prompt or module.'];
    if (unsupported.length) sentences.push(`Not supported: ${unsupported.join(', ')}.`);
    sentences.push(...warnings.map((text) => text.replaceAll(plugin.root, source)));
    throw new UsageError(sentences.join(' '));
  }
  app.checkFeatures(await loadPluginFeatures(plugin));

  const target = join(pluginsFolder(app.env), name);
  if (statOf(target)) renameSync(target, join(dirname(staged), '.old'));
  renameSync(staged, target);
  return readPlugin(target, app.env);
}

/** Plugins share files through symbolic links within their repository, so those are followed. Links out of it are skipped. */
function copyPlugin(sourceRoot: string, to: string): void {
  let repository = sourceRoot;
  while (
    ![MARKETPLACE_FILE, '.git'].some((name) => statOf(join(repository, name))) &&
    dirname(repository) !== repository
  )
    repository = dirname(repository);
  const bounds = dirname(repository) === repository ? sourceRoot : repository;
  let files = 0;
  let bytes = 0;
  const isWanted = (path: string): boolean => {
    const stats = statOf(path);
    if (basename(path) === '.git' || !(stats?.isFile() || stats?.isDirectory())) return false;
    const real = realpathSync(path);
    if (path !== sourceRoot && (!isInside(bounds, real) || isLoop(real, dirname(path)))) return false;
    files++;
    if (stats.isFile()) bytes += stats.size;
    if (files <= MAX_PLUGIN_FILES && bytes <= MAX_PLUGIN_BYTES) return true;
    throw new UsageError(
      `${sourceRoot} is too large: with what its links lead to, a plugin may have up to ${formatNumber(MAX_PLUGIN_FILES)} files and folders, and ${formatBytes(MAX_PLUGIN_BYTES)}.`,
    );
  };
  const isLoop = (real: string, above: string): boolean =>
    isInside(real, realpathSync(above)) || (above !== sourceRoot && isLoop(real, dirname(above)));

  // Everything is counted first, so that nothing is copied of a plugin that is too large.
  const wanted = new Set<string>();
  const gather = (path: string): void => {
    if (!isWanted(path)) return;
    wanted.add(path);
    if (statOf(path)?.isDirectory()) for (const name of listNames(path)) gather(join(path, name));
  };
  gather(sourceRoot);
  try {
    cpSync(sourceRoot, to, { recursive: true, dereference: true, filter: (path) => wanted.has(path) });
  } catch (error) {
    throw new UsageError(`${sourceRoot} cannot be copied: ${messageOf(error)}.`);
  }
}

export function removePlugin({ env }: UserContext, name: string): void {
  const names = listPluginNames(env);
  if (!names.includes(name))
    throw new UsageError(`There is no plugin "${name}". Installed: ${formatList(names, 30) || 'none'}.`);
  rmSync(join(pluginsFolder(env), name), { recursive: true, force: true });
}
