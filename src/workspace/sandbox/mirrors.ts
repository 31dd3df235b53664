// Finds the mirrors that the user has configured for a package registry. Allowing the registry's host group allows them
// too.

import { join } from 'node:path';
import type { Mount } from '../../core/workspace.ts';
import { realPathOf } from '../../util/paths.ts';
import { accessIn } from './mounts.ts';
import {
  cargoFilesOf,
  configFolderOf,
  goFileOf,
  goProxyOf,
  mavenFileOf,
  mavenSettings,
  npmrcFilesOf,
  npmSettings,
  pipFilesOf,
  textOf,
  type User,
} from './user-settings.ts';

const PYPI_VARIABLES = /^(?:(?:PIP|UV)_(?:EXTRA_)?INDEX_URL|UV_(?:DEFAULT_)?INDEX)$/;

/**
 * The parts of the user's settings whose URLs are mirrors for `group`. `trusted` drops the files that the model can
 * write.
 */
function textsOf(group: string, user: User, trusted: (files: string[]) => string[]): string[] {
  const linesIn = (files: string[], pattern: RegExp): string[] =>
    trusted(files).flatMap((file) => textOf(file).match(pattern) ?? []);
  const variables = (names: RegExp): string[] =>
    Object.entries(user.env).flatMap(([name, value = '']) => (names.test(name) ? value : []));

  switch (group) {
    case 'npm':
      return [
        ...[...npmSettings(user, trusted(npmrcFilesOf(user)))].flatMap(([key, value]) =>
          /^(?:@.+:)?registry$/.test(key) ? value : [],
        ),
        ...linesIn([join(user.home, '.yarnrc.yml')], /^npmRegistryServer:.*/gm),
        ...variables(/^(?:COREPACK_NPM_REGISTRY|YARN_NPM_REGISTRY_SERVER|YARN_REGISTRY)$/),
      ];
    case 'pypi':
      return [
        ...linesIn(pipFilesOf(user), /^[ \t]*(?:extra[-_])?index[-_]url\b.*(?:\n[ \t]+https?:.*)*/gm),
        ...linesIn([join(configFolderOf(user), 'uv/uv.toml')], /^[ \t]*(?:(?:extra-)?index-)?url\b.*/gm),
        ...variables(PYPI_VARIABLES),
      ];
    case 'crates':
      return linesIn(cargoFilesOf(user), /^[ \t]*(?:registry|index)[ \t]*=.*/gm);
    case 'go':
      return [goProxyOf(user, trusted([goFileOf(user)])[0] ?? '')];
    case 'maven':
      return trusted([mavenFileOf(user)]).flatMap((file) => mavenSettings(user, file).element('mirrors'));
    default:
      return [];
  }
}

/** Returns each mirror as HOST:PORT. */
export function mirrorsOf(groups: string[], user: User, mounts: Mount[]): string[] {
  const trusted = (files: string[]): string[] =>
    files.filter((file) => file && accessIn(mounts, realPathOf(file)) !== 'rw');
  const urls = groups
    .flatMap((group) => textsOf(group, user, trusted))
    .flatMap((text) => text.match(/https?:\/\/[^\s"'<>,|]+/g) ?? [])
    .flatMap((text) => (URL.canParse(text) ? new URL(text) : []));
  return [
    ...new Set(urls.map(({ hostname, port, protocol }) => `${hostname}:${port || (protocol === 'http:' ? 80 : 443)}`)),
  ];
}
