// What the checks of all the features rest on. A builder changes that only with a reviewer's leave.

import { lstatSync } from 'node:fs';
import { join, relative } from 'node:path';
import { definitionOf } from '../../checks/definition.ts';
import { namesIn } from '../../formats/user-files.ts';
import { type Guard, guarded } from './events.ts';
import { isFile, textAt } from './files.ts';
import type { Job } from './job.ts';
import type { Item } from './list.ts';
import type { ProjectState } from './state.ts';

const CHECKS = 'checks';

/** A builder may write what its check names, so that is looked at again once the feature passes. */
const keyOf = ({ check, passes }: Item): string => `${passes} ${check}`;

/** To be called while the workspace holds no unchecked work. */
export async function noteGuards({ own, run, host }: Job): Promise<void> {
  const has = (path: string): boolean => isFile(join(run.folder, path));
  const textOf = (path: string): string => textAt(join(run.folder, path)) ?? '';
  const found: Record<string, Guard> = {};
  for (const item of own.list?.items ?? []) {
    if (!item.check || own.guards[keyOf(item)]) continue;
    const { named, entries } = await definitionOf(item.check, { task: '', isBuilding: true, has, textOf });
    found[keyOf(item)] = { files: named, entries };
  }
  if (Object.keys(found).length) await host.record(guarded(found));
}

/** `files` are globs. */
export function checkFilesOf(own: Readonly<ProjectState>): Guard {
  const guards = own.list?.items.flatMap((item) => own.guards[keyOf(item)] ?? []) ?? [];
  const elsewhere = guards.flatMap(({ files }) => files).filter((path) => !path.startsWith(`${CHECKS}/`));
  const entries = new Map(guards.flatMap((guard) => guard.entries).map((entry) => [JSON.stringify(entry), entry]));
  return { files: [`${CHECKS}/**`, ...new Set(elsewhere)], entries: [...entries.values()] };
}

/** For a run that may add checks, and change none. */
export function existingCheckFiles(folder: string, own: Readonly<ProjectState>): string[] {
  const below = (path: string): string[] =>
    isFile(path)
      ? [relative(folder, path)]
      : lstatSync(path, { throwIfNoEntry: false })?.isDirectory()
        ? namesIn(path).flatMap((name) => below(join(path, name)))
        : [];
  return [...below(join(folder, CHECKS)), ...checkFilesOf(own).files.slice(1)];
}

/** What the list says that no builder may change. */
export const protectedGlobs = (own: Readonly<ProjectState>): string[] => [
  ...new Set(own.list?.items.flatMap(({ protect }) => protect)),
];
