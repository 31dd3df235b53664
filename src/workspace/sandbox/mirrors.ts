// Finds the mirrors that the user has configured for a package registry. Allowing the registry's host group allows them
// too.

import { join } from 'node:path';
import type { Mount } from '../../core/workspace.ts';
import { realPathOf } from '../../util/paths.ts';
import { accessAt } from './mounts.ts';
import {
  cargoConfigPaths,
  goEnvPath,
  mavenSettingsPath,
  npmrcPaths,
  pipConfigPaths,
  readGoProxy,
  readMavenSettings,
  readNpmSettings,
  readTextOrEmpty,
  type UserEnvironment,
  userConfigFolder,
} from './user-settings.ts';

const PYPI_VARIABLES = /^(?:(?:PIP|UV)_(?:EXTRA_)?INDEX_URL|UV_(?:DEFAULT_)?INDEX)$/;

/**
 * The parts of the user's settings whose URLs are mirrors for `group`. `trusted` drops the files that the model can
 * write.
 */
function readMirrorSettings(group: string, user: UserEnvironment, trusted: (files: string[]) => string[]): string[] {
  const matchingLines = (files: string[], pattern: RegExp): string[] =>
    trusted(files).flatMap((file) => readTextOrEmpty(file).match(pattern) ?? []);
  const matchingVariables = (names: RegExp): string[] =>
    Object.entries(user.env).flatMap(([name, value = '']) => (names.test(name) ? value : []));

  switch (group) {
    case 'npm':
      return [
        ...[...readNpmSettings(user, trusted(npmrcPaths(user)))].flatMap(([key, value]) =>
          /^(?:@.+:)?registry$/.test(key) ? value : [],
        ),
        ...matchingLines([join(user.home, '.yarnrc.yml')], /^npmRegistryServer:.*/gm),
        ...matchingVariables(/^(?:COREPACK_NPM_REGISTRY|YARN_NPM_REGISTRY_SERVER|YARN_REGISTRY)$/),
      ];
    case 'pypi':
      return [
        ...matchingLines(pipConfigPaths(user), /^[ \t]*(?:extra[-_])?index[-_]url\b.*(?:\n[ \t]+https?:.*)*/gm),
        ...matchingLines([join(userConfigFolder(user), 'uv/uv.toml')], /^[ \t]*(?:(?:extra-)?index-)?url\b.*/gm),
        ...matchingVariables(PYPI_VARIABLES),
      ];
    case 'crates':
      return matchingLines(cargoConfigPaths(user), /^[ \t]*(?:registry|index)[ \t]*=.*/gm);
    case 'go':
      return [readGoProxy(user, trusted([goEnvPath(user)])[0] ?? '')];
    case 'maven':
      return trusted([mavenSettingsPath(user)]).flatMap((file) => readMavenSettings(user, file).element('mirrors'));
    default:
      return [];
  }
}

/** Returns each mirror as HOST:PORT. */
export function findMirrorHosts(groups: string[], user: UserEnvironment, mounts: Mount[]): string[] {
  const trusted = (files: string[]): string[] =>
    files.filter((file) => file && accessAt(mounts, realPathOf(file)) !== 'rw');
  const urls = groups
    .flatMap((group) => readMirrorSettings(group, user, trusted))
    .flatMap((text) => text.match(/https?:\/\/[^\s"'<>,|]+/g) ?? [])
    .flatMap((text) => (URL.canParse(text) ? new URL(text) : []));
  return [
    ...new Set(urls.map(({ hostname, port, protocol }) => `${hostname}:${port || (protocol === 'http:' ? 80 : 443)}`)),
  ];
}
