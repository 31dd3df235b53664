// Builds the program that kills itself at a commit.
import { resolve } from 'node:path';
import { buildSync } from 'esbuild';

/** Each test file has its own, so that none is rewritten while another runs it. */
export function dyingProgram(name) {
  const outfile = resolve(`.cache/${name}.mjs`);
  const entryPoints = ['test/support/crash-at-commit.ts'];
  buildSync({ entryPoints, outfile, bundle: true, format: 'esm', platform: 'node', packages: 'external' });
  return outfile;
}

export const inFolder = (work) => ({ cwd: work.folder, env: work.env, encoding: 'utf8' });
