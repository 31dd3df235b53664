// The deferred tools `outline`, `symbol` and `code_search`. Nothing is parsed or indexed until one of them is called.

import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { servicesOf } from '../../core/services.ts';
import { defineTool, failed, type ToolContext } from '../../core/tool.ts';
import { outputByteLimit } from '../../util/output.ts';
import { statOf } from '../../util/paths.ts';
import { pluralize } from '../../util/text.ts';
import { resolveHostPath, toDisplayPath } from '../../workspace/files/workspace-paths.ts';
import { MAX_PARSED_CHARS } from '../../workspace/syntax/parse.ts';
import { findDefinitions, grammarOf } from './definitions.ts';
import { describeFiles, describeSymbol } from './describe.ts';
import { createRefresher, type IndexRefresher } from './refresher.ts';
import { type CodeIndexStore, INDEX_CACHE_NAME, openIndexStore, readSource } from './store.ts';

/** For this many steps after a query, the index is kept up to date while the model thinks. */
const KEEP_FRESH_STEPS = 10;

const outline = defineTool({
  name: 'outline',
  description:
    'List the classes, functions and other definitions of a source file, with their lines. Cheaper than reading it.',
  input: z.object({ path: z.string() }),
  example: { path: 'src/parser.ts' },
  deferred: true,
  readOnly: true,
  target: 'path',
  timeout: 30,

  async run({ path }, { host, run }) {
    const file = resolveHostPath(host.workspace, path);
    const grammar = grammarOf(file);
    const stats = statOf(file);
    if (!stats?.isFile()) return failed(`${path} is not a file. Use find to look for it.`);
    if (!grammar || stats.size > MAX_PARSED_CHARS)
      return failed(`${path} is too large to parse, or in a language that has no parser here. Use grep.`);

    const definitions = await findDefinitions(grammar, readSource(file));
    const formatToDepth = (maxDepth: number): string =>
      definitions
        .filter(({ depth }) => depth <= maxDepth)
        .map(({ line, lastLine, depth, text }) => `${line}-${lastLine}\t${'  '.repeat(depth)}${text}`)
        .join('\n');
    const whole = formatToDepth(Infinity);
    const fitting =
      [whole, formatToDepth(1)].find((text) => text.length <= outputByteLimit(run, 16_000)) ?? formatToDepth(0);
    const text = fitting === whole ? whole : `${fitting}\n[Inner definitions are left out. grep or read finds them.]`;
    return { text: text || `${path} defines nothing.`, touched: [file] };
  },
});

export const codeIndex = defineBuiltin({
  name: 'code-index',
  open: openCodeIndex,
});

function openCodeIndex(): FeatureInstance {
  let refresher: IndexRefresher | undefined;
  let lastQueryStep = 0;

  async function withIndex({ host, run }: ToolContext, answer: (store: CodeIndexStore) => string): Promise<string> {
    refresher ??= createRefresher(
      openIndexStore(servicesOf(host).storage.cache(INDEX_CACHE_NAME, 'workspace'), host),
      host.signal,
    );
    lastQueryStep = run.steps;
    const remaining = await refresher.ensureFresh();
    const rest = remaining
      ? `\n[${pluralize(remaining, 'file')} are not indexed yet. Call again for the rest, or use grep.]`
      : '';
    return answer(refresher.store) + rest;
  }

  const symbol = defineTool({
    name: 'symbol',
    description:
      'Find where a function, class or other identifier is defined, and its uses (references) by name, in all source code.',
    input: z.object({ name: z.string().regex(/[\p{L}\p{N}_$]\W*$/u, 'expected an identifier') }),
    example: { name: 'parseExpression' },
    deferred: true,
    readOnly: true,
    timeout: 120,
    run: ({ name }, context) =>
      withIndex(context, (index) =>
        describeSymbol(index, name.match(/[\p{L}\p{N}_$]+/gu)?.at(-1) ?? '', context.host.workspace.root),
      ),
  });

  const codeSearch = defineTool({
    name: 'code_search',
    description: 'Find the source files that best match a query in plain words, by their paths, definitions and text.',
    input: z.object({ query: z.string().min(1) }),
    example: { query: 'retry failed uploads' },
    deferred: true,
    readOnly: true,
    timeout: 120,
    run: ({ query }, context) => withIndex(context, (index) => describeFiles(index, query)),
  });

  return {
    prompt:
      'To find your way in a large codebase, tool_call has outline {path}, symbol {name} and code_search {query}.',
    tools: [outline, symbol, codeSearch],

    async afterTool({ host }, { tool, readOnly, touched: [path = ''] }) {
      // A call of `job` only reads, but the background command that it waited for may have changed files.
      if (!refresher || (readOnly && tool.name !== 'job')) return;
      const isOneFile = tool.name === 'edit' || tool.name === 'write';
      const isUpdated = isOneFile && (await refresher.store.update(toDisplayPath(host.workspace, path)));
      if (!isUpdated) refresher.invalidate();
    },

    beforeModel({ run }) {
      if (run.steps - lastQueryStep <= KEEP_FRESH_STEPS) refresher?.refreshInBackground();
    },
  };
}
