// The scratch folder that holds the probes and what they write, and the variables that make runners load them.
import { basename, dirname, join } from 'node:path';

export interface TestWatchOptions {
  /** The user's command, unchanged. */
  command: string;
  /** The folder that the command runs in, as the command sees it. Ids and files are relative to it. */
  root: string;
  /** Where files that the command writes under `root` are on this machine: `root`, a copy, or an overlay's upper folder. */
  writtenTo: string;
  /** An existing, writable temp folder: as the command sees it, and on this machine. */
  tmp: { seen: string; real: string };
}

export interface Scratch {
  /** The folder as the command sees it. */
  seen: string;
  /** The folder on this machine. */
  real: string;
}

/** Each run of a runner writes one file here. Its name starts with the runner's and `@`, and its extension tells its format. */
export const RESULTS_FOLDER = 'results';
/** Holds wrappers of programs. It is on the PATH only where a wrapper is needed. */
export const WRAPPERS_FOLDER = 'bin';
/** Written as the command starts, so older files are stale. It holds the working folder's path without links. */
export const START_FILE = 'started';

/** Text that is put before the value of an environment variable. Probes take it out again before tests run. */
export interface Addition {
  variable: string;
  text: string;
  separator: string;
}

/** The name is unique, since Go would answer from its cache, without starting the probe, for a name that it knows. */
export const goProbeFile = (scratch: Scratch): string => `go/test${basename(scratch.seen)}`;

export type Additions = Record<'python' | 'node' | 'go' | 'goPath' | 'wrappers', Addition>;

export function additionsFor(scratch: Scratch): Additions {
  const nodeProbe = join(scratch.seen, 'node.cjs').replace(/["\\]/g, '\\$&');
  const goProbe = join(scratch.seen, goProbeFile(scratch));
  return {
    python: { variable: 'PYTHONPATH', text: join(scratch.seen, 'python'), separator: ':' },
    node: { variable: 'NODE_OPTIONS', text: `--require="${nodeProbe}"`, separator: ' ' },
    go: { variable: 'GOFLAGS', text: `-exec=${fitsGoFlags(scratch) ? goProbe : basename(goProbe)}`, separator: ' ' },
    goPath: { variable: 'PATH', text: dirname(goProbe), separator: ':' },
    wrappers: { variable: 'PATH', text: join(scratch.seen, WRAPPERS_FOLDER), separator: ':' },
  };
}

/** GOFLAGS cannot hold a path with a space or a quote. Go then has to find the probe on the PATH. */
export const fitsGoFlags = (scratch: Scratch): boolean => !/[\s'"]/.test(scratch.seen);
