// The `find` tool: lists files by a glob or by part of their path.
import { basename, dirname } from 'node:path';
import * as z from 'zod';
import { defineTool } from '../../core/tool.ts';
import { pluralize } from '../../util/text.ts';
import { listFilesWithRipgrep } from '../../workspace/files/ripgrep.ts';
import { listLinkedFiles } from './linked-files.ts';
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
    function add(file: string): void {
      total++;
      if (total <= MAX_HITS) names.push(scope.displayName(file));
      byFolder.set(dirname(file), (byFolder.get(dirname(file)) ?? 0) + 1);
    }

    const linked = await listLinkedFiles(scope, isWanted, signal);
    // A file that links give several paths is listed once for each name that it has, by its own path if that fits.
    const keyOf = (found: string, real: string): string => `${real}/${basename(found)}`;
    const onlyLinked = new Map(linked.files.toReversed().map(({ found, real }) => [keyOf(found, real), found]));
    for await (const file of listFilesWithRipgrep(scope.folder, [scope.target], signal, scope.root)) {
      if (!isWanted(file) || !scope.mayShow(file)) continue;
      add(file);
      onlyLinked.delete(keyOf(file, scope.realPath(file)));
    }
    for (const file of onlyLinked.values()) add(file);

    if (!total) return `No files match. ${IGNORED_FILES_NOTE}${linked.note}`;
    if (total <= MAX_HITS) return names.sort().join('\n') + linked.note;
    const folders = formatCounts(
      [...byFolder].map(([folder, files]) => [`${scope.displayName(folder)}/`, files]),
      'folders',
    );
    return `${pluralize(total, 'file')}: too many to show. Narrow the pattern or path, or read a folder. By folder:\n${folders}`;
  },
});
