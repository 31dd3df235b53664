// Which files are protected, and what they are put back to.
import { join } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { baselineOf, isFolder, type Snapshots, type Tree } from '../../core/snapshots.ts';
import { count, listed } from '../../core/text.ts';
import type { Workspace } from '../../core/workspace.ts';
import { statOf } from '../../workspace/paths.ts';
import { definition, definitionOf, HIJACKERS, TESTS } from './definition.ts';
import * as words from './words.ts';

/** `key` names the settings that it was worked out for. */
export const scope = definition.extend({
  key: z.string(),
  rule: z.string(),
  hasTests: z.boolean(),
  absent: z.array(z.string()),
  protect: z.array(z.string()),
  unprotect: z.array(z.string()),
});
export type Scope = z.infer<typeof scope>;

/** A name without a slash is for any folder, and a folder is for all that is in it. */
export const matcher = (patterns: readonly string[]): ((path: string) => boolean) =>
  picomatch(
    patterns
      .map((each) => each.replace(/^\.\/|\/$/g, ''))
      .flatMap((each) => [each, `${each}/**`, ...(each.includes('/') ? [] : [`**/${each}`])]),
    { dot: true },
  );

export function protectedIn({
  named,
  runners,
  hasTests,
  protect,
  unprotect,
}: Scope): (path: string, isNew: boolean) => boolean {
  const [isTest, isRunners] = [TESTS, runners].map((patterns) => picomatch(patterns, { dot: true }));
  const [isAdded, isExempt] = [matcher(protect), matcher(unprotect)];
  // In a project that has no tests yet, setting the runner up is part of the work.
  return (path, isNew) =>
    !isExempt(path) &&
    Boolean(
      isAdded(path) ||
        (isNew ? hasTests && isRunners?.(path) : named.includes(path) || isTest?.(path) || isRunners?.(path)),
    );
}

/** The files at the start, with what the user has changed since, while the run was stopped. */
export function referenceOf(snapshots: Snapshots): Tree {
  const start = baselineOf(snapshots)?.number ?? -1;
  const tree = new Map(snapshots.treeAt(start));
  for (const { number } of snapshots
    .list()
    .filter((snapshot) => snapshot.by === 'outside' && snapshot.number > start)) {
    for (const { path, after } of snapshots.changesIn(number)) after ? tree.set(path, after) : tree.delete(path);
  }
  return tree;
}

export function textIn(tree: Tree, path: string, snapshots: Snapshots): string {
  const thing = tree.get(path);
  return thing?.startsWith('file ') ? new TextDecoder().decode(snapshots.content(thing)) : '';
}

/** `what` is the scope in words. */
export async function workOutScope(
  {
    key,
    verify,
    task,
    isBuilding,
    protect,
    unprotect,
  }: Pick<Scope, 'key' | 'protect' | 'unprotect'> & { verify: string; task: string; isBuilding?: boolean },
  { root, snapshots }: Workspace,
): Promise<{ scope: Scope; what: string }> {
  await snapshots.look();
  const reference = referenceOf(snapshots);
  const files = [...reference].flatMap(([path, thing]) => (isFolder(thing) ? [] : [path]));
  const has = (path: string): boolean => reference.has(path) && !isFolder(reference.get(path));
  const found = await definitionOf(verify, {
    task,
    isBuilding,
    has,
    textOf: (path) => textIn(reference, path, snapshots),
  });
  const isTest = picomatch(TESTS, { dot: true });
  const draft = {
    ...found,
    key,
    rule: '',
    absent: HIJACKERS.filter((path) => !statOf(join(root, path))),
    hasTests: files.some((path) => isTest(path)),
    protect,
    unprotect,
  };

  const isProtected = protectedIn(draft);
  const existing = files.filter((path) => isProtected(path, false));
  const tests = new Set(existing.filter((path) => isTest(path) && !found.named.includes(path)));
  const entries = found.entries.filter(({ file }) => has(file) && !matcher(unprotect)(file));
  const parts = [
    listed(
      existing.filter((path) => !tests.has(path) || tests.size < 4),
      8,
    ),
    tests.size >= 4 && count(tests.size, 'test file'),
    listed(
      entries
        .filter(({ keys }) => !/^(?:pre|post)/.test(keys[1] ?? ''))
        .map(({ file, keys }) => `${keys.join('.')} in ${file}`),
      6,
    ),
    draft.hasTests && found.runners.length > 0 && "the test runner's configuration",
  ];
  const what = parts.filter(Boolean).join('; ');
  return { scope: { ...draft, rule: what && words.rule(what) }, what };
}
