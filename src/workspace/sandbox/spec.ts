// What every kind of sandbox is built from.
import { realpathSync } from 'node:fs';
import type { Mount, Workspace } from '../../core/workspace.ts';
import { findProgram, statOf } from '../../util/paths.ts';
import { withTrustedPath } from '../process/project-environment.ts';
import { accessIn } from './mounts.ts';
import type { EgressProxy } from './proxy.ts';
import type { Limits } from './supervisor.ts';

/** Inside the sandbox, `path` shows `source`. With `overlay`, writes go to its `upper` folder and leave `source` alone. */
export interface Substitute {
  path: string;
  source: string;
  access: 'rw' | 'ro';
  overlay?: { upper: string; work: string };
}

/** Views of the user's caches in which writes go elsewhere. They exist in a mount namespace of their own. */
export interface MountedOverlays {
  all: { folder: string; merged: string }[];
  /** The command that runs the rest of its line in that namespace. */
  enter: string[];
}

export interface Overlays {
  /** Nothing where the system cannot overlay them. `path` is the PATH of the programs that may be used for it. */
  mount(folders: string[], path: string | undefined): Promise<MountedOverlays | undefined>;
  /** Where this machine has what commands wrote at `path` in an overlay, if they did. */
  writtenCopyOf(path: string): string | undefined;
  close(): void;
}

export interface SandboxSpec {
  run: string;
  root: string;
  mounts: Mount[];
  /** Those that have a second name. */
  aliases: Required<Mount>[];
  /** They hold for commands alone, not for the file tools. Seatbelt has none, and Docker none with an overlay. */
  substitutes?: Substitute[];
  /** The private temporary folder, and the package caches, on this machine. */
  tmp: string;
  caches: string;
  /** A folder that commands can read and not write, for the settings that their tools are given. */
  scratch: string;
  home: string;
  /** Whoever makes the box closes them, after its last sandbox. */
  overlays: Overlays;
  env: Workspace['env'];
  allowedHosts: string[];
  gate: EgressProxy;
  limits: Limits;
  /** How many processors it may use. */
  cpu?: number;
}

/** For the programs that make the sandbox: none may come from a folder that can be written inside it. */
export const trustedEnv = ({ env, mounts }: SandboxSpec): Workspace['env'] =>
  withTrustedPath(env, (folder) => accessIn(mounts, statOf(folder) ? realpathSync(folder) : folder) === 'rw');

export function trustedProgram(
  name: string,
  box: SandboxSpec,
  ifMissing = `${name} is not on the PATH. Install it`,
): string {
  const path = findProgram(name, trustedEnv(box));
  if (!path) throw new Error(ifMissing);
  return path;
}
