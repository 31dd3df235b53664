// Builds a file of this folder into a program that Node can run by itself.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { buildSync } from 'esbuild';

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

/**
 * Each test file has its own `name`, so that none is rewritten while another runs it. Like the source it lies two folders
 * below package.json, and loads late what the source does. Zod is bundled, since its many files would double each start.
 */
export function programOf(entry, name) {
  const outdir = resolve('.cache', name);
  buildSync({
    entryPoints: [`test/support/${entry}.ts`],
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    external: Object.keys(dependencies).filter((each) => each !== 'zod'),
  });
  return `${outdir}/${entry}.js`;
}

export const inFolder = (work) => ({ cwd: work.folder, env: work.env, encoding: 'utf8' });
