// Which ignore files above a directory apply to a search of it. Left alone, ripgrep reads all of them up to the root of
// the file system, so the `*` that keeps a home directory's dotfiles tidy would hide every project below it.

import { constants, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import ignore from 'ignore';
import { ancestorsOf, canAccess, isInside, realPathOf, statOf } from '../../util/paths.ts';

/** ripgrep stops at a repository's top for .gitignore, but not for these. */
const RIPGREP_IGNORE_FILES = ['.ignore', '.rgignore'];
const ONLY_RULES_WITHIN = ['--no-require-git', '--no-ignore-parent'];

const hasFileAbove = (folder: string, names: string[]): boolean =>
  ancestorsOf(folder).some((parent) => names.some((name) => statOf(join(parent, name))));

/**
 * ripgrep's flags for a search of `searched`. The rules end at the top of its repository, or outside one at the
 * workspace's `root`. A repository that ignores the directory itself has no say within it.
 */
export function ignoreFlags(searched: string, root: string): string[] {
  const folder = realPathOf(searched);
  const top = [folder, ...ancestorsOf(folder)].find((each) => statOf(join(each, '.git')));
  if (!top) {
    const isClearAbove = isInside(root, folder) && !hasFileAbove(root, ['.gitignore', ...RIPGREP_IGNORE_FILES]);
    return isClearAbove ? ['--no-require-git'] : ONLY_RULES_WITHIN;
  }
  if (top === folder) return ['--no-ignore-parent'];
  if (isIgnoredFolder(top, folder)) return ONLY_RULES_WITHIN;
  return hasFileAbove(top, RIPGREP_IGNORE_FILES) ? ['--no-ignore-dot'] : [];
}

/** The nearest rule that matches decides. */
function isIgnoredFolder(top: string, folder: string): boolean {
  for (const parent of ancestorsOf(folder).filter((each) => isInside(top, each))) {
    const files = [join(parent, '.git/info/exclude'), join(parent, '.gitignore')];
    const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(files.map(readRules).join('\n'));
    const { ignored, unignored } = rules.test(`${relative(parent, folder)}/`);
    if (ignored || unignored) return ignored;
  }
  return false;
}

const readRules = (file: string): string =>
  statOf(file)?.isFile() && canAccess(file, constants.R_OK) ? new TextDecoder().decode(readFileSync(file)) : '';
