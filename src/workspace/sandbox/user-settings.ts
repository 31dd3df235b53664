// Reading the user's settings for package managers, and making versions of them that hold no secret.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { statOf } from '../../util/paths.ts';
import type { SandboxSpec } from './spec.ts';

const MAX_SETTINGS_BYTES = 1e6;

export type User = Pick<SandboxSpec, 'env' | 'home'>;

/** Empty for a file that is missing, too large or not to be read. */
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

/** Variables beat the user's file, which beats the machine's. */
export function npmSettings(user: User, files = npmrcFilesOf(user)): Map<string, string> {
  const inFiles = files.flatMap((file) => [...textOf(file).matchAll(/^[ \t]*([^\s#;=]+)[ \t]*=[ \t]*"?([^"\r\n]*)/gm)]);
  const inVariables = Object.entries(user.env).filter(([name]) => /^npm_config_/i.test(name));
  return new Map([
    ...inFiles.map(([, key = '', value = '']) => [key, value.trim()] as const),
    ...inVariables.map(([name, value = '']) => [name.slice(11).toLowerCase().replaceAll('_', '-'), value] as const),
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
  /** The element of that name, with its tags. Empty where there is none. */
  element(name: string): string;
}

export function mavenSettings(user: User, file = mavenFileOf(user)): MavenSettings {
  const xml = textOf(file)
    .replace(/<!--.*?-->/gs, '')
    .replaceAll(/\$\{user\.home\}/g, () => user.home);
  const element = (name: string): string => new RegExp(`<${name}>.*</${name}>`, 's').exec(xml)?.[0] ?? '';
  return { element, repository: />\s*([^<]+?)\s*</.exec(element('localRepository'))?.[1] };
}

/** A value that cannot be a secret, whatever its name. */
const PLAIN = /^["']?(?:true|false|\d{1,3})["']?$/;

export const withoutLogins = (text: string): string => text.replace(/(:\/\/)[^\s/<>"']*@/g, '$1');

/** Of lines like `key=value` or `key: value`, those with a plain value or with a key that is known to be harmless. */
export function harmlessLines(text: string, separator: '=' | ':', harmlessKeys: RegExp): string {
  const lines = text.split(/\r?\n/).filter((line) => {
    const at = line.indexOf(separator);
    // In YAML, an indented line belongs to the one above it.
    const [key, value] = [line.slice(0, at)[separator === ':' ? 'trimEnd' : 'trim'](), line.slice(at + 1).trim()];
    if (at < 0 || !/^[@\w]/.test(key) || /auth|pass|secret|token|proxy/i.test(key)) return false;
    return (
      PLAIN.test(value) ||
      (harmlessKeys.test(key) && !/pass|secret|token|proxy/i.test(value.replace(/^\S*:\/\/\S*$/, '')))
    );
  });
  return withoutLogins(`${lines.join('\n')}\n`);
}

/** Profiles hold repositories, but also properties such as a passphrase. */
export const harmlessProfiles = (xml: string): string =>
  xml.replace(/<properties>.*?<\/properties>/gs, (properties) => {
    const entries = [...properties.matchAll(/<([\w.-]+)>\s*([^<]*?)\s*<\/\1>/g)];
    const kept = entries.filter(([, , value = '']) => PLAIN.test(value) || /^\w+:\/\/[^?]*$/.test(value));
    return `<properties>${kept.map(([entry]) => entry).join('')}</properties>`;
  });
