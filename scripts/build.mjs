// Bundles the CLI with its dependencies, for a quick start, the library without them, and the inspector's page.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const common = { bundle: true, splitting: true, format: 'esm', platform: 'node', target: 'node20.19' };
for (const folder of ['dist/cli', 'dist/lib']) rmSync(folder, { recursive: true, force: true });

await build({ ...common, entryPoints: ['src/index.ts', 'src/testing.ts'], outdir: 'dist/lib', packages: 'external' });

const { metafile } = await build({
  ...common,
  entryPoints: ['src/cli/main.ts'],
  outdir: 'dist/cli',
  // They find their files from their own place.
  external: ['@vscode/ripgrep', 'playwright-core'],
  // The CommonJS build of jsonc-parser hides its imports from bundlers.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  banner: {
    js: "import { createRequire as __require_from } from 'node:module'; const require = __require_from(import.meta.url);",
  },
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  metafile: true,
});

const web = await build({
  entryPoints: ['web/main.tsx', 'web/main.css'],
  outdir: 'dist/web',
  bundle: true,
  minify: true,
  metafile: true,
});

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
