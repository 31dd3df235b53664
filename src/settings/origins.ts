// For a run in a worktree or a fork: finds its origins (the directories that it is a copy of), and adapts its settings to the copy.

import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import type { RunHeader } from '../core/journal.ts';
import { type PermissionRule, parseRules, withPattern } from '../core/rules.ts';
import type { UserContext } from '../core/user-context.ts';
import { type PathMapping, remapPathsInCommand, remapPathsInText } from '../workspace/files/path-mapping.ts';
import {
  movesOf,
  type OriginContext,
  originsOfCopy,
  originsOfWorktree,
  type WorkspaceOrigin,
} from '../workspace/git/origin.ts';
import type { RunSettings } from './settings.ts';

type RunLocation = Pick<RunHeader, 'origin' | 'folder' | 'forkOf'>;

/** The directory of a run's parent, and the directories that it is a copy of. */
export interface ParentFolder {
  root: string;
  origins: WorkspaceOrigin[];
}

/** The data directory and the `--mount` paths are shared with the copy, not copied, even if they lie inside the checkout. */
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
  { origin, folder, forkOf }: RunLocation,
  settings: RunSettings,
  parent: ParentFolder = { root: origin ?? folder, origins: [] },
): WorkspaceOrigin[] {
  if (forkOf) return forkOf.flatMap((old) => originsOfCopy(old, folder, originContextOf(app, folder, settings)));
  if (parent.root === folder) return parent.origins;
  return originsOfWorktree(parent, folder, originContextOf(app, folder, settings));
}

/** Rewrites the `verify` and `setup` commands, so that paths into the original directory lead into its copy. */
export function moveCommands(
  { verify, setup }: RunSettings,
  moves: PathMapping[],
  home?: string,
): Partial<RunSettings> {
  const move = (command: string): string => remapPathsInCommand(command, moves, home);
  // In `setup`, only the paths of programs move. It may copy a file from the original on purpose, but an installer that
  // is run from the original's bin/ directory would install into the original.
  const moveProgram = (program: string, offset: number, command: string): string => {
    const before = command.slice(0, offset);
    return move(before + program).slice(move(before).length);
  };
  const moved: Partial<RunSettings> = {};
  if (verify) moved.verify = move(verify);
  if (setup) moved.setup = String(setup).replace(/[^\s'"=;&|(]+\/\.?bin\//g, moveProgram);
  return moved;
}

/** A check that names the original directory runs on the copy, and a rule that names a file there holds for its copy too. */
export function adaptSettingsToCopy(app: UserContext, location: RunLocation, settings: RunSettings): RunSettings {
  if (!settings.worktree && !location.forkOf) return settings;
  const moves = movesOf(originsOfRun(app, location, settings));
  if (!moves.length) return settings;

  const { HOME } = app.env;
  const { origin } = location;
  const moved: RunSettings = { ...settings, ...moveCommands(settings, moves, HOME) };
  // A path that begins with ../ is meant from the original checkout, since a worktree has other neighbours.
  if (origin && settings.mount)
    moved.mount = settings.mount.map((path) => (path.startsWith('../') ? resolve(origin, path) : path));
  for (const list of ['deny', 'ask'] as const) {
    if (!settings[list]) continue;
    const rules = parseRules(settings[list]).flatMap((rule) => extendRuleToCopy(rule, moves, origin, HOME));
    moved[list] = [...new Set(rules)];
  }
  return moved;
}

/** Returns the rule as it was written, followed by the further rules that make it hold in the copy. */
function extendRuleToCopy(rule: PermissionRule, moves: PathMapping[], origin?: string, home = '~'): string[] {
  const { text, kind, pattern } = rule;
  const rules = [text];
  const isPathRule = kind === 'read' || kind === 'write';
  let expanded = text;
  if (isPathRule && origin && pattern.startsWith('../')) {
    expanded = withPattern(rule, resolve(origin, pattern));
    rules.push(expanded);
  } else if (isPathRule) {
    expanded = withPattern(
      rule,
      pattern.replace(/^~(?=\/)/, () => home),
    );
  }
  const inCopy = remapPathsInText(expanded, moves);
  if (inCopy !== expanded) rules.push(inCopy);
  return rules;
}
