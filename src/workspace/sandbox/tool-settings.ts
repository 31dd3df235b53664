// Generates settings that make tools work in the sandbox as they do outside: the user's own settings without their
// secrets, plus the egress proxy.
import { lstatSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { entriesOf, findProgram, realPathOf, statOf } from '../../util/paths.ts';
import { accessAt, findCheckoutRoot } from './mounts.ts';
import { NODE_FETCH_PRELOAD } from './node-fetch.ts';
import { mayUseNetwork, type PathSubstitute, type SandboxSpec } from './spec.ts';
import { keepSafeLines, stripSecretProperties, stripUrlCredentials } from './strip-secrets.ts';
import {
  cargoConfigPaths,
  mavenSettingsPath,
  pipConfigPaths,
  readMavenSettings,
  readTextOrEmpty,
  userNpmrcPath,
} from './user-settings.ts';

// The keys of hidden settings files that are safe to copy into the sandbox.
const SAFE_NPM_KEYS =
  /^(?:(?:@[\w.-]+:)?registry|ca(?:file|\[\])?|nodedir|loglevel|node-linker|save-prefix|[\w-]*mirror)$/;
const SAFE_YARN_KEYS = /^(?:npmRegistryServer|(?:httpsC|c)aFilePath|nodeLinker)$/;
const SAFE_GRADLE_KEYS = /^(?:org\.gradle\.(?!project\.)[\w.-]+|systemProp\.javax\.net\.ssl\.trustStore(?:Type)?)$/;
const JAVA_PROXY_OPTION = /-D(?:https?\.proxy|socksProxy|java\.net\.socks\.)\w+=\S*/g;

type Variables = Record<string, string>;

interface ToolSettingsOptions {
  spec: SandboxSpec;
  proxyPort: number;
  /** The directory that commands use for the cache of that name. */
  cacheFolder(name: string): string;
}

interface ToolSettingsContext extends ToolSettingsOptions {
  /** Writes a file that commands can read but not change, and returns its path. */
  write(name: string, text: string): string;
  /** Like `write`, and also mounts the file over the user's file at `path`. */
  replace(path: string, name: string, text: string): string;
}

const isHidden = ({ mounts }: SandboxSpec, path: string): boolean => accessAt(mounts, realPathOf(path)) === 'hidden';
const joinOptions = (...options: (string | undefined)[]): string => options.filter(Boolean).join(' ');
const proxyUrl = (port: number): string => `http://127.0.0.1:${port}`;
const javaProxyOptions = (port: number): string =>
  ['http', 'https'].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`).join(' ');

/** Only a backend that can mount one file over another uses the returned `substitutes`. */
export function writeToolSettings(options: ToolSettingsOptions): { env: Variables; substitutes: PathSubstitute[] } {
  const substitutes: PathSubstitute[] = [];
  function write(name: string, text: string): string {
    const path = join(options.spec.scratch, `settings-${options.proxyPort}`, name);
    // An unchanged file is not rewritten, because another sandbox of the run may be reading it.
    if (statOf(path) && readTextOrEmpty(path) === text) return path;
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
  const env = { ...proxied, ...configureJavaScript(context), ...configureMaven(context), ...configureGradle(context) };
  return { env, substitutes };
}

/**
 * Points every proxy setting at the egress proxy: the user's proxy is unreachable, and its URL may hold a password.
 * Loopback bypasses the proxy, so that a command can reach a server that another command started in the sandbox.
 */
function proxyVariables({ spec, proxyPort }: ToolSettingsOptions): Variables {
  const url = proxyUrl(proxyPort);
  const standard = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: 'localhost,127.0.0.1,::1,0.0.0.0' };
  const replaced = Object.entries(spec.env).flatMap(([name, value = '']) => {
    if (/(?<!(?:^|_)no)_proxy$/i.test(name) && /:\/\/|@|:\d+\/?$/.test(value)) return [[name, url]];
    const otherOptions = value.replace(JAVA_PROXY_OPTION, '');
    return otherOptions === value ? [] : [[name, joinOptions(otherOptions.trim(), javaProxyOptions(proxyPort))]];
  });
  const namesProxy = (files: string[]): boolean =>
    files.some((file) => /^\s*proxy\s*[=:]/m.test(readTextOrEmpty(file)));
  return {
    ...Object.fromEntries(replaced),
    ...Object.fromEntries(
      Object.entries(standard).flatMap(([name, value]) => [name, name.toUpperCase()].map((each) => [each, value])),
    ),
    ...(namesProxy(pipConfigPaths(spec)) && { PIP_PROXY: url }),
    ...(namesProxy(cargoConfigPaths(spec)) && { CARGO_HTTP_PROXY: url }),
  };
}

function configureJavaScript({ spec, proxyPort, cacheFolder, write, replace }: ToolSettingsContext): Variables {
  const npmrc = userNpmrcPath(spec);
  const yarnrc = join(spec.home, '.yarnrc.yml');
  const existsButHidden = (path: string): boolean => Boolean(statOf(path)) && isHidden(spec, path);
  const projectHas = (name: string): boolean =>
    [spec.root, findCheckoutRoot(spec.root)].some((folder) => statOf(join(folder, name)));
  if (existsButHidden(yarnrc))
    replace(yarnrc, 'yarnrc.yml', keepSafeLines(readTextOrEmpty(yarnrc), ':', SAFE_YARN_KEYS));

  const env: Variables = { npm_config_update_notifier: 'false' };
  if (existsButHidden(npmrc))
    env.npm_config_userconfig = replace(npmrc, 'npmrc', keepSafeLines(readTextOrEmpty(npmrc), '=', SAFE_NPM_KEYS));
  // pnpm cannot hard-link across mounts, so by default it would create a new store in the workspace. The store is set
  // only for pnpm projects, because npm warns about the setting.
  if (projectHas('pnpm-lock.yaml')) {
    env.npm_config_store_dir = cacheFolder('pnpm-store');
    env.pnpm_config_store_dir = cacheFolder('pnpm-store');
  }
  if (!mayUseNetwork(spec)) return env;

  if (projectHas('yarn.lock')) {
    env.YARN_HTTP_PROXY = proxyUrl(proxyPort);
    env.YARN_HTTPS_PROXY = proxyUrl(proxyPort);
  }
  const preload = write('node-fetch.cjs', NODE_FETCH_PRELOAD);
  env.NODE_OPTIONS = joinOptions(spec.env.NODE_OPTIONS, `--require ${JSON.stringify(preload)}`);
  return env;
}

/**
 * Maven reads its proxy from ~/.m2/settings.xml, and before 3.9 no variable can name another file. So it gets a home
 * directory with generated settings, and symlinks to everything else in the user's home.
 */
function configureMaven({ spec, proxyPort, cacheFolder, replace }: ToolSettingsContext): Variables {
  const { env, home, root } = spec;
  if (!statOf(join(root, 'mvnw')) && !findProgram('mvn', env)) return {};
  const { element, repository: userRepository = join(home, '.m2/repository') } = readMavenSettings(spec);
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
    isHidden(spec, mavenSettingsPath(spec))
      ? stripUrlCredentials(mirrors + stripSecretProperties(profiles))
      : mirrors + profiles + element('servers'),
    ...['offline', 'pluginGroups', 'activeProfiles'].map(element),
  ];
  const settings = replace(
    mavenSettingsPath(spec),
    'maven/.m2/settings.xml',
    `<settings>\n${xml.join('\n')}\n</settings>\n`,
  );

  const mavenHome = dirname(dirname(settings));
  for (const folder of ['', '.m2']) {
    const present = new Set(entriesOf(join(mavenHome, folder)).map(({ name }) => name));
    for (const { name } of entriesOf(join(home, folder)))
      if (!present.has(name)) symlinkSync(join(home, folder, name), join(mavenHome, folder, name));
  }
  const options = [`-Duser.home=${mavenHome}`];
  if (repository !== userRepository && statOf(userRepository))
    options.push(`-Dmaven.repo.local.tail=${userRepository}`);
  // Maven's start script splits MAVEN_OPTS at whitespace, so an option that contains any cannot be passed.
  const passable = options.filter((option) => !/\s/.test(option));
  return { MAVEN_OPTS: joinOptions(env.MAVEN_OPTS, ...passable, javaProxyOptions(proxyPort)) };
}

function configureGradle({ spec, proxyPort, cacheFolder, replace }: ToolSettingsContext): Variables {
  const properties = join(spec.env.GRADLE_USER_HOME ?? join(spec.home, '.gradle'), 'gradle.properties');
  if (statOf(properties)) {
    const source = isHidden(spec, properties)
      ? replace(properties, 'gradle.properties', keepSafeLines(readTextOrEmpty(properties), '=', SAFE_GRADLE_KEYS))
      : properties;
    const link = join(cacheFolder('gradle'), 'gradle.properties');
    if (link !== properties) replaceSymlink(source, link);
  }
  return {
    // Java takes the home directory from the user's account, which may differ from HOME.
    GRADLE_USER_HOME: cacheFolder('gradle'),
    ...(mayUseNetwork(spec) && {
      GRADLE_OPTS: joinOptions(spec.env.GRADLE_OPTS, javaProxyOptions(proxyPort)),
    }),
  };
}

/** Replaces a symlink in a private cache. Does nothing if a command has turned its parent directory into a symlink. */
function replaceSymlink(target: string, link: string): void {
  try {
    mkdirSync(dirname(link), { recursive: true });
    if (!lstatSync(dirname(link)).isDirectory()) return;
    rmSync(link, { force: true });
    symlinkSync(target, link);
  } catch {} // Another sandbox linked it first.
}
