// The layout of the scratch directory that holds the probes and their results, and the variables that load the probes.
import { basename, dirname, join } from 'node:path';

export interface TestWatchOptions {
  /** The user's command, unchanged. */
  command: string;
  /** The directory that the command runs in, as the command sees it. Test ids and files are relative to it. */
  root: string;
  /**
   * The host directory that receives the command's writes under `root`: `root` itself, a copy, or an overlay's upper
   * directory.
   */
  writtenTo: string;
  /** An existing, writable temp directory: its path as the command sees it, and its real path on the host. */
  tmp: { seen: string; real: string };
}

export interface ScratchDir {
  /** The directory's path as the command sees it. */
  seen: string;
  /** The directory's path on the host. */
  real: string;
}

/**
 * Each run of a runner writes one file here. Its name starts with the runner's name and `@`, and its extension gives
 * its format.
 */
export const RESULTS_DIR = 'results';
/** Holds the wrappers of programs. It is put on the PATH only if a wrapper is needed. */
export const WRAPPERS_DIR = 'bin';
/**
 * Written as the command starts, so that older reports can be recognised as stale. It holds the working directory's
 * path, with links resolved.
 */
export const START_FILE = 'started';

/** Text that is prepended to an environment variable. The probes remove it again before any test runs. */
export interface EnvAddition {
  variable: string;
  text: string;
  separator: string;
}

/**
 * The name differs for each check. With a name that it had seen before, Go would answer from its test cache and not
 * start the probe.
 */
export const goProbeFile = (scratch: ScratchDir): string => `go/test${basename(scratch.seen)}`;

export type EnvAdditions = Record<'python' | 'node' | 'go' | 'goPath' | 'wrappers', EnvAddition>;

export function createEnvAdditions(scratch: ScratchDir): EnvAdditions {
  const nodeProbe = join(scratch.seen, 'node.cjs').replace(/["\\]/g, '\\$&');
  const goProbe = join(scratch.seen, goProbeFile(scratch));
  return {
    python: { variable: 'PYTHONPATH', text: join(scratch.seen, 'python'), separator: ':' },
    node: { variable: 'NODE_OPTIONS', text: `--require="${nodeProbe}"`, separator: ' ' },
    go: { variable: 'GOFLAGS', text: `-exec=${fitsGoFlags(scratch) ? goProbe : basename(goProbe)}`, separator: ' ' },
    goPath: { variable: 'PATH', text: dirname(goProbe), separator: ':' },
    wrappers: { variable: 'PATH', text: join(scratch.seen, WRAPPERS_DIR), separator: ':' },
  };
}

/** GOFLAGS cannot hold a path with a space or a quote. Go then has to find the probe on the PATH. */
export const fitsGoFlags = (scratch: ScratchDir): boolean => !/[\s'"]/.test(scratch.seen);
