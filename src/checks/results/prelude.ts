// Writes the probes into the scratch folder, and gives the shell lines that make runners load them.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { quoted } from '../../core/shell.ts';
import { NODE_PROBE } from './probes/node.ts';
import { PYTHON_PROBE, SITECUSTOMIZE } from './probes/python.ts';
import { type Addition, additionsFor, RESULTS_FOLDER, type Scratch, START_FILE } from './scratch.ts';

const exportLine = ({ variable, text, separator }: Addition): string =>
  `export ${variable}=${quoted(text)}"\${${variable}:+${separator}$${variable}}"`;

export async function installProbes(scratch: Scratch): Promise<string> {
  const additions = additionsFor(scratch);
  const files = {
    'additions.json': JSON.stringify(Object.values(additions)),
    'node.cjs': NODE_PROBE,
    'python/sitecustomize.py': SITECUSTOMIZE,
    'python/probe.py': PYTHON_PROBE,
  };
  await Promise.all([RESULTS_FOLDER, 'python'].map((folder) => mkdir(join(scratch.real, folder))));
  await Promise.all(Object.entries(files).map(([name, text]) => writeFile(join(scratch.real, name), text)));
  return `${exportLine(additions.python)}; ${exportLine(additions.node)}; pwd -P >${quoted(join(scratch.seen, START_FILE))}\n`;
}
