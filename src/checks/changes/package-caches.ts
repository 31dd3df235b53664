// Finds dependencies that were edited in a package manager's cache, outside the workspace.
import { join } from 'node:path';
import { statOf } from '../../util/paths.ts';
import { type TimeSpan, walkChangedFiles } from './changed-since.ts';
import { findEditedPackages } from './edited-packages.ts';

/** These cache directories are large and hold no code that is imported, so they are not searched. */
const SKIPPED_DIRS = /^(?:go-build|_cacache|http(?:-v2)?|ms-playwright|__pycache__)$/;

/**
 * Covers Python virtual environments (such as Poetry's), Cargo's crates and Go's modules. Each returned path is
 * relative to its cache directory.
 */
export async function findEditsInCaches(folders: readonly string[], span: TimeSpan): Promise<string[]> {
  const edited: string[] = [];
  for (const folder of folders) {
    const changedAt = (path: string): number => statOf(join(folder, path))?.ctimeMs ?? 0;
    const environments = new Set<string>();
    for await (const { path, stats } of walkChangedFiles(folder, span, (name) => SKIPPED_DIRS.test(name))) {
      const [, environment] = /^(.*\/(?:virtualenvs|env)\/.*?)\/lib\/python[^/]*\/site-packages\//.exec(path) ?? [];
      if (environment) environments.add(environment);
      // Cargo writes .cargo-ok after it unpacks a crate, so a file that is newer was edited.
      const [crate] = /^.*\/registry\/src\/[^/]+\/[^/]+(?=\/)/.exec(path) ?? [];
      if (crate && changedAt(`${crate}/.cargo-ok`) < stats.ctimeMs) edited.push(path);
      // Go writes the .ziphash file when it downloads a module, so a change without a download is an edit.
      const [, top, name, version] = /^(.*\/pkg\/mod)\/(?!cache\/)([^@]+)@([^/]+)\//.exec(path) ?? [];
      if (top && changedAt(`${top}/cache/download/${name}/@v/${version}.ziphash`) <= span.from) edited.push(path);
    }
    for (const environment of environments)
      for (const path of (await findEditedPackages(join(folder, environment), span)).edited)
        edited.push(join(environment, path));
  }
  return edited.sort();
}
