// Locates and reads the user's settings for package managers.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { statOf } from '../../util/paths.ts';
import type { SandboxSpec } from './spec.ts';

const MAX_SETTINGS_BYTES = 1e6;

export type User = Pick<SandboxSpec, 'env' | 'home'>;

/** Empty for a file that is missing, too large or unreadable. */
export function textOf(path: string, maxBytes = MAX_SETTINGS_BYTES): string {
  const stats = statOf(path);
  try {
    return stats?.isFile() && stats.size <= maxBytes ? readFileSync(path, 'utf8') : '';
  } catch {
    return '';
  }
}

export const configFolderOf = ({ env, home }: User): string =>
  env.XDG_CONFIG_HOME ?? join(home, process.platform === 'darwin' ? 'Library/Application Support' : '.config');

export const npmrcOf = ({ env, home }: User): string =>
  env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG ?? join(home, '.npmrc');

export const npmrcFilesOf = (user: User): string[] => [
  '/etc/npmrc',
  join(user.env.npm_config_prefix ?? dirname(dirname(process.execPath)), 'etc/npmrc'),
  npmrcOf(user),
];

/** Environment variables override the user's file, which overrides the system's. */
export function npmSettings(user: User, files = npmrcFilesOf(user)): Map<string, string> {
  const inFiles = files.flatMap((file) => [...textOf(file).matchAll(/^[ \t]*([^\s#;=]+)[ \t]*=[ \t]*"?([^"\r\n]*)/gm)]);
  const inVariables = Object.entries(user.env).filter(([name]) => /^npm_config_/i.test(name));
  return new Map([
    ...inFiles.map(([, key = '', value = '']) => [key, value.trim()] as const),
    ...inVariables.map(
      ([name, value = '']) => [name.slice('npm_config_'.length).toLowerCase().replaceAll('_', '-'), value] as const,
    ),
  ]);
}

export const pipFilesOf = (user: User): string[] => [
  ...['/etc/pip.conf', '/etc/xdg/pip/pip.conf', join(user.home, '.pip/pip.conf')],
  ...[join(configFolderOf(user), 'pip/pip.conf'), user.env.PIP_CONFIG_FILE ?? ''],
];

export const cargoFilesOf = ({ env, home }: User): string[] =>
  ['config', 'config.toml'].map((name) => join(env.CARGO_HOME ?? join(home, '.cargo'), name));

export const goFileOf = (user: User): string => user.env.GOENV ?? join(configFolderOf(user), 'go/env');

export const goProxyOf = (user: User, file = goFileOf(user)): string =>
  user.env.GOPROXY || /^GOPROXY=(.+)/m.exec(textOf(file))?.[1] || 'https://proxy.golang.org,direct';

export const mavenFileOf = ({ home }: User): string => join(home, '.m2/settings.xml');

export interface MavenSettings {
  repository?: string;
  /** The XML element of that name, including its tags. Empty if there is none. */
  element(name: string): string;
}

export function mavenSettings(user: User, file = mavenFileOf(user)): MavenSettings {
  const xml = textOf(file)
    .replace(/<!--.*?-->/gs, '')
    .replaceAll(/\$\{user\.home\}/g, () => user.home);
  const element = (name: string): string => new RegExp(`<${name}>.*</${name}>`, 's').exec(xml)?.[0] ?? '';
  return { element, repository: />\s*([^<]+?)\s*</.exec(element('localRepository'))?.[1] };
}
