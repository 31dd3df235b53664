// Tells the files that a project's instructions or skills must never bring into the prompt.
import { relative } from 'node:path';
import { settingsFileKind } from '../../core/secrets/settings-files.ts';
import { isInside } from '../../util/paths.ts';
import { credentialPaths } from '../sandbox/mounts.ts';

/** Whether the real path is an env file, a key, a login or a file of git's. `top` is the root of the project. */
export function mayHoldSecrets(real: string, top: string, home?: string): boolean {
  if (/\.md$/i.test(real)) return false;
  return (
    settingsFileKind(isInside(top, real) ? relative(top, real) : real) === 'secrets' ||
    /\/\.git\/|^\/proc\/|(?:secret|credential)s?\.(?:json|ya?ml|toml|ini|txt)$/i.test(real) ||
    (home !== undefined && credentialPaths(home).some((each) => isInside(each, real)))
  );
}
