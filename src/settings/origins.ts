// For a run that works in a worktree or a fork: the folders that its own is a copy of, and its settings for the copy.

import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import type { RunHeader } from '../core/journal.ts';
import { rulesOf } from '../core/rules.ts';
import type { UserContext } from '../core/user-context.ts';
import { type Move, movePathsIn, movePathsInCommand } from '../workspace/files/moves.ts';
import { movesOf, type Origin, type OriginContext, originsOfCopy, originsOfWorktree } from '../workspace/git/origin.ts';
import type { RunSettings } from './settings.ts';

type Place = Pick<RunHeader, 'origin' | 'folder' | 'forkOf'>;

export interface ParentFolder {
  root: string;
  origins: Origin[];
}

/** Longrein's data, and what `--mount` names, are used where they are even inside a checkout. */
export function originContextOf(
  { env, home }: UserContext,
  folder: string,
  { mount = [] }: RunSettings,
): OriginContext {
  const mounted = mount.map((text) =>
    resolve(folder, text.replace(/:r[wo]$/, '').replace(/^~(?=\/)/, env.HOME ?? '~')),
  );
  return { env, shared: [realpathSync(home), ...mounted] };
}

export function originsOfRun(
  app: UserContext,
  { origin, folder, forkOf }: Place,
  settings: RunSettings,
  parent: ParentFolder = { root: origin ?? folder, origins: [] },
): Origin[] {
  if (forkOf) return forkOf.flatMap((old) => originsOfCopy(old, folder, originContextOf(app, folder, settings)));
  if (parent.root === folder) return parent.origins;
  return originsOfWorktree(parent, folder, originContextOf(app, folder, settings));
}

/** The check and the set-up, where they name the original by its path, for its copy. */
export function movedCommands({ verify, setup }: RunSettings, moves: Move[], home?: string): Partial<RunSettings> {
  const move = (command: string): string => movePathsInCommand(command, moves, home);
  // A set-up may well copy a file from the original. But an installer of the original's would install into the original.
  const moveProgram = (program: string, offset: number, command: string): string => {
    const before = command.slice(0, offset);
    return move(before + program).slice(move(before).length);
  };
  return {
    ...(verify ? { verify: move(String(verify)) } : {}),
    ...(setup ? { setup: String(setup).replace(/[^\s'"=;&|(]+\/\.?bin\//g, moveProgram) } : {}),
  };
}

/** A check that names the original is to run on the copy, and a rule that names a file there holds for its copy too. */
export function settingsInCopy(app: UserContext, place: Place, settings: RunSettings): RunSettings {
  const moves = settings.worktree || place.forkOf ? movesOf(originsOfRun(app, place, settings)) : [];
  if (!moves.length) return settings;
  const { HOME } = app.env;
  const moved: RunSettings = { ...settings, ...movedCommands(settings, moves, HOME) };
  // What lies beside the checkout does not lie beside its worktree.
  const { origin } = place;
  if (origin && settings.mount)
    moved.mount = settings.mount.map((path) => (path.startsWith('../') ? resolve(origin, path) : path));
  for (const list of ['deny', 'ask'] as const) {
    const rules =
      settings[list] &&
      rulesOf(settings[list]).flatMap(({ text, kind, pattern }) => {
        const isPath = kind === 'read' || kind === 'write';
        const isBeside = isPath && origin && pattern.startsWith('../');
        const path = isBeside ? resolve(origin, pattern) : pattern.replace(/^~(?=\/)/, () => HOME ?? '~');
        const whole = isPath ? `${kind}(${path})` : text;
        const copy = movePathsIn(whole, moves);
        return [text, ...(isBeside ? [whole] : []), ...(copy === whole ? [] : [copy])];
      });
    if (rules) moved[list] = [...new Set(rules)];
  }
  return moved;
}
