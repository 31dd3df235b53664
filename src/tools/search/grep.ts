// The `grep` tool. It counts first, so that a search with a million hits costs no more memory than one with ten.
import * as z from 'zod';
import { defineTool } from '../../core/tool.ts';
import { messageOf } from '../../util/errors.ts';
import { clip, count } from '../../util/text.ts';
import { ripgrep } from '../../workspace/files/ripgrep.ts';
import { globFilter, IGNORED, MOST_HITS, type Scope, scopeOf, tally } from './scope.ts';

const LONGEST_LINE = 300;
const LONGEST_RESULT = 16_000;
const NO_MATCHES = `No matches. ${IGNORED}`;

export const grep = defineTool({
  name: 'grep',
  description: `Search file contents by regular expression; (?i) ignores case. Past ${MOST_HITS} hits it gives only counts.`,
  input: z.object({
    pattern: z.string().min(1),
    path: z.string().optional(),
    glob: z.string().optional(),
    context: z.int().min(0).optional(),
  }),
  example: { pattern: 'function parse\\w+', path: 'src', glob: '*.ts', context: 3 },
  readOnly: true,
  target: 'path',
  timeout: 60,

  async run({ pattern, path = '.', glob, context = 0 }, { host, signal }) {
    const scope = await scopeOf(host.workspace, path);
    const isWanted = glob ? globFilter(glob, scope) : () => true;
    const lineEnds = /\r|\\r/.test(pattern) ? [] : ['--crlf'];
    const spansLines = /\n|(?<!\\)\\n/.test(pattern) ? ['--multiline'] : [];

    async function search(text: string, syntax: string): Promise<string | undefined> {
      const query = [syntax, ...lineEnds, ...spansLines, '--regexp', text];
      const counts = new Map<string, number>();
      for await (const [file, hits] of records(['--count', ...query, scope.subject], scope, signal)) {
        if (isWanted(file) && scope.mayShow(file)) counts.set(file, Number(hits));
      }
      const total = [...counts.values()].reduce((sum, hits) => sum + hits, 0);
      if (!total) return undefined;
      if (total <= MOST_HITS)
        return matchingLines([`--context=${context}`, ...query], [...counts.keys()].sort(), scope, signal);
      const found = `${count(total, 'matching line')} in ${count(counts.size, 'file')}`;
      const byFile = [...counts].map(([file, hits]): [string, number] => [scope.nameOf(file), hits]);
      return `${found}: too many to show. Narrow the pattern, path or glob. By file:\n${tally(byFile, 'files')}`;
    }

    async function asMeant(): Promise<string> {
      const found = await search(pattern, '--engine=auto');
      if (found || !pattern.includes('\\|')) return found ?? NO_MATCHES;
      const asInGrep = await search(pattern.replaceAll('\\|', '|'), '--engine=auto');
      return asInGrep ? `[Nothing has a literal |, so \\| was taken as "or".]\n${asInGrep}` : NO_MATCHES;
    }

    const text = await asMeant().catch(async (error) => {
      if (!/regex|PCRE2/.test(messageOf(error))) throw error;
      const literally = (await search(pattern, '--fixed-strings')) ?? NO_MATCHES;
      return `[The pattern is no valid regular expression, so it was taken as plain text.]\n${literally}`;
    });
    return { text, touched: [scope.path] };
  },
});

async function* records(args: string[], { folder }: Scope, signal: AbortSignal): AsyncGenerator<[string, string]> {
  for await (const line of ripgrep(['--null', '--with-filename', ...args], { folder, separator: '\n', signal })) {
    const end = line.indexOf('\0');
    if (end > 0) yield [line.slice(0, end), line.slice(end + 1)];
  }
}

async function matchingLines(query: string[], files: string[], scope: Scope, signal: AbortSignal): Promise<string> {
  const format = ['--threads=1', '--line-number', '--column', `--max-columns=${LONGEST_LINE}`, '--max-columns-preview'];
  const lines: string[] = [];
  let room = LONGEST_RESULT;
  for await (const [file, rest] of records([...format, ...query, ...files], scope, signal)) {
    // A line of context has a dash after its number, and no column.
    const [, line, column, text = ''] = /^(\d+)(?::(\d+):|-)(.*?)\r?$/s.exec(rest) ?? [];
    const where = column && text.length > LONGEST_LINE ? ` [long line; the match is at byte ${column}]` : '';
    const fields = [...(scope.subject === '.' ? [scope.nameOf(file)] : []), line, clip(text, LONGEST_LINE) + where];
    lines.push(fields.join(column ? ':' : '-'));
    room -= lines.at(-1)?.length ?? 0;
    if (room < 0) return `${lines.join('\n')}\n[The rest is left out. Ask for less context, or narrow the search.]`;
  }
  return lines.join('\n') || `Only binary files match: ${files.map(scope.nameOf).join(', ')}`;
}
