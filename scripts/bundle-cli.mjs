// Bundles the CLI with its dependencies, in the form that starts soonest. `src/cli/boot.ts` runs the result.
import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build, transform } from 'esbuild';

const COMMON = { bundle: true, platform: 'node', target: 'node20.19' };

const FIND_THEIR_OWN_FILES = ['@vscode/ripgrep', 'playwright-core'];
/** These are large, and few runs load them. */
const CLOUD_CREDENTIALS = [
  '@aws-sdk/credential-provider-node',
  '@smithy/core',
  '@azure/identity',
  'google-auth-library',
];

/**
 * esbuild makes a chunk for each set of entry points that share code. This makes every dynamic import also import the
 * CLI's core, so that all that a run needs lands in one chunk instead of fifty.
 */
const oneCore = {
  name: 'one-core',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^\..*\.ts$/ }, ({ kind, path, resolveDir }) =>
      kind === 'dynamic-import' ? { path: resolve(resolveDir, path), suffix: '?late' } : undefined,
    );
    onLoad({ filter: /\.ts$/ }, ({ path, suffix }) => {
      if (!suffix) return undefined;
      const core = JSON.stringify(resolve('src/cli/program.ts'));
      return { contents: `import ${core}; export * from ${JSON.stringify(path)};` };
    });
  },
};

/** `import { z }` would keep all of zod, with its fifty languages. `import * as z` names the same functions. */
const onlyUsedZod = {
  name: 'only-used-zod',
  setup({ onLoad }) {
    onLoad({ filter: /@(?:ai-sdk|modelcontextprotocol|agentclientprotocol)\/[\w-]+\/dist\/.*\.m?js$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace(/^import \{ (?:z as )?(z\d*) \}/gm, 'import * as $1'),
    }));
  },
};

/** V8's code cache works for scripts and not for modules, so each chunk becomes a function expression. */
const AS_FUNCTION = {
  format: 'cjs',
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': '__url' },
  banner: "(function (require, module, __url) { 'use strict';",
  footer: '})',
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
  lineLimit: 200,
};

/**
 * esbuild does not escape regular expressions, and one wide character makes V8 use two bytes for each in the whole
 * source.
 */
const inAscii = (code) =>
  code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Returns esbuild's metafile, which lists the bundled files. */
export async function bundleCli(define) {
  const { metafile, outputFiles } = await build({
    ...COMMON,
    entryPoints: { program: 'src/cli/main.ts' },
    outdir: 'dist/cli',
    format: 'esm',
    splitting: true,
    external: [...FIND_THEIR_OWN_FILES, ...CLOUD_CREDENTIALS],
    // The CommonJS build of jsonc-parser hides its imports from bundlers.
    alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
    plugins: [oneCore, onlyUsedZod],
    define: { ...COMMON.define, ...define },
    metafile: true,
    write: false,
  });

  const parts = await Promise.all(outputFiles.map(({ text }) => transform(text, AS_FUNCTION)));
  const digest = createHash('sha1');
  mkdirSync('dist/cli', { recursive: true });
  for (const [index, { code }] of parts.entries()) {
    digest.update(code);
    writeFileSync(outputFiles[index].path, inAscii(code));
  }

  await build({
    ...COMMON,
    entryPoints: ['src/cli/boot.ts'],
    outfile: 'dist/cli/main.cjs',
    format: 'cjs',
    banner: { js: '#!/usr/bin/env node' },
    define: { BUILD: JSON.stringify(digest.digest('hex').slice(0, 12)) },
  });
  // npm sets this bit only when it links the command, and a global install from a clone outlives many builds.
  chmodSync('dist/cli/main.cjs', 0o755);
  return metafile;
}
