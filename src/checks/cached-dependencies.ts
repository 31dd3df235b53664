// Finding dependencies that were edited where a package manager keeps them, outside the workspace.
import { join } from 'node:path';
import { statOf } from '../util/paths.ts';
import { changedFilesIn, type TimeSpan } from './changed-since.ts';
import { editedPackages } from './dependencies.ts';

/** They are large, and hold nothing that is imported. */
const NO_SOURCES = /^(?:go-build|_cacache|http(?:-v2)?|ms-playwright|__pycache__)$/;

/** As paths within the caches. Poetry's and other virtual environments, Cargo's crates and Go's modules are known. */
export async function editedInCaches(folders: readonly string[], span: TimeSpan): Promise<string[]> {
  const edited: string[] = [];
  for (const folder of folders) {
    const changedAt = (path: string): number => statOf(join(folder, path))?.ctimeMs ?? 0;
    const environments = new Set<string>();
    for await (const { path, stats } of changedFilesIn(folder, span, (name) => NO_SOURCES.test(name))) {
      const [, environment] = /^(.*\/(?:virtualenvs|env)\/.*?)\/lib\/python[^/]*\/site-packages\//.exec(path) ?? [];
      if (environment) environments.add(environment);
      // Cargo writes this mark when it has unpacked a crate, and Go that one when it has fetched a module.
      const [crate] = /^.*\/registry\/src\/[^/]+\/[^/]+(?=\/)/.exec(path) ?? [];
      if (crate && changedAt(`${crate}/.cargo-ok`) < stats.ctimeMs) edited.push(path);
      const [, top, name, version] = /^(.*\/pkg\/mod)\/(?!cache\/)([^@]+)@([^/]+)\//.exec(path) ?? [];
      if (top && changedAt(`${top}/cache/download/${name}/@v/${version}.ziphash`) <= span.from) edited.push(path);
    }
    for (const environment of environments)
      for (const path of (await editedPackages(join(folder, environment), span)).edited)
        edited.push(join(environment, path));
  }
  return edited.sort();
}
