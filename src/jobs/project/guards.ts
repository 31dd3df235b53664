// What the checks of all the features rest on. No run of the project may change that.
import { join } from 'node:path';
import { notice } from '../../core/events.ts';
import { listed } from '../../core/text.ts';
import { definitionOf } from '../../features/protect/definition.ts';
import { withEntry } from '../../features/protect/entries.ts';
import { matcher } from '../../features/protect/scope.ts';
import { isInside } from '../../workspace/paths.ts';
import { realTarget, replaceFile } from '../../workspace/text-file.ts';
import { type Guard, guarded } from './events.ts';
import { isFile, textAt } from './files.ts';
import type { Job } from './job.ts';
import type { Item } from './list.ts';
import type { Own } from './state.ts';

/** A check that only runs a script from some folder has its verdict from that script. Any other may be running the product. */
const ONLY_A_SCRIPT = /^(?:\w+ )?(?:\.\/)?(?!bin\/)[\w-]+\/[\w./-]+$/;

/** A builder may write what its check names, so that is looked at again once the feature passes. */
const keyOf = ({ check, passes }: Item): string => `${passes} ${check}`;

export const guardOf = (item: Item, own: Readonly<Own>): Guard => own.guards[keyOf(item)] ?? { files: [], entries: [] };

/** To be called while the workspace holds no unchecked work. */
export async function noteGuards({ own, run, host }: Job): Promise<void> {
  const has = (path: string): boolean => isFile(join(run.folder, path));
  const textOf = (path: string): string => textAt(join(run.folder, path)) ?? '';
  const found: Record<string, Guard> = {};
  for (const item of own.list?.items ?? []) {
    if (!item.check || own.guards[keyOf(item)]) continue;
    const { named, entries } = await definitionOf(item.check, {
      task: '',
      isBuilding: !ONLY_A_SCRIPT.test(item.check),
      has,
      textOf,
    });
    found[keyOf(item)] = { files: named, entries };
  }
  if (Object.keys(found).length) await host.record(guarded(found));
}

/** Puts back whatever of it has changed in `folder` since the snapshot `base`, and returns that. */
export async function putGuardedBack(
  folder: string,
  base: string,
  { own, git, host, settings }: Job,
): Promise<string[]> {
  const items = own.list?.items ?? [];
  const guards = items.map((item) => guardOf(item, own));
  const named = new Set(guards.flatMap(({ files }) => files));
  const isProtected = matcher(['checks/**', ...new Set(items.flatMap(({ protect }) => protect))]);
  const isFree = matcher(settings.unprotect ?? []);

  const place = git.at(folder);
  const changed = (await place.changesSince(base)).flatMap(({ path, isNew }) => (isNew || isFree(path) ? [] : path));
  const names = changed.filter((path) => named.has(path) || isProtected(path));
  await place.restore(base, names);

  for (const file of changed.filter((path) => !names.includes(path))) {
    const entries = guards.flatMap((guard) => guard.entries).filter((entry) => entry.file === file);
    const target = entries.length > 0 && (await realTarget(join(folder, file)));
    if (!target) continue;
    const [original, now] = [await place.textAt(base, file), textAt(target) ?? ''];
    let text = now;
    for (const { keys } of entries) text = await withEntry(file, keys, original, text);
    if (text === now) continue;
    await (isInside(folder, target) ? replaceFile(target, Buffer.from(text)) : place.restore(base, [file]));
    names.push(`a part of ${file}`);
  }
  if (names.length) await host.record(notice(`Put back, since checks rest on them: ${listed(names, 8)}`));
  return names;
}
