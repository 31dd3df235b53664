// Whether reading what users and models write costs in proportion to its size.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

const EXPORTS = {
  'test/support/readers.ts': 'lay, read',
  'test/support/sizes.ts': 'SIZED',
  'src/util/json.ts': 'extractJson, parseLooseJson',
  'src/core/reply.ts': 'readReply',
  'src/util/slash-command.ts': 'parseSlashCommand',
  'src/util/urls.ts': 'extractUrls',
  'src/drivers/graph/values.ts': 'parseExactJson, extractList',
  'src/memory/terms.ts': 'passagesOf',
  'src/workspace/syntax/command-line.ts': 'parseCommandLine',
  'src/formats/user-files.ts': 'parseMarkdown',
};

/** More than most files hold, and a tenth of the limit or less. */
const USUAL = {
  settings: 100,
  graph: 100,
  features: 200,
  hooks: 20,
  servers: 20,
  benchmark: 1000,
  codex: 20,
  skill: 100,
};

/** A parser is at its worst on a text that begins something again and again, and never ends it. */
const PIECES = [
  ...[
    ' ',
    '\n',
    'a',
    '1',
    '.',
    '"',
    "'",
    '\\',
    '{',
    '[',
    '(',
    '`',
    '- ',
    'a\n',
    'a;',
    '\\ ',
    '$(',
    '{"a":',
    '```',
    '---\n',
  ],
  ...['<think>', '<tool_call>', '<function=a>', '<parameter=a>', 'http://', '<!--', 'env ', 'a | '],
];

function source() {
  const root = join(import.meta.dirname, '..');
  const contents = Object.entries(EXPORTS).map(([file, names]) => `export { ${names} } from './${file}';`);
  const outfile = join(root, '.cache/bench/inputs.mjs');
  const stdin = { contents: contents.join('\n'), resolveDir: root };
  buildSync({ stdin, outfile, bundle: true, format: 'esm', platform: 'node', packages: 'external' });
  return import(outfile);
}

async function leastMs(work, rounds) {
  let least = Number.POSITIVE_INFINITY;
  for (let round = 0; round < rounds; round++) {
    const began = performance.now();
    await work();
    least = Math.min(least, performance.now() - began);
  }
  return least;
}

const rowOf = (ms, tenfold) => ({
  ms: +ms.toFixed(2),
  'ten times as large': +tenfold.toFixed(2),
  ratio: +(tenfold / ms).toFixed(1),
});

async function files() {
  const { lay, read, SIZED } = await source();
  const rows = {};
  for (const [kind, textOf] of Object.entries(SIZED)) {
    const folder = mkdtempSync(join(tmpdir(), 'longrein-bench-'));
    const msOf = (parts) => {
      lay(kind, folder, textOf(parts));
      return leastMs(() => read(kind, folder), 15);
    };
    const parts = USUAL[kind] ?? 100;
    const tenfold = await msOf(10 * parts);
    rows[`${kind}, ${parts} parts`] = rowOf(await msOf(parts), tenfold);
    rmSync(folder, { recursive: true });
  }
  console.table(rows);
}

async function parsers() {
  const { lay, read, SIZED, readReply, parseMarkdown, parseSlashCommand, ...plain } = await source();
  const all = {
    ...plain,
    readReply: (text) => readReply([{ type: 'text', text }], () => true),
    parseMarkdown: (text) => parseMarkdown(`---\na: ${text}\n---\n`, 'file').catch(() => {}),
    parseSlashCommand: (text) => parseSlashCommand(`/a ${text}`),
  };
  const rows = {};
  for (const [name, parse] of Object.entries(all)) {
    const tried = [];
    for (const piece of PIECES) {
      const msOf = (length) => leastMs(() => parse(`${piece.repeat(length / piece.length)}!`), 3);
      const tenfold = await msOf(60_000);
      tried.push({ 'slowest piece': piece, ...rowOf(await msOf(6000), tenfold) });
    }
    [rows[name]] = tried.sort((a, b) => b['ten times as large'] - a['ten times as large']);
  }
  console.table(rows);
}

export const INPUTS = { files, parsers };
