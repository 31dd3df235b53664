// Formats the results of the `symbol` and `code_search` tools for the model.
import { join } from 'node:path';
import { rankLines, splitIdentifier, splitQuery } from '../../util/fts-query.ts';
import { formatList, formatNumber, oneLine } from '../../util/text.ts';
import { type CodeIndexStore, readSource, sortByRelevance } from './store.ts';

const MAX_DEFINITIONS = 15;
const MAX_USES = 40;
const MAX_USES_PER_FILE = 5;
const MAX_FILES = 10;

export function describeSymbol(store: CodeIndexStore, name: string, root: string): string {
  const definitions = sortByRelevance(store.definitionsOf(name).sort((a, b) => (a.path < b.path ? -1 : 1)));
  // Uses near the definition say the most, so files are sorted by how long a prefix their path shares with its path.
  const definitionPath = definitions[0]?.path ?? '';
  const sharedPrefixLength = (path: string): number =>
    `${path}\0`.split('').findIndex((character, index) => character !== definitionPath[index]);
  const files = sortByRelevance(
    store
      .filesNaming(name)
      .sort((a, b) => sharedPrefixLength(b) - sharedPrefixLength(a) || (a < b ? -1 : 1))
      .map((path) => ({ path })),
  );
  const defined = new Set(definitions.map(({ path, line }) => `${path}:${line}`));
  // The name as a whole word, on a line that is not a comment.
  const usePattern = new RegExp(
    `^(?!\\s*(?://|/?\\*|# ))(?:.*[^\\p{L}\\p{N}_$])?${name.replaceAll('$', '\\$')}(?![\\p{L}\\p{N}_$])`,
    'u',
  );

  const uses: string[] = [];
  let filesRead = 0;
  for (; filesRead < Math.min(files.length, MAX_USES * 3) && uses.length < MAX_USES; filesRead++) {
    const path = files[filesRead]?.path ?? '';
    const lines = readSource(join(root, path))
      .split('\n')
      .flatMap((text, index) => {
        const place = `${path}:${index + 1}`;
        return text.includes(name) && usePattern.test(text) && !defined.has(place)
          ? [`${place}: ${oneLine(text, 120)}`]
          : [];
      });
    uses.push(...lines.slice(0, MAX_USES_PER_FILE));
    if (lines.length > MAX_USES_PER_FILE) uses.push(`${path}: ${lines.length - MAX_USES_PER_FILE} more`);
  }

  const moreNote = (number: number, what: string): string[] =>
    number > 0 ? [`[${formatNumber(number)} more ${what}. grep with a path narrows them.]`] : [];
  return [
    definitions.length ? 'Defined:' : `No definition of ${name} is in the workspace's source files.`,
    ...definitions.slice(0, MAX_DEFINITIONS).map(({ path, line, text }) => `${path}:${line}: ${text}`),
    ...moreNote(definitions.length - MAX_DEFINITIONS, 'definitions'),
    uses.length ? 'Used:' : 'It is not used.',
    ...uses,
    ...moreNote(files.length - filesRead, 'files name it'),
  ].join('\n');
}

export function describeFiles(store: CodeIndexStore, query: string): string {
  const lines = store.bestFiles(query, MAX_FILES).map(({ path, definitions }) => {
    const best = rankLines(
      definitions.map(({ name }) => name),
      splitQuery(splitIdentifier(query)),
    );
    const names = best.map(({ index }) => `${definitions[index]?.name}:${definitions[index]?.line}`);
    return names.length ? `${path} (${formatList(names, 4)})` : path;
  });
  return lines.join('\n') || 'No source file matches. Try other words, or grep.';
}
