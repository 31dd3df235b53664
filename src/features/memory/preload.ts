// Builds the text from memory that comes with a run's first message: the preferences, a table of contents, and one
// lesson if one matches the task.

import { LESSON_KINDS, MEMORY_SCOPES, type MemoryEntry } from '../../memory/entry.ts';
import type { Memory } from '../../memory/memory.ts';
import { MAX_PREFERENCES_CHARS, preferenceChars } from '../../memory/save.ts';
import { countSharedTerms, searchEntries } from '../../memory/search.ts';
import type { MemoryIndex } from '../../memory/search-index.ts';
import { clip, formatList, formatNumber, pluralize } from '../../util/text.ts';
import { escapeClosingTag, formatHeading, NOTES_PREAMBLE } from './prompts.ts';

const MAX_TITLES_CHARS = 750;
const MAX_LESSON_CHARS = 1200;
/** The start of a run indexes at most this many new files. The first search indexes the rest. */
const MAX_NEW_FILES = 100;

export interface MemoryPreload {
  text?: string;
  /** The path of the lesson. */
  lesson?: string;
  warnings: string[];
}

export async function loadPreload(memory: Memory, task: string, check: string): Promise<MemoryPreload> {
  const catalogue = memory.searchIndex();
  await catalogue.sync(MAX_NEW_FILES);
  const { preferences, warnings } = await loadPreferences(memory, catalogue);

  // A lesson matches if it shares enough words with the task or the check, or if it quotes the check.
  const matchingLessons = [task, check].filter(Boolean).flatMap((query) =>
    searchEntries(catalogue, { query, kinds: LESSON_KINDS, limit: 3 }).filter((hit) => {
      const { shared, of } = countSharedTerms(catalogue, hit, query);
      return shared >= Math.max(3, of / 4) || (query === check && hit.passage.includes(check));
    }),
  );
  const titleRows = (['project', 'team'] as const).flatMap((scope) =>
    ['rule', 'dead-end', 'method', 'fact'].flatMap((kind) =>
      catalogue.rows(`${catalogue.activeCondition(scope)} AND kind = ? ORDER BY updated DESC LIMIT 8`, kind),
    ),
  );
  const titled = await readEntries(memory, titleRows);
  const [lesson] = await readEntries(memory, matchingLessons);
  const contents = formatContents(
    catalogue,
    titled.filter(({ path }) => path !== lesson?.path),
  );

  const parts: string[] = [];
  if (preferences.length) parts.push(`Preferences:\n${preferences.join('\n')}`);
  if (contents) parts.push(contents);
  if (lesson)
    parts.push(
      `A lesson that may bear on this task:\n${formatHeading(lesson)}\n${clip(lesson.body, MAX_LESSON_CHARS)}`,
    );
  return {
    text: parts.length ? escapeClosingTag([NOTES_PREAMBLE, ...parts].join('\n\n')) : undefined,
    lesson: lesson?.path,
    warnings,
  };
}

/** Reads the files, which may have been edited since they were indexed. Unreadable and retired entries are left out. */
async function readEntries(memory: Memory, rows: { path: string }[]): Promise<MemoryEntry[]> {
  const entries = await Promise.all(rows.map(({ path }) => memory.read(path).catch(() => [])));
  return entries.flat().filter(({ retired }) => !retired);
}

/** The newest preferences of each scope, as far as they fit, and a warning for each scope that has too many. */
async function loadPreferences(
  memory: Memory,
  catalogue: MemoryIndex,
): Promise<{ preferences: string[]; warnings: string[] }> {
  const preferences: string[] = [];
  const warnings: string[] = [];
  for (const scope of MEMORY_SCOPES) {
    const rows = catalogue.rows(
      `${catalogue.activeCondition(scope)} AND kind = 'preference' ORDER BY updated DESC LIMIT 100`,
    );
    let charsLeft = MAX_PREFERENCES_CHARS;
    for (const entry of await readEntries(memory, rows)) {
      if (charsLeft > 0) preferences.push(`${formatHeading(entry)}\n${clip(entry.body, charsLeft)}`);
      charsLeft -= preferenceChars(entry.title, entry.body);
    }
    if (charsLeft < 0)
      warnings.push(
        `The preferences in the ${scope}'s memory are over ${formatNumber(MAX_PREFERENCES_CHARS)} characters, so the model gets only the newest. Shorten them.`,
      );
  }
  return { preferences, warnings };
}

/**
 * The table of contents: the directories with their numbers of entries, and then as many titles as fit. `titled` begins
 * with the project's rules, since they apply to every task.
 */
function formatContents(catalogue: MemoryIndex, titled: MemoryEntry[]): string | undefined {
  let charsLeft = MAX_TITLES_CHARS;
  const titles = titled
    .map(({ title, kind, path }) => `- ${title} (${path.split('/')[0]} ${kind})`)
    .filter((line) => {
      charsLeft -= line.length;
      return charsLeft >= 0;
    });
  const folders = MEMORY_SCOPES.flatMap((scope) =>
    catalogue.database
      .query<{ folder: string; entries: number }>(
        `SELECT folder, count(*) AS entries FROM entries WHERE ${catalogue.activeCondition(scope)} AND kind != 'preference' GROUP BY folder ORDER BY entries DESC`,
      )
      .map(({ folder, entries }) => ({ name: clip(folder ? `${scope}/${folder}` : scope, 40), entries })),
  );
  const total = folders.reduce((sum, { entries }) => sum + entries, 0);
  const folderList = formatList(
    folders.map(({ name, entries }) => `${name} (${entries})`),
    6,
  );
  if (!total) return undefined;
  const summary = `tool_call memory_search {query | path} finds ${pluralize(total, 'entry', 'entries')}, in ${folderList}.`;
  return [summary, ...titles].join('\n');
}
