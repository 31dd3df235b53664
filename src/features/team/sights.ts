// Noticing that a file which a member has read has been changed by another.
import { join, relative } from 'node:path';
import { isInside, statOf } from '../../workspace/paths.ts';
import type { Here } from './state.ts';

const MOST_WATCHED = 200;

export interface Sights {
  saw(path: string, here: Here): void;
  /** Each change is told of once. */
  changed(here: Here): string[];
}

export function createSights(): Sights {
  const stamps = new Map<string, string>();
  function stampOf(name: string, { run }: Here): string {
    const stats = statOf(join(run.terms?.member?.shared ?? run.folder, name));
    return `${stats?.mtimeMs} ${stats?.size}`;
  }
  return {
    saw(path, here) {
      if (!isInside(here.run.folder, path)) return;
      const name = relative(here.run.folder, path);
      stamps.delete(name);
      stamps.set(name, stampOf(name, here));
      if (stamps.size > MOST_WATCHED) stamps.delete(stamps.keys().next().value ?? '');
    },
    changed(here) {
      const names = [...stamps].flatMap(([name, stamp]) => (stamp === stampOf(name, here) ? [] : name));
      for (const name of names) stamps.set(name, stampOf(name, here));
      return names;
    },
  };
}
