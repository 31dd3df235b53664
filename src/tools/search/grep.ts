// The `grep` tool. It counts first, so that a search with a million hits costs no more memory than one with ten.
import * as z from 'zod';
import { defineTool } from '../../core/tool.ts';
import { messageOf } from '../../util/errors.ts';
import { clip, pluralize } from '../../util/text.ts';
import { ripgrep } from '../../workspace/files/ripgrep.ts';
import { type LinkedFiles, listLinkedFiles } from './linked-files.ts';
import {
  createGlobFilter,
  formatCounts,
  IGNORED_FILES_NOTE,
  MAX_HITS,
  resolveScope,
  type SearchScope,
} from './scope.ts';

const MAX_LINE_CHARS = 300;
const MAX_RESULT_CHARS = 16_000;
const NO_MATCHES = `No matches. ${IGNORED_FILES_NOTE}`;

export const grepTool = defineTool({
  name: 'grep',
  description: `Search file contents by regular expression; (?i) ignores case. Past ${MAX_HITS} hits it gives only counts.`,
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
    const scope = await resolveScope(host.workspace, path);
    const isWanted = glob ? createGlobFilter(glob, scope) : () => true;
    const crlfFlag = /\r|\\r/.test(pattern) ? [] : ['--crlf'];
    const multilineFlag = /\n|(?<!\\)\\n/.test(pattern) ? ['--multiline'] : [];
    let linked: LinkedFiles | undefined;

    async function search(text: string, syntaxFlag: string): Promise<string | undefined> {
      const query = [syntaxFlag, ...crlfFlag, ...multilineFlag, '--regexp', text];
      const counts = new Map<string, number>();
      for await (const [file, hits] of ripgrepByFile(['--count', ...query, scope.target], scope, signal)) {
        if (isWanted(file) && scope.mayShow(file)) counts.set(file, Number(hits));
      }
      if (glob || !counts.size) {
        linked ??= await listLinkedFiles(scope, isWanted, signal);
        const files = withoutRepeats(linked, [...counts.keys()].map(scope.realPath));
        if (files.length)
          for await (const [file, hits] of ripgrepByFile(['--count', ...query, ...files], scope, signal))
            counts.set(file, Number(hits));
      }
      const total = [...counts.values()].reduce((sum, hits) => sum + hits, 0);
      if (!total) return undefined;
      if (total <= MAX_HITS)
        return formatMatches([`--context=${context}`, ...query], [...counts.keys()].sort(), scope, signal);
      const found = `${pluralize(total, 'matching line')} in ${pluralize(counts.size, 'file')}`;
      const byFile = [...counts].map(([file, hits]): [string, number] => [scope.displayName(file), hits]);
      return `${found}: too many to show. Narrow the pattern, path or glob. By file:\n${formatCounts(byFile, 'files')}`;
    }

    /**
     * Models often write `\|` for "or", as in grep's basic syntax. That reading is tried if the pattern finds nothing.
     */
    async function searchAsRegex(): Promise<string> {
      const found = await search(pattern, '--engine=auto');
      if (found || !pattern.includes('\\|')) return found ?? NO_MATCHES;
      const withAlternation = await search(pattern.replaceAll('\\|', '|'), '--engine=auto');
      return withAlternation ? `[Nothing has a literal |, so \\| was taken as "or".]\n${withAlternation}` : NO_MATCHES;
    }

    const text = await searchAsRegex().catch(async (error) => {
      if (!/regex|PCRE2/.test(messageOf(error))) throw error;
      const literally = (await search(pattern, '--fixed-strings')) ?? NO_MATCHES;
      return `[The pattern is no valid regular expression, so it was taken as plain text.]\n${literally}`;
    });
    return { text: text + (linked?.note ?? ''), touched: [scope.path] };
  },
});

/** One path for each linked file that is not among the real paths in `known`. */
function withoutRepeats({ files }: LinkedFiles, known: string[]): string[] {
  const byRealPath = new Map(files.toReversed().map(({ found, real }) => [real, found]));
  for (const real of known) byRealPath.delete(real);
  return [...byRealPath.values()];
}

/** Yields each line of ripgrep's output as the file's path and the rest of the line. */
async function* ripgrepByFile(
  args: string[],
  { folder, root }: SearchScope,
  signal: AbortSignal,
): AsyncGenerator<[string, string]> {
  for await (const line of ripgrep(['--null', '--with-filename', ...args], { folder, root, separator: '\n', signal })) {
    const end = line.indexOf('\0');
    if (end > 0) yield [line.slice(0, end), line.slice(end + 1)];
  }
}

async function formatMatches(
  query: string[],
  files: string[],
  scope: SearchScope,
  signal: AbortSignal,
): Promise<string> {
  const format = [
    '--threads=1',
    '--line-number',
    '--column',
    `--max-columns=${MAX_LINE_CHARS}`,
    '--max-columns-preview',
  ];
  const lines: string[] = [];
  let charsLeft = MAX_RESULT_CHARS;
  for await (const [file, rest] of ripgrepByFile([...format, ...query, ...files], scope, signal)) {
    // A line of context has a dash after its number, and no column.
    const [, line, column, text = ''] = /^(\d+)(?::(\d+):|-)(.*?)\r?$/s.exec(rest) ?? [];
    const longLineNote = column && text.length > MAX_LINE_CHARS ? ` [long line; the match is at byte ${column}]` : '';
    const fields = [line, clip(text, MAX_LINE_CHARS) + longLineNote];
    // The file's name is left out when only one file is searched.
    if (scope.target === '.') fields.unshift(scope.displayName(file));
    const formatted = fields.join(column ? ':' : '-');
    lines.push(formatted);
    charsLeft -= formatted.length;
    if (charsLeft < 0)
      return `${lines.join('\n')}\n[The rest is left out. Ask for less context, or narrow the search.]`;
  }
  return lines.join('\n') || `Only binary files match: ${files.map(scope.displayName).join(', ')}`;
}
