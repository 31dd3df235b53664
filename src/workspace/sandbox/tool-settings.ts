// Settings that make tools work in the sandbox as they do outside: the user's own without their secrets, and the sandbox's proxy.
import { lstatSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findProgram, statOf } from '../../util/paths.ts';
import { entriesOf, realPathOf } from './cache-folders.ts';
import { accessIn, topOfRepository } from './mounts.ts';
import { NODE_FETCH_PRELOAD } from './node-fetch.ts';
import type { SandboxSpec, Substitute } from './spec.ts';
import {
  cargoFilesOf,
  harmlessLines,
  harmlessProfiles,
  mavenFileOf,
  mavenSettings,
  npmrcOf,
  pipFilesOf,
  textOf,
  withoutLogins,
} from './user-settings.ts';

const NPM_KEYS = /^(?:(?:@[\w.-]+:)?registry|ca(?:file|\[\])?|nodedir|loglevel|node-linker|save-prefix|[\w-]*mirror)$/;
const YARN_KEYS = /^(?:npmRegistryServer|(?:httpsC|c)aFilePath|nodeLinker)$/;
const GRADLE_KEYS = /^(?:org\.gradle\.(?!project\.)[\w.-]+|systemProp\.javax\.net\.ssl\.trustStore(?:Type)?)$/;
const JAVA_PROXY_OPTION = /-D(?:https?\.proxy|socksProxy|java\.net\.socks\.)\w+=\S*/g;

type Variables = Record<string, string>;

/** What the settings are made for. */
interface Sandboxed {
  box: SandboxSpec;
  proxyPort: number;
  /** The folder that commands use for the cache of that name. */
  cacheFolder(name: string): string;
}

interface Context extends Sandboxed {
  /** Write a file that commands can read and not change. Returns its path. */
  write(name: string, text: string): string;
  /** The same, to be shown in place of a file of the user's that is hidden. */
  replace(path: string, name: string, text: string): string;
}

const isHidden = ({ mounts }: SandboxSpec, path: string): boolean => accessIn(mounts, realPathOf(path)) === 'hidden';
const joined = (...words: (string | false | undefined)[]): string => words.filter(Boolean).join(' ');
const proxyAt = (port: number): string => `http://127.0.0.1:${port}`;
const javaProxy = (port: number): string =>
  ['http', 'https'].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`).join(' ');

/** `substitutes` are for a sandbox that can show one file in place of another. */
export function toolSettings(given: Sandboxed): { env: Variables; substitutes: Substitute[] } {
  const substitutes: Substitute[] = [];
  function write(name: string, text: string): string {
    const path = join(given.box.scratch, `settings-${given.proxyPort}`, name);
    // Another sandbox of the run may be reading it.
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
  const proxied = proxyVariables(given);
  const context = { ...given, box: { ...given.box, env: { ...given.box.env, ...proxied } }, write, replace };
  return { env: Object.assign(proxied, ...[javaScript, maven, gradle].map((each) => each(context))), substitutes };
}

/**
 * Every setting that names a proxy gets the sandbox's in its place: the user's cannot be reached, and may hold a password.
 * Loopback is left to the sandbox's own, so that a command can reach a server that another has started.
 */
function proxyVariables({ box, proxyPort }: Sandboxed): Variables {
  const url = proxyAt(proxyPort);
  const usual = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: 'localhost,127.0.0.1,::1,0.0.0.0' };
  const replaced = Object.entries(box.env).flatMap(([name, value = '']) => {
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
    ...(namesProxy(pipFilesOf(box)) && { PIP_PROXY: url }),
    ...(namesProxy(cargoFilesOf(box)) && { CARGO_HTTP_PROXY: url }),
  };
}

function javaScript({ box, proxyPort, cacheFolder, write, replace }: Context): Variables {
  const [npmrc, yarnrc] = [npmrcOf(box), join(box.home, '.yarnrc.yml')];
  const isThereAndHidden = (path: string): boolean => Boolean(statOf(path)) && isHidden(box, path);
  const usesFile = (name: string): boolean =>
    [box.root, topOfRepository(box.root)].some((folder) => statOf(join(folder, name)));
  if (isThereAndHidden(yarnrc)) replace(yarnrc, 'yarnrc.yml', harmlessLines(textOf(yarnrc), ':', YARN_KEYS));
  const isOnline = box.allowedHosts.length > 0;
  const preload = isOnline && `--require ${JSON.stringify(write('node-fetch.cjs', NODE_FETCH_PRELOAD))}`;
  return {
    npm_config_update_notifier: 'false',
    ...(isThereAndHidden(npmrc) && {
      npm_config_userconfig: replace(npmrc, 'npmrc', harmlessLines(textOf(npmrc), '=', NPM_KEYS)),
    }),
    // pnpm would make a new store in the workspace, as it cannot link from another mount. npm warns of this setting.
    ...(usesFile('pnpm-lock.yaml') && {
      npm_config_store_dir: cacheFolder('pnpm-store'),
      pnpm_config_store_dir: cacheFolder('pnpm-store'),
    }),
    ...(isOnline &&
      usesFile('yarn.lock') && { YARN_HTTP_PROXY: proxyAt(proxyPort), YARN_HTTPS_PROXY: proxyAt(proxyPort) }),
    ...(preload && { NODE_OPTIONS: joined(box.env.NODE_OPTIONS, preload) }),
  };
}

/**
 * Maven takes its proxy from ~/.m2/settings.xml, and before 3.9 no variable names another file. So it is given a home
 * folder with new settings, and links to all else in the user's.
 */
function maven({ box, proxyPort, cacheFolder, replace }: Context): Variables {
  const { env, home, root } = box;
  if (!statOf(join(root, 'mvnw')) && !findProgram('mvn', env)) return {};
  const { element, repository: usersRepository = join(home, '.m2/repository') } = mavenSettings(box);
  const repository = cacheFolder('maven');
  const proxies = ['http', 'https'].map(
    (scheme) =>
      `<proxy><id>sandbox-${scheme}</id><protocol>${scheme}</protocol><host>127.0.0.1</host><port>${proxyPort}</port><nonProxyHosts>localhost|127.0.0.1</nonProxyHosts></proxy>`,
  );
  const [mirrors, profiles] = [element('mirrors'), element('profiles')];
  const xml = [
    `<localRepository>${repository.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</localRepository>`,
    `<proxies>${proxies.join('')}</proxies>`,
    isHidden(box, mavenFileOf(box))
      ? withoutLogins(mirrors + harmlessProfiles(profiles))
      : mirrors + profiles + element('servers'),
    ...['offline', 'pluginGroups', 'activeProfiles'].map(element),
  ];
  const settings = replace(mavenFileOf(box), 'maven/.m2/settings.xml', `<settings>\n${xml.join('\n')}\n</settings>\n`);

  const ownHome = dirname(dirname(settings));
  for (const folder of ['', '.m2']) {
    const present = new Set(entriesOf(join(ownHome, folder)).map(({ name }) => name));
    for (const { name } of entriesOf(join(home, folder)))
      if (!present.has(name)) symlinkSync(join(home, folder, name), join(ownHome, folder, name));
  }
  const tail =
    repository !== usersRepository && statOf(usersRepository) && `-Dmaven.repo.local.tail=${usersRepository}`;
  // Maven's script splits the variable at spaces.
  const options = [`-Duser.home=${ownHome}`, tail].filter((option) => option && !/\s/.test(option));
  return { MAVEN_OPTS: joined(env.MAVEN_OPTS, ...options, javaProxy(proxyPort)) };
}

function gradle({ box, proxyPort, cacheFolder, replace }: Context): Variables {
  const properties = join(box.env.GRADLE_USER_HOME ?? join(box.home, '.gradle'), 'gradle.properties');
  if (statOf(properties)) {
    const source = isHidden(box, properties)
      ? replace(properties, 'gradle.properties', harmlessLines(textOf(properties), '=', GRADLE_KEYS))
      : properties;
    const link = join(cacheFolder('gradle'), 'gradle.properties');
    if (link !== properties) relink(source, link);
  }
  return {
    // Java takes the home folder from the account, which need not be the one that HOME names.
    GRADLE_USER_HOME: cacheFolder('gradle'),
    ...(box.allowedHosts.length > 0 && { GRADLE_OPTS: joined(box.env.GRADLE_OPTS, javaProxy(proxyPort)) }),
  };
}

/** In a private cache, where a command may have put a link in place of the folder. */
function relink(target: string, link: string): void {
  try {
    mkdirSync(dirname(link), { recursive: true });
    if (!lstatSync(dirname(link)).isDirectory()) return;
    rmSync(link, { force: true });
    symlinkSync(target, link);
  } catch {} // Another sandbox was quicker.
}
