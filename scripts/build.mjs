// Builds everything in dist: the library, the git guard's program, the shell scripts, the CLI and the inspector's page.
import { createHash } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { bundleCli } from './bundle-cli.mjs';

for (const folder of ['dist/cli', 'dist/lib', 'dist/shell']) rmSync(folder, { recursive: true, force: true });

const sourceDigest = createHash('sha1');
for (const file of readdirSync('src', { recursive: true }).sort())
  if (file.endsWith('.ts')) sourceDigest.update(readFileSync(`src/${file}`));
const define = { SOURCE_DIGEST: JSON.stringify(sourceDigest.digest('hex')) };

await build({
  entryPoints: ['src/index.ts', 'src/testing.ts'],
  outdir: 'dist/lib',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  packages: 'external',
  define,
});

await build({
  entryPoints: ['src/workspace/git-guard/after-death.ts'],
  outfile: 'dist/git-guard.cjs',
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  // CommonJS has no `import.meta`. The code that uses it never runs in this program.
  define: { 'import.meta.url': '__filename' },
});

// `loadShellScript` reads these in an installed package, which has no src.
for (const file of readdirSync('src/workspace', { recursive: true }))
  if (file.endsWith('.sh')) cpSync(`src/workspace/${file}`, `dist/shell/${file}`);

const metafile = await bundleCli(define);

const web = await build({
  entryPoints: ['web/main.tsx', 'web/main.css'],
  outdir: 'dist/web',
  bundle: true,
  minify: true,
  metafile: true,
});

// The bundles contain other people's code, so their licences ship with them.
const packages = new Set(
  Object.keys({ ...metafile.inputs, ...web.metafile.inputs }).flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  ),
);
const notices = [...packages].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const file = readdirSync(folder).find((entry) => /^licen[sc]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : ''}`;
});
writeFileSync('dist/cli/THIRD-PARTY-LICENSES.txt', notices.join(`\n${'-'.repeat(80)}\n`));
