// What of memory comes with the first message: the preferences, a table of contents, and one lesson if one fits.

import { type Entry, LESSONS, SCOPES } from '../../memory/entry.ts';
import type { Memory } from '../../memory/memory.ts';
import { PREFERENCES, weightOf } from '../../memory/save.ts';
import { search, wordsInCommon } from '../../memory/search.ts';
import type { Catalogue } from '../../memory/search-index.ts';
import { clip, count, grouped, listed } from '../../util/text.ts';
import { FRAME, heading, tame } from './prompts.ts';

/** In characters. */
const CONTENTS = 1000;
const LONGEST_LESSON = 1200;
/** The start waits for no more new files than this. The first search takes in the rest. */
const MOST_NEW_FILES = 100;

export interface Resident {
  text?: string;
  /** The path of the lesson. */
  lesson?: string;
  warnings: string[];
}

export async function residentFor(memory: Memory, task: string, check: string): Promise<Resident> {
  const catalogue = memory.catalogue();
  await catalogue.follow(MOST_NEW_FILES);
  // From the files, which may have been edited in place since the index saw them.
  const fresh = async (rows: { path: string }[]): Promise<Entry[]> =>
    (await Promise.all(rows.map(({ path }) => memory.read(path).catch(() => []))))
      .flat()
      .filter(({ retired }) => !retired);

  const [preferences, warnings] = [[] as string[], [] as string[]];
  for (const scope of SCOPES) {
    let room = PREFERENCES;
    for (const entry of await fresh(
      catalogue.rows(`${catalogue.inUse(scope)} AND kind = 'preference' ORDER BY updated DESC LIMIT 100`),
    )) {
      if (room > 0) preferences.push(`${heading(entry)}\n${clip(entry.body, room)}`);
      room -= weightOf(entry.title, entry.body);
    }
    if (room < 0)
      warnings.push(
        `The preferences in the ${scope}'s memory are over ${grouped(PREFERENCES)} characters, so the model gets only the newest. Shorten them.`,
      );
  }

  const fitting = [task, check].filter(Boolean).flatMap((query) =>
    search(catalogue, { query, kinds: LESSONS, limit: 3 }).filter((hit) => {
      const { shared, of } = wordsInCommon(catalogue, hit, query);
      return shared >= Math.max(3, of / 4) || (query === check && hit.passage.includes(check));
    }),
  );
  const titled = await fresh(
    (['project', 'team'] as const).flatMap((scope) =>
      ['rule', 'dead-end', 'method', 'fact'].flatMap((kind) =>
        catalogue.rows(`${catalogue.inUse(scope)} AND kind = ? ORDER BY updated DESC LIMIT 8`, kind),
      ),
    ),
  );
  const [lesson] = await fresh(fitting);
  const parts = [
    preferences.length > 0 && `Preferences:\n${preferences.join('\n')}`,
    contentsOf(
      catalogue,
      titled.filter(({ path }) => path !== lesson?.path),
    ),
    lesson && `A lesson that may bear on this task:\n${heading(lesson)}\n${clip(lesson.body, LONGEST_LESSON)}`,
  ].filter(Boolean);
  return { text: parts.length ? tame([FRAME, ...parts].join('\n\n')) : undefined, lesson: lesson?.path, warnings };
}

/** The project's rules come first and by title, since they hold whatever the task is. Then the folders. */
function contentsOf(catalogue: Catalogue, titled: Entry[]): string | undefined {
  let room = CONTENTS * 0.75;
  const titles = titled
    .map(({ title, kind, path }) => `- ${title} (${path.split('/')[0]} ${kind})`)
    .filter((line) => {
      room -= line.length;
      return room >= 0;
    });
  const folders = SCOPES.flatMap((scope) =>
    catalogue.database
      .query<{ folder: string; entries: number }>(
        `SELECT folder, count(*) AS entries FROM entries WHERE ${catalogue.inUse(scope)} AND kind != 'preference' GROUP BY folder ORDER BY entries DESC`,
      )
      .map(({ folder, entries }) => ({ name: clip(folder ? `${scope}/${folder}` : scope, 40), entries })),
  );
  const total = folders.reduce((sum, { entries }) => sum + entries, 0);
  const where = listed(
    folders.map(({ name, entries }) => `${name} (${entries})`),
    6,
  );
  return total
    ? [
        `tool_call memory_search {query | path} finds ${count(total, 'entry', 'entries')}, in ${where}.`,
        ...titles,
      ].join('\n')
    : undefined;
}
