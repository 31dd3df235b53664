// Installing plugins. Each is a copy in the user's settings folder, so that no run can rewrite it.

import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import * as z from 'zod';
import type { Feature } from '../core/feature.ts';
import type { UserContext } from '../core/user-context.ts';
import { isThere, namesIn, readJsonFields, refuser } from '../formats/user-files.ts';
import { messageOf, UsageError } from '../util/errors.ts';
import { fieldsIn, text } from '../util/fields.ts';
import { isObject, type Json, type JsonObject } from '../util/json.ts';
import { isInside, statOf } from '../util/paths.ts';
import { clip, grouped, lastLine, listed, nearest, size } from '../util/text.ts';
import { withTrustedPath } from '../workspace/process/project-environment.ts';
import { featuresOf, pluginsFolder } from './installed.ts';
import { MANIFEST, type Plugin, RECEIPT, readPlugin } from './plugin.ts';

const CLONE_MS = 300_000;
const LARGEST_MARKETPLACE = 2e7;
const MOST = { files: 20_000, bytes: 5e8 };
const MARKETPLACE = '.claude-plugin/marketplace.json';

const any = z.custom<Json>();

interface PluginContext extends UserContext {
  /** Throws if a run could not have these features, as when a name is taken. */
  checkFeatures(features: Feature[]): void;
}

export type Added = { name: string } & ({ plugin: Plugin } | { problem: string });

/** `names` picks from a marketplace. Adding a plugin again replaces it. */
export async function* addPlugins(app: PluginContext, source: string, names: string[] | 'all'): AsyncGenerator<Added> {
  const store = pluginsFolder(app.env);
  mkdirSync(store, { recursive: true });
  const work = mkdtempSync(join(store, '.adding-'));
  try {
    const path = resolve(app.folder, source);
    const [url = '', ref] = source.split('#');
    const isLocal = statOf(path) !== undefined;
    const top = isLocal ? realpathSync(path) : await clone(app, url, ref, work);
    const from = isLocal ? top : source.replace(/\/\/[^/]*@/, '//');
    const entries = await chosen(top, names);
    for (const entry of entries ?? [undefined]) {
      const name = String(entry?.name ?? (await nameOf(top, isLocal ? path : url)));
      try {
        const folder = entry ? await folderOf(app, entry, top, work) : top;
        yield { name, plugin: await install(app, name, folder, { from, entry }, work) };
      } catch (error) {
        if (!entry) throw error;
        yield { name, problem: messageOf(error) };
      }
    }
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
}

async function nameOf(top: string, source: string): Promise<string> {
  const manifest = isThere(join(top, MANIFEST)) ? await readJsonFields(join(top, MANIFEST)) : undefined;
  const { name } = manifest ? fieldsIn(manifest.value, { name: text }, [], refuser(manifest), {}) : {};
  return name ?? basename(source, statOf(top)?.isFile() ? extname(source) : '.git');
}

/** Nothing, if it is no marketplace. */
async function chosen(top: string, names: string[] | 'all'): Promise<JsonObject[] | undefined> {
  const entries = isThere(join(top, MARKETPLACE)) ? await offeredIn(join(top, MARKETPLACE)) : [];
  const offered = entries.map(({ name }) => String(name));
  if (!entries.length) return undefined;
  if (names === 'all' || (!names.length && entries.length === 1)) return entries;
  if (!names.length && statOf(join(top, MANIFEST))) return undefined;
  if (!names.length)
    throw new UsageError(
      `That is a marketplace. Name the plugins that you want, or pass --all: ${listed(offered, 60)}`,
    );
  return names.map((name) => {
    const entry = entries[offered.indexOf(name)];
    if (entry) return entry;
    const [guess] = nearest(name, offered);
    throw new UsageError(
      `The marketplace has no plugin "${name}". ${guess ? `Did you mean ${guess}?` : `It has ${listed(offered, 60)}.`}`,
    );
  });
}

async function offeredIn(file: string): Promise<JsonObject[]> {
  const marketplace = await readJsonFields(file, LARGEST_MARKETPLACE);
  const refuse = refuser(marketplace);
  const shape = {
    plugins: z.array(z.custom<JsonObject>(isObject, 'expected an object'), 'expected a list'),
    metadata: any,
  };
  const { plugins = [], metadata } = fieldsIn(marketplace.value, shape, [], refuse, {});
  const base = String((isObject(metadata) && metadata.pluginRoot) || '.');
  const taken = new Set<string>();
  return plugins.map((entry, index) => {
    const path = ['plugins', index];
    const { name = refuse(path, 'a plugin needs a name.'), source } = fieldsIn(
      entry,
      { name: text, source: any },
      path,
      refuse,
      {},
    );
    if (taken.has(name)) refuse(path, `the plugin ${clip(name, 64)} is listed twice. Keep one.`);
    taken.add(name);
    const place = typeof source === 'string' && source.trim().replaceAll('\\', '/');
    return { ...entry, name, source: place ? (place.startsWith('.') ? place : join(base, place)) : source };
  });
}

async function folderOf(app: UserContext, { source }: JsonObject, marketplace: string, work: string): Promise<string> {
  const { source: kind, url, repo, sha, ref, path = '.' } = isObject(source) ? source : { path: source };
  if (kind && !url && !repo)
    throw new UsageError(`Its source is of the kind "${kind}", and only folders and git are supported.`);
  const top = kind ? await clone(app, String(url ?? repo), (sha ?? ref)?.toString(), work) : marketplace;
  const folder = resolve(top, String(path));
  if (!statOf(folder) || !isInside(top, realpathSync(folder)))
    throw new UsageError(`Its source, ${path}, is not in the repository.`);
  return realpathSync(folder);
}

async function clone({ env }: UserContext, given: string, ref: string | undefined, work: string): Promise<string> {
  const url = /^[\w-]+\/[\w.-]+$/.test(given) ? `https://github.com/${given}` : given;
  if (!/^(?:(?:https?|ssh|git|file):\/\/|\w+@[\w.-]+:)/.test(url))
    throw new UsageError(`${given} is neither a folder or file here, nor a git URL.`);
  const cwd = realpathSync(mkdtempSync(join(work, 'clone-')));
  const git = (...args: string[]) =>
    promisify(execFile)('git', args, {
      cwd,
      env: { ...withTrustedPath(env), GIT_TERMINAL_PROMPT: '0' },
      timeout: CLONE_MS,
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

async function install(
  app: PluginContext,
  name: string,
  source: string,
  receipt: JsonObject,
  work: string,
): Promise<Plugin> {
  if (!/^(?!node_modules$)\w[\w.-]{0,63}$/.test(name))
    throw new UsageError(`"${name}" cannot name a plugin. Use up to 64 letters, digits, _, - and dots.`);
  const isModule = statOf(source)?.isFile();
  if (isModule && !/\.m?js$/.test(source))
    throw new UsageError(`${source} is neither a folder nor a JavaScript module.`);
  const draft = join(mkdtempSync(join(work, 'draft-')), name);
  if (isModule) cpSync(source, join(draft, 'longrein.mjs'));
  else copy(source, draft);
  rmSync(join(draft, RECEIPT), { force: true });
  writeFileSync(join(draft, RECEIPT), JSON.stringify(receipt, null, 2));

  const plugin = await readPlugin(draft, app.env);
  const { skills, roles, servers, hooks, prompt, module, unsupported, warnings } = plugin;
  if (![...skills, ...roles, ...servers, ...hooks].length && !prompt && !module) {
    const why = [
      unsupported.length > 0 && `Not supported: ${unsupported.join(', ')}.`,
      ...warnings.map((text) => text.replaceAll(plugin.root, source)),
    ];
    throw new UsageError(
      ['It has no skill, command, agent, hook, server, prompt or module.', ...why.filter(Boolean)].join(' '),
    );
  }
  app.checkFeatures(await featuresOf(plugin));

  const target = join(pluginsFolder(app.env), name);
  if (statOf(target)) renameSync(target, join(dirname(draft), '.old'));
  renameSync(draft, target);
  return readPlugin(target, app.env);
}

/** Links within a repository are how plugins share files, so those are followed. One that leads out of it is left behind. */
function copy(top: string, to: string): void {
  let repository = top;
  while (![MARKETPLACE, '.git'].some((name) => statOf(join(repository, name))) && dirname(repository) !== repository)
    repository = dirname(repository);
  const bounds = dirname(repository) === repository ? top : repository;
  const left = { ...MOST };
  const isWanted = (path: string): boolean => {
    const stats = statOf(path);
    if (basename(path) === '.git' || !(stats?.isFile() || stats?.isDirectory())) return false;
    const real = realpathSync(path);
    if (path !== top && (!isInside(bounds, real) || isLoop(real, dirname(path)))) return false;
    left.bytes -= stats.isFile() ? stats.size : 0;
    if (--left.files >= 0 && left.bytes >= 0) return true;
    throw new UsageError(
      `${top} is too large: with what its links lead to, a plugin may have up to ${grouped(MOST.files)} files and folders, and ${size(MOST.bytes)}.`,
    );
  };
  const isLoop = (real: string, above: string): boolean =>
    isInside(real, realpathSync(above)) || (above !== top && isLoop(real, dirname(above)));

  // All is counted before anything is copied.
  const wanted = new Set<string>();
  const gather = (path: string): void => {
    if (!isWanted(path)) return;
    wanted.add(path);
    if (statOf(path)?.isDirectory()) for (const name of namesIn(path)) gather(join(path, name));
  };
  gather(top);
  try {
    cpSync(top, to, { recursive: true, dereference: true, filter: (path) => wanted.has(path) });
  } catch (error) {
    throw new UsageError(`${top} cannot be copied: ${messageOf(error)}.`);
  }
}

export function removePlugin({ env }: UserContext, name: string): void {
  const names = namesIn(pluginsFolder(env)).filter((each) => !/^\.|^node_modules$/.test(each));
  if (!names.includes(name))
    throw new UsageError(`There is no plugin "${name}". Installed: ${listed(names, 30) || 'none'}.`);
  rmSync(join(pluginsFolder(env), name), { recursive: true, force: true });
}
