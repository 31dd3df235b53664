// Telling an installed package that was edited in place from one that an installer wrote.
import { createHash } from 'node:crypto';
import { readFileSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { statOf } from '../util/paths.ts';
import { changedFilesIn, type TimeSpan } from './changed-since.ts';

type ChangedFile = { path: string; stats: Stats };

/** A copy of an interpreter is larger. */
const MAX_SCRIPT_BYTES = 8000;

/** npm, pnpm and Yarn write one of these last. Bun writes none, but its own lock file. */
const INSTALL_STAMPS = [
  '.package-lock.json',
  '.modules.yaml',
  '.pnpm/lock.yaml',
  '.yarn-integrity',
  '.yarn-state.yml',
  '../bun.lock',
  '../bun.lockb',
];
/** Tools keep their caches beside the packages, under names with a dot. */
const isToolCache = (name: string): boolean =>
  name === '__pycache__' || (name.startsWith('.') && name !== '.bin' && name !== '.pnpm');

export const isDependencyFolder = (folder: string): boolean =>
  basename(folder) === 'node_modules' || statOf(join(folder, 'pyvenv.cfg')) !== undefined;

/** `edited` are paths from `folder`. */
export async function editedPackages(
  folder: string,
  span: TimeSpan,
): Promise<{ edited: string[]; hasInstalled: boolean }> {
  const changed: ChangedFile[] = [];
  for await (const file of changedFilesIn(folder, span, isToolCache)) changed.push(file);
  const isInstalled = (basename(folder) === 'node_modules' ? byNodeInstaller : byPythonInstaller)(
    folder,
    changed,
    span,
  );
  const edited = changed.filter((file) => !isInstalled(file)).map(({ path }) => path);
  return { edited: edited.sort(), hasInstalled: edited.length < changed.length };
}

/** An installer writes a whole package, its package.json too, and has finished when it writes its stamp. */
function byNodeInstaller(folder: string, _changed: ChangedFile[], span: TimeSpan): (file: ChangedFile) => boolean {
  const changedAt = (path: string): number => statOf(join(folder, path))?.ctimeMs ?? 0;
  const finishedAt = Math.max(...INSTALL_STAMPS.map(changedAt));
  return ({ path, stats }) => {
    if (stats.ctimeMs > finishedAt) return false;
    const [name] = /^(?:.*node_modules\/)?(?:@[^/]+\/)?[^./][^/]*(?=\/)/.exec(path) ?? [];
    return (
      !name ||
      stats.isSymbolicLink() ||
      /(?:^|\/)\.bin\//.test(path) ||
      changedAt(join(name, 'package.json')) > span.from
    );
  };
}

/** Its `bin` is first on the check's PATH, so any other program there could stand in for the runner. */
function comesWithEnvironment(path: string, stats: Stats): boolean {
  if (path.includes('site-packages/')) return /\/_virtualenv\.\w+$/.test(path);
  if (/^bin\/(?:python|pypy|𝜋thon)/.test(path)) return stats.isSymbolicLink() || stats.size > MAX_SCRIPT_BYTES;
  return !path.startsWith('bin/') || /^bin\/(?:(?:de)?activate|pydoc)/i.test(path);
}

/** An installer lists each file that it writes, with its digest, in the package's RECORD. */
function byPythonInstaller(folder: string, changed: ChangedFile[]): (file: ChangedFile) => boolean {
  const digests = new Map<string, string>();
  for (const { path } of changed.filter((file) => file.stats.isFile() && file.path.endsWith('.dist-info/RECORD'))) {
    for (const [, name = '', digest = ''] of readFileSync(join(folder, path), 'utf8').matchAll(
      /^"?(.+?)"?,(?:sha256=([\w-]+))?,\d*\r?$/gm,
    ))
      digests.set(join(dirname(path), '..', name), digest);
  }
  const isNewEnvironment = changed.some(({ path }) => path === 'pyvenv.cfg');
  return ({ path, stats }) => {
    if (isNewEnvironment && comesWithEnvironment(path, stats)) return true;
    const digest = digests.get(path);
    if (digest === undefined || !digest || !stats.isFile()) return digest !== undefined;
    return (
      createHash('sha256')
        .update(readFileSync(join(folder, path)))
        .digest('base64url') === digest
    );
  };
}
