// Locates and reads the user's settings for package managers.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { statOf } from '../../util/paths.ts';
import type { SandboxSpec } from './spec.ts';

const MAX_SETTINGS_BYTES = 1e6;

export type UserEnvironment = Pick<SandboxSpec, 'env' | 'home'>;

/** Empty for a file that is missing, too large or unreadable. */
export function readTextOrEmpty(path: string, maxBytes = MAX_SETTINGS_BYTES): string {
  const stats = statOf(path);
  try {
    return stats?.isFile() && stats.size <= maxBytes ? readFileSync(path, 'utf8') : '';
  } catch {
    return '';
  }
}

export const userConfigFolder = ({ env, home }: UserEnvironment): string =>
  env.XDG_CONFIG_HOME ?? join(home, process.platform === 'darwin' ? 'Library/Application Support' : '.config');

export const userNpmrcPath = ({ env, home }: UserEnvironment): string =>
  env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? join(home, '.npmrc');

export const npmrcPaths = (user: UserEnvironment): string[] => [
  '/etc/npmrc',
  join(user.env.npm_config_prefix ?? dirname(dirname(process.execPath)), 'etc/npmrc'),
  userNpmrcPath(user),
];

/** Environment variables override the user's file, which overrides the system's. */
export function readNpmSettings(user: UserEnvironment, files = npmrcPaths(user)): Map<string, string> {
  const inFiles = files.flatMap((file) => [
    ...readTextOrEmpty(file).matchAll(/^[ \t]*([^\s#;=]+)[ \t]*=[ \t]*"?([^"\r\n]*)/gm),
  ]);
  const inVariables = Object.entries(user.env).filter(([name]) => /^npm_config_/i.test(name));
  return new Map([
    ...inFiles.map(([, key = '', value = '']) => [key, value.trim()] as const),
    ...inVariables.map(
      ([name, value = '']) => [name.slice('npm_config_'.length).toLowerCase().replaceAll('_', '-'), value] as const,
    ),
  ]);
}

export const pipConfigPaths = (user: UserEnvironment): string[] => [
  ...['/etc/pip.conf', '/etc/xdg/pip/pip.conf', join(user.home, '.pip/pip.conf')],
  ...[join(userConfigFolder(user), 'pip/pip.conf'), user.env.PIP_CONFIG_FILE ?? ''],
];

export const cargoConfigPaths = ({ env, home }: UserEnvironment): string[] =>
  ['config', 'config.toml'].map((name) => join(env.CARGO_HOME ?? join(home, '.cargo'), name));

export const goEnvPath = (user: UserEnvironment): string => user.env.GOENV ?? join(userConfigFolder(user), 'go/env');

export const readGoProxy = (user: UserEnvironment, file = goEnvPath(user)): string =>
  user.env.GOPROXY || /^GOPROXY=(.+)/m.exec(readTextOrEmpty(file))?.[1] || 'https://proxy.golang.org,direct';

export const mavenSettingsPath = ({ home }: UserEnvironment): string => join(home, '.m2/settings.xml');

export interface MavenSettings {
  repository?: string;
  /** The XML element of that name, including its tags. Empty if there is none. */
  element(name: string): string;
}

export function readMavenSettings(user: UserEnvironment, file = mavenSettingsPath(user)): MavenSettings {
  const xml = readTextOrEmpty(file)
    .replace(/<!--.*?-->/gs, '')
    .replaceAll(/\$\{user\.home\}/g, () => user.home);
  const element = (name: string): string => new RegExp(`<${name}>.*</${name}>`, 's').exec(xml)?.[0] ?? '';
  return { element, repository: />\s*([^<]+?)\s*</.exec(element('localRepository'))?.[1] };
}
