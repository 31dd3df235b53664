// Generates settings that make tools work in the sandbox as they do outside: the user's own settings without their
// secrets, plus the egress proxy.
import { lstatSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { entriesOf, findProgram, realPathOf, statOf } from '../../util/paths.ts';
import { accessIn, topOfRepository } from './mounts.ts';
import { NODE_FETCH_PRELOAD } from './node-fetch.ts';
import type { SandboxSpec, Substitute } from './spec.ts';
import { harmlessLines, harmlessProfiles, withoutLogins } from './strip-secrets.ts';
import { cargoFilesOf, mavenFileOf, mavenSettings, npmrcOf, pipFilesOf, textOf } from './user-settings.ts';

// The keys of hidden settings files that are safe to copy into the sandbox.
const NPM_KEYS = /^(?:(?:@[\w.-]+:)?registry|ca(?:file|\[\])?|nodedir|loglevel|node-linker|save-prefix|[\w-]*mirror)$/;
const YARN_KEYS = /^(?:npmRegistryServer|(?:httpsC|c)aFilePath|nodeLinker)$/;
const GRADLE_KEYS = /^(?:org\.gradle\.(?!project\.)[\w.-]+|systemProp\.javax\.net\.ssl\.trustStore(?:Type)?)$/;
const JAVA_PROXY_OPTION = /-D(?:https?\.proxy|socksProxy|java\.net\.socks\.)\w+=\S*/g;

type Variables = Record<string, string>;

interface Sandboxed {
  spec: SandboxSpec;
  proxyPort: number;
  /** The directory that commands use for the cache of that name. */
  cacheFolder(name: string): string;
}

interface Context extends Sandboxed {
  /** Writes a file that commands can read but not change, and returns its path. */
  write(name: string, text: string): string;
  /** Like `write`, and also mounts the file over the user's file at `path`. */
  replace(path: string, name: string, text: string): string;
}

const isHidden = ({ mounts }: SandboxSpec, path: string): boolean => accessIn(mounts, realPathOf(path)) === 'hidden';
const joined = (...options: (string | undefined)[]): string => options.filter(Boolean).join(' ');
const proxyAt = (port: number): string => `http://127.0.0.1:${port}`;
const javaProxy = (port: number): string =>
  ['http', 'https'].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`).join(' ');

/** Only a backend that can mount one file over another uses the returned `substitutes`. */
export function toolSettings(options: Sandboxed): { env: Variables; substitutes: Substitute[] } {
  const substitutes: Substitute[] = [];
  function write(name: string, text: string): string {
    const path = join(options.spec.scratch, `settings-${options.proxyPort}`, name);
    // An unchanged file is not rewritten, because another sandbox of the run may be reading it.
    if (statOf(path) && textOf(path) === text) return path;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    return path;
  }
  function replace(path: string, name: string, text: string): string {
    const source = write(name, text);
    if (statOf(path)?.isFile()) substitutes.push({ path: realPathOf(path), source, access: 'ro' });
    return source;
  }
  const proxied = proxyVariables(options);
  const context = { ...options, spec: { ...options.spec, env: { ...options.spec.env, ...proxied } }, write, replace };
  const env = { ...proxied, ...javaScript(context), ...maven(context), ...gradle(context) };
  return { env, substitutes };
}

/**
 * Points every proxy setting at the egress proxy: the user's proxy is unreachable, and its URL may hold a password.
 * Loopback bypasses the proxy, so that a command can reach a server that another command started in the sandbox.
 */
function proxyVariables({ spec, proxyPort }: Sandboxed): Variables {
  const url = proxyAt(proxyPort);
  const usual = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: 'localhost,127.0.0.1,::1,0.0.0.0' };
  const replaced = Object.entries(spec.env).flatMap(([name, value = '']) => {
    if (/(?<!(?:^|_)no)_proxy$/i.test(name) && /:\/\/|@|:\d+\/?$/.test(value)) return [[name, url]];
    const others = value.replace(JAVA_PROXY_OPTION, '');
    return others === value ? [] : [[name, joined(others.trim(), javaProxy(proxyPort))]];
  });
  const namesProxy = (files: string[]): boolean => files.some((file) => /^\s*proxy\s*[=:]/m.test(textOf(file)));
  return {
    ...Object.fromEntries(replaced),
    ...Object.fromEntries(
      Object.entries(usual).flatMap(([name, value]) => [name, name.toUpperCase()].map((each) => [each, value])),
    ),
    ...(namesProxy(pipFilesOf(spec)) && { PIP_PROXY: url }),
    ...(namesProxy(cargoFilesOf(spec)) && { CARGO_HTTP_PROXY: url }),
  };
}

function javaScript({ spec, proxyPort, cacheFolder, write, replace }: Context): Variables {
  const npmrc = npmrcOf(spec);
  const yarnrc = join(spec.home, '.yarnrc.yml');
  const isThereAndHidden = (path: string): boolean => Boolean(statOf(path)) && isHidden(spec, path);
  const usesFile = (name: string): boolean =>
    [spec.root, topOfRepository(spec.root)].some((folder) => statOf(join(folder, name)));
  if (isThereAndHidden(yarnrc)) replace(yarnrc, 'yarnrc.yml', harmlessLines(textOf(yarnrc), ':', YARN_KEYS));

  const env: Variables = { npm_config_update_notifier: 'false' };
  if (isThereAndHidden(npmrc))
    env.npm_config_userconfig = replace(npmrc, 'npmrc', harmlessLines(textOf(npmrc), '=', NPM_KEYS));
  // pnpm cannot hard-link across mounts, so by default it would create a new store in the workspace. The store is set
  // only for pnpm projects, because npm warns about the setting.
  if (usesFile('pnpm-lock.yaml')) {
    env.npm_config_store_dir = cacheFolder('pnpm-store');
    env.pnpm_config_store_dir = cacheFolder('pnpm-store');
  }
  if (!spec.allowedHosts.length) return env;

  if (usesFile('yarn.lock')) {
    env.YARN_HTTP_PROXY = proxyAt(proxyPort);
    env.YARN_HTTPS_PROXY = proxyAt(proxyPort);
  }
  const preload = write('node-fetch.cjs', NODE_FETCH_PRELOAD);
  env.NODE_OPTIONS = joined(spec.env.NODE_OPTIONS, `--require ${JSON.stringify(preload)}`);
  return env;
}

/**
 * Maven reads its proxy from ~/.m2/settings.xml, and before 3.9 no variable can name another file. So it gets a home
 * directory with generated settings, and symlinks to everything else in the user's home.
 */
function maven({ spec, proxyPort, cacheFolder, replace }: Context): Variables {
  const { env, home, root } = spec;
  if (!statOf(join(root, 'mvnw')) && !findProgram('mvn', env)) return {};
  const { element, repository: userRepository = join(home, '.m2/repository') } = mavenSettings(spec);
  const repository = cacheFolder('maven');
  const proxies = ['http', 'https'].map(
    (scheme) =>
      `<proxy><id>sandbox-${scheme}</id><protocol>${scheme}</protocol><host>127.0.0.1</host><port>${proxyPort}</port><nonProxyHosts>localhost|127.0.0.1</nonProxyHosts></proxy>`,
  );
  const mirrors = element('mirrors');
  const profiles = element('profiles');
  const xml = [
    `<localRepository>${repository.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</localRepository>`,
    `<proxies>${proxies.join('')}</proxies>`,
    isHidden(spec, mavenFileOf(spec))
      ? withoutLogins(mirrors + harmlessProfiles(profiles))
      : mirrors + profiles + element('servers'),
    ...['offline', 'pluginGroups', 'activeProfiles'].map(element),
  ];
  const settings = replace(mavenFileOf(spec), 'maven/.m2/settings.xml', `<settings>\n${xml.join('\n')}\n</settings>\n`);

  const ownHome = dirname(dirname(settings));
  for (const folder of ['', '.m2']) {
    const present = new Set(entriesOf(join(ownHome, folder)).map(({ name }) => name));
    for (const { name } of entriesOf(join(home, folder)))
      if (!present.has(name)) symlinkSync(join(home, folder, name), join(ownHome, folder, name));
  }
  const options = [`-Duser.home=${ownHome}`];
  if (repository !== userRepository && statOf(userRepository))
    options.push(`-Dmaven.repo.local.tail=${userRepository}`);
  // Maven's start script splits MAVEN_OPTS at whitespace, so an option that contains any cannot be passed.
  const passable = options.filter((option) => !/\s/.test(option));
  return { MAVEN_OPTS: joined(env.MAVEN_OPTS, ...passable, javaProxy(proxyPort)) };
}

function gradle({ spec, proxyPort, cacheFolder, replace }: Context): Variables {
  const properties = join(spec.env.GRADLE_USER_HOME ?? join(spec.home, '.gradle'), 'gradle.properties');
  if (statOf(properties)) {
    const source = isHidden(spec, properties)
      ? replace(properties, 'gradle.properties', harmlessLines(textOf(properties), '=', GRADLE_KEYS))
      : properties;
    const link = join(cacheFolder('gradle'), 'gradle.properties');
    if (link !== properties) relink(source, link);
  }
  return {
    // Java takes the home directory from the user's account, which may differ from HOME.
    GRADLE_USER_HOME: cacheFolder('gradle'),
    ...(spec.allowedHosts.length > 0 && { GRADLE_OPTS: joined(spec.env.GRADLE_OPTS, javaProxy(proxyPort)) }),
  };
}

/** Replaces a symlink in a private cache. Does nothing if a command has turned its parent directory into a symlink. */
function relink(target: string, link: string): void {
  try {
    mkdirSync(dirname(link), { recursive: true });
    if (!lstatSync(dirname(link)).isDirectory()) return;
    rmSync(link, { force: true });
    symlinkSync(target, link);
  } catch {} // Another sandbox linked it first.
}
