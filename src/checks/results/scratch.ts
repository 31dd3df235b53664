// The scratch folder that holds the probes and what they write, and the variables that make runners load them.
import { basename, join } from 'node:path';

export interface Scratch {
  /** The folder as the command sees it. */
  seen: string;
  /** The folder on this machine. */
  real: string;
}

/** Each run of a runner writes one file here. Its extension tells its format. */
export const RESULTS_FOLDER = 'results';
/** Comes first on the PATH if it holds a wrapper. */
export const WRAPPERS_FOLDER = 'bin';
/** Written as the command starts. It holds the physical path of the working folder. */
export const START_FILE = 'started';

/** Text that is put before the value of an environment variable. Probes take it out again before tests run. */
export interface Addition {
  variable: string;
  text: string;
  separator: string;
}

/** The name is unique, since Go would answer from its cache, without starting the probe, for a name that it knows. */
export const goProbeName = (scratch: Scratch): string => `go-test${basename(scratch.seen)}`;

export function additionsFor(scratch: Scratch): Record<'python' | 'node' | 'go' | 'path', Addition> {
  const nodeProbe = join(scratch.seen, 'node.cjs').replace(/["\\]/g, '\\$&');
  const wrappers = join(scratch.seen, WRAPPERS_FOLDER);
  // GOFLAGS cannot hold every path. Go looks for a bare name on the PATH.
  const goProbe = /[\s'"]/.test(wrappers) ? goProbeName(scratch) : join(wrappers, goProbeName(scratch));
  return {
    python: { variable: 'PYTHONPATH', text: join(scratch.seen, 'python'), separator: ':' },
    node: { variable: 'NODE_OPTIONS', text: `--require="${nodeProbe}"`, separator: ' ' },
    go: { variable: 'GOFLAGS', text: `-exec=${goProbe}`, separator: ' ' },
    path: { variable: 'PATH', text: wrappers, separator: ':' },
  };
}
