// Noticing that a file which a member has read has been changed by another.
import { join, relative } from 'node:path';
import { isInside, statOf } from '../../util/paths.ts';
import type { TeamContext } from './state.ts';

const MOST_WATCHED = 200;

export interface Sights {
  saw(path: string, context: TeamContext): void;
  /** Each change is told of once. */
  changed(context: TeamContext): string[];
}

export function createSights(): Sights {
  const stamps = new Map<string, string>();
  function stampOf(name: string, { run }: TeamContext): string {
    const stats = statOf(join(run.terms?.member?.shared ?? run.folder, name));
    return `${stats?.mtimeMs} ${stats?.size}`;
  }
  return {
    saw(path, context) {
      if (!isInside(context.run.folder, path)) return;
      const name = relative(context.run.folder, path);
      stamps.delete(name);
      stamps.set(name, stampOf(name, context));
      if (stamps.size > MOST_WATCHED) stamps.delete(stamps.keys().next().value ?? '');
    },
    changed(context) {
      const names = [...stamps].flatMap(([name, stamp]) => (stamp === stampOf(name, context) ? [] : name));
      for (const name of names) stamps.set(name, stampOf(name, context));
      return names;
    },
  };
}
