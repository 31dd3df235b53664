// The `find` tool: lists files by a glob or by part of their path.
import { dirname } from 'node:path';
import * as z from 'zod';
import { defineTool } from '../../core/tool.ts';
import { pluralize } from '../../util/text.ts';
import { listFilesWithRipgrep } from '../../workspace/files/ripgrep.ts';
import { createGlobFilter, formatCounts, IGNORED_FILES_NOTE, MAX_HITS, resolveScope } from './scope.ts';

export const findTool = defineTool({
  name: 'find',
  description: `List files by a glob, or by a part of their path. Past ${MAX_HITS} it gives only counts.`,
  input: z.object({ pattern: z.string(), path: z.string().optional() }),
  example: { pattern: '*.test.ts', path: 'src' },
  readOnly: true,
  target: 'path',
  timeout: 60,

  async run({ pattern, path = '.' }, { host, signal }) {
    const scope = await resolveScope(host.workspace, path);
    const substring = pattern.toLowerCase();
    const matchesGlob = /[*?{[]/.test(pattern) ? createGlobFilter(pattern, scope) : undefined;
    const isWanted = (file: string): boolean => matchesGlob?.(file) || file.toLowerCase().includes(substring);

    const names: string[] = [];
    const byFolder = new Map<string, number>();
    let total = 0;
    for await (const file of listFilesWithRipgrep(scope.folder, [scope.target], signal)) {
      if (!isWanted(file) || !scope.mayShow(file)) continue;
      total++;
      if (total <= MAX_HITS) names.push(scope.displayName(file));
      byFolder.set(dirname(file), (byFolder.get(dirname(file)) ?? 0) + 1);
    }

    if (!total) return `No files match. ${IGNORED_FILES_NOTE}`;
    if (total <= MAX_HITS) return names.sort().join('\n');
    const folders = formatCounts(
      [...byFolder].map(([folder, files]) => [`${scope.displayName(folder)}/`, files]),
      'folders',
    );
    return `${pluralize(total, 'file')}: too many to show. Narrow the pattern or path, or read a folder. By folder:\n${folders}`;
  },
});
