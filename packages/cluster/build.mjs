// Bundles the package and its workflow. Longrein's pure helpers are bundled in; the rest comes from the `Engine` at run time.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';

process.chdir(import.meta.dirname);
const { version, dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));

rmSync('dist', { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: ['src/main.ts'],
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: Object.keys(dependencies),
  define: { PACKAGE_VERSION: JSON.stringify(version) },
  metafile: true,
});

// A copy of these would not work, since they find files beside Longrein or hold its one list of features.
// `formats/` would work, but brings whole parsers along.
const copied = Object.keys(metafile.inputs).filter((path) =>
  /src\/(?:journal\/sqlite|builtins|util\/version|formats\/[\w-]+)\.ts$/.test(path),
);
if (copied.length)
  throw new Error(`The package must get these from the Engine, and not import them: ${copied.join(', ')}`);

const workflowsPath = `${process.cwd()}/src/temporal/workflow.ts`;
const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
writeFileSync('dist/workflow.js', code);
