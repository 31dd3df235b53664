// The description of a sandbox, from which every backend builds one.
import { realpathSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { Mount, Workspace } from '../../core/workspace.ts';
import { findProgram, statOf } from '../../util/paths.ts';
import { withTrustedPath } from '../process/project-environment.ts';
import { accessAt } from './mounts.ts';
import type { EgressProxy } from './proxy.ts';
import type { ResourceLimits } from './supervisor.ts';

/** Inside the sandbox, `path` shows `source`. With `overlay`, writes go to its `upper` directory and leave `source` alone. */
export interface PathSubstitute {
  path: string;
  source: string;
  access: 'rw' | 'ro';
  overlay?: { upper: string; work: string };
}

/** Copy-on-write overlays of the user's caches, mounted in a mount namespace of their own. */
export interface MountedOverlays {
  all: { folder: string; merged: string }[];
  /** A command prefix that runs a program in that namespace. */
  enter: string[];
}

export interface CacheOverlays {
  /**
   * Resolves to undefined if the system cannot mount overlays. `path` is the PATH on which to find the mount programs.
   */
  mount(folders: string[], path: string | undefined): Promise<MountedOverlays | undefined>;
  /** The host path of what commands wrote at `path` in an overlay, if they wrote anything. */
  writtenCopyOf(path: string): string | undefined;
  close(): void;
}

export interface SandboxSpec {
  run: string;
  root: string;
  mounts: Mount[];
  /** Mounts that also appear at a second path, `at`. */
  aliases: Required<Mount>[];
  /**
   * Substitutes apply to commands only, not to the file tools. Seatbelt ignores them, and Docker cannot overlay one.
   */
  substitutes?: PathSubstitute[];
  /** The host path of the sandbox's private temporary directory. */
  tmp: string;
  /** The host path of its private package caches. */
  caches: string;
  /** A directory that commands can read but not write. It holds the settings files generated for their tools. */
  scratch: string;
  home: string;
  /** Whoever creates the spec closes the overlays, after its last sandbox has ended. */
  overlays: CacheOverlays;
  env: Workspace['env'];
  /** It grows as hosts are opened, and is read whenever a sandbox starts. */
  allowedHosts: string[];
  /** The hosts that have been opened while the run works. The runs of a tree share the one list. */
  openedHosts: string[];
  /** The user may open a host in the middle of a command, so tools are set up for the network from the start. */
  mayOpenHosts?: boolean;
  /** Takes the connections to the sandbox's RELAY_PORT. */
  acceptRelayed?(socket: Socket): void;
  egressProxy: EgressProxy;
  limits: ResourceLimits;
  /** How many processors the sandbox may use. */
  cpu?: number;
}

export const mayUseNetwork = ({ allowedHosts, mayOpenHosts }: SandboxSpec): boolean =>
  allowedHosts.length > 0 || mayOpenHosts === true;

/** The environment for the programs that set up the sandbox. Its PATH has no directory that is writable from inside. */
export const trustedEnv = ({ env, mounts }: SandboxSpec): Workspace['env'] =>
  withTrustedPath(env, (folder) => accessAt(mounts, statOf(folder) ? realpathSync(folder) : folder) === 'rw');

export function findTrustedProgram(
  name: string,
  spec: SandboxSpec,
  missingMessage = `${name} is not on the PATH. Install it`,
): string {
  const path = findProgram(name, trustedEnv(spec));
  if (!path) throw new Error(missingMessage);
  return path;
}
