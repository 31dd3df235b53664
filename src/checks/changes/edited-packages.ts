// Tells the files of an installed package that were edited in place from those that an installer wrote.
import { createHash } from 'node:crypto';
import { readFileSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { statOf } from '../../util/paths.ts';
import { type TimeSpan, walkChangedFiles } from './changed-since.ts';

type ChangedFile = { path: string; stats: Stats };

/** A file named like Python that is larger than this is a copy of the interpreter, not a script that imitates it. */
const MAX_SCRIPT_BYTES = 8000;

/** A line of a RECORD file: the path, the digest (which may be missing) and the size. */
const RECORD_LINE = /^"?(.+?)"?,(?:sha256=([\w-]+))?,\d*\r?$/gm;

/** npm, pnpm and Yarn write one of these files at the end of an install. Bun writes only its lock file. */
const INSTALL_STAMPS = [
  '.package-lock.json',
  '.modules.yaml',
  '.pnpm/lock.yaml',
  '.yarn-integrity',
  '.yarn-state.yml',
  '../bun.lock',
  '../bun.lockb',
];
/** Tools keep their caches beside the packages, mostly under names that start with a dot. */
const isToolCache = (name: string): boolean =>
  name === '__pycache__' || (name.startsWith('.') && name !== '.bin' && name !== '.pnpm');

export const isDependencyDir = (folder: string): boolean =>
  basename(folder) === 'node_modules' || statOf(join(folder, 'pyvenv.cfg')) !== undefined;

/** Inspects a node_modules directory or a virtual environment. The paths in `edited` are relative to `folder`. */
export async function findEditedPackages(
  folder: string,
  span: TimeSpan,
): Promise<{ edited: string[]; hasInstalled: boolean }> {
  const changed: ChangedFile[] = [];
  for await (const file of walkChangedFiles(folder, span, isToolCache)) changed.push(file);
  const isFromInstaller =
    basename(folder) === 'node_modules' ? nodeInstallerFilter(folder, span) : pythonInstallerFilter(folder, changed);
  const edited = changed.filter((file) => !isFromInstaller(file)).map(({ path }) => path);
  return { edited: edited.sort(), hasInstalled: edited.length < changed.length };
}

/** A Node installer writes a whole package, including its package.json, and writes its stamp file last. */
function nodeInstallerFilter(folder: string, span: TimeSpan): (file: ChangedFile) => boolean {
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

/**
 * Whether creating a virtual environment writes this file. The environment's `bin` is first on the check's PATH, so any
 * other program there could replace the test runner.
 */
function comesWithEnvironment(path: string, stats: Stats): boolean {
  if (path.includes('site-packages/')) return /\/_virtualenv\.\w+$/.test(path);
  if (/^bin\/(?:python|pypy|𝜋thon)/.test(path)) return stats.isSymbolicLink() || stats.size > MAX_SCRIPT_BYTES;
  return !path.startsWith('bin/') || /^bin\/(?:(?:de)?activate|pydoc)/i.test(path);
}

/** A Python installer lists each file that it writes, with its digest, in the package's RECORD file. */
function pythonInstallerFilter(folder: string, changed: ChangedFile[]): (file: ChangedFile) => boolean {
  const digests = new Map<string, string>();
  const records = changed.filter(({ path, stats }) => stats.isFile() && path.endsWith('.dist-info/RECORD'));
  for (const { path } of records) {
    const lines = readFileSync(join(folder, path), 'utf8').matchAll(RECORD_LINE);
    for (const [, name = '', digest = ''] of lines) digests.set(join(dirname(path), '..', name), digest);
  }
  const isNewEnvironment = changed.some(({ path }) => path === 'pyvenv.cfg');
  return ({ path, stats }) => {
    if (isNewEnvironment && comesWithEnvironment(path, stats)) return true;
    const digest = digests.get(path);
    if (digest === undefined) return false;
    if (digest === '' || !stats.isFile()) return true;
    const content = readFileSync(join(folder, path));
    return createHash('sha256').update(content).digest('base64url') === digest;
  };
}
