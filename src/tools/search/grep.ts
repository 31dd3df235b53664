// The `grep` tool. It counts first, so that a search with a million hits costs no more memory than one with ten.
import * as z from 'zod';
import { messageOf } from '../../core/errors.ts';
import { clip, count } from '../../core/text.ts';
import { defineTool } from '../../core/tool.ts';
import { ripgrep } from '../../workspace/ripgrep.ts';
import { globFilter, IGNORED, MOST_HITS, type Scope, scopeOf, tally } from './scope.ts';

const LONGEST_LINE = 300;

export const grep = defineTool({
  name: 'grep',
  description: `Search file contents with a regular expression; (?i) ignores case. Shows up to ${MOST_HITS} lines.`,
  input: z.object({ pattern: z.string().min(1), path: z.string().optional(), glob: z.string().optional() }),
  example: { pattern: 'function parse\\w+', path: 'src', glob: '*.ts' },
  readOnly: true,
  timeout: 60,

  async run({ pattern, path = '.', glob }, { host, signal }) {
    const scope = await scopeOf(host.workspace, path);
    const isWanted = glob ? globFilter(glob, scope) : () => true;

    async function search(query: string[]): Promise<string> {
      const counts = new Map<string, number>();
      for await (const [file, hits] of records(['--count', ...query, scope.subject], scope, signal)) {
        if (isWanted(file)) counts.set(file, Number(hits));
      }
      const total = [...counts.values()].reduce((sum, hits) => sum + hits, 0);
      if (!total) return `No matches. ${IGNORED}`;
      if (total <= MOST_HITS) return matchingLines(query, [...counts.keys()].sort(), scope, signal);
      const found = `${count(total, 'matching line')} in ${count(counts.size, 'file')}`;
      const byFile = tally(
        [...counts].map(([file, hits]) => [scope.nameOf(file), hits]),
        'files',
      );
      return `${found}: too many to show. Narrow the pattern, path or glob. By file:\n${byFile}`;
    }

    const lines = /\n|(?<!\\)\\n/.test(pattern) ? ['--multiline'] : [];
    const text = await search(['--engine=auto', '--crlf', ...lines, '--regexp', pattern]).catch(async (error) => {
      if (!/regex|PCRE2/.test(messageOf(error))) throw error;
      const literally = await search(['--fixed-strings', ...lines, '--regexp', pattern]);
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
  for await (const [file, rest] of records([...format, ...query, ...files], scope, signal)) {
    const [, line, column, text = ''] = /^(\d+):(\d+):(.*?)\r?$/s.exec(rest) ?? [];
    const isClipped = text.length > LONGEST_LINE;
    const shown = isClipped ? `${clip(text, LONGEST_LINE)} [long line; the match is at byte ${column}]` : text;
    if (lines.push(`${scope.nameOf(file)}:${line}:${shown}`) > MOST_HITS * 4) return `${lines.join('\n')}\n[and more]`;
  }
  return lines.join('\n') || `Only binary files match: ${files.map(scope.nameOf).join(', ')}`;
}
