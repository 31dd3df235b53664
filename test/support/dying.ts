// Builds the program that kills itself at a commit.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { buildSync } from 'esbuild';

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

/**
 * Each test file has its own, so that none is rewritten while another runs it. Like the source it lies two folders below
 * package.json, and loads late what the source does. Zod is bundled, since its many files would double each start.
 */
export function dyingProgram(name) {
  const outdir = resolve('.cache', name);
  buildSync({
    entryPoints: ['test/support/crash-at-commit.ts'],
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    external: Object.keys(dependencies).filter((each) => each !== 'zod'),
  });
  return `${outdir}/crash-at-commit.js`;
}

export const inFolder = (work) => ({ cwd: work.folder, env: work.env, encoding: 'utf8' });
