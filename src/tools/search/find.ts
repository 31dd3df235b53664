// The `find` tool.
import { dirname } from 'node:path';
import * as z from 'zod';
import { defineTool } from '../../core/tool.ts';
import { count } from '../../util/text.ts';
import { filesIn } from '../../workspace/files/ripgrep.ts';
import { globFilter, IGNORED, MOST_HITS, scopeOf, tally } from './scope.ts';

export const find = defineTool({
  name: 'find',
  description: `List files by a glob, or by a part of their path. Past ${MOST_HITS} it gives only counts.`,
  input: z.object({ pattern: z.string(), path: z.string().optional() }),
  example: { pattern: '*.test.ts', path: 'src' },
  readOnly: true,
  target: 'path',
  timeout: 60,

  async run({ pattern, path = '.' }, { host, signal }) {
    const scope = await scopeOf(host.workspace, path);
    const part = pattern.toLowerCase();
    const matchesGlob = /[*?{[]/.test(pattern) ? globFilter(pattern, scope) : undefined;
    const isWanted = (file: string): boolean => matchesGlob?.(file) || file.toLowerCase().includes(part);

    const first: string[] = [];
    const byFolder = new Map<string, number>();
    let total = 0;
    for await (const file of filesIn(scope.folder, [scope.subject], signal)) {
      if (!isWanted(file) || !scope.mayShow(file)) continue;
      if (++total <= MOST_HITS) first.push(scope.nameOf(file));
      byFolder.set(dirname(file), (byFolder.get(dirname(file)) ?? 0) + 1);
    }

    if (!total) return `No files match. ${IGNORED}`;
    if (total <= MOST_HITS) return first.sort().join('\n');
    const folders = tally(
      [...byFolder].map(([folder, files]) => [`${scope.nameOf(folder)}/`, files]),
      'folders',
    );
    return `${count(total, 'file')}: too many to show. Narrow the pattern or path, or read a folder. By folder:\n${folders}`;
  },
});
