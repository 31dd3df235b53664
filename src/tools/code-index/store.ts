// The index of a workspace's source files. It outlives the run, and only files that have changed are parsed again.

import { readFileSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Host } from '../../core/host.ts';
import type { Database } from '../../core/journal.ts';
import { servicesOf } from '../../core/services.ts';
import { ftsMatchExpression, splitIdentifier, splitQuery, toIndexText } from '../../util/fts-query.ts';
import { statOf } from '../../util/paths.ts';
import { listFilesWithRipgrep } from '../../workspace/files/ripgrep.ts';
import { decodeForReading } from '../../workspace/files/text-file.ts';
import { type CodeDefinition, findDefinitions, grammarOf } from './definitions.ts';

/** The cache's name. It has a version, so that a change to the schema starts a new index. */
export const INDEX_CACHE_NAME = 'code-2';
/** Larger files are bundles or data. */
const MAX_FILE_BYTES = 500_000;
const MAX_FILES = 200_000;
const FILES_PER_TRANSACTION = 100;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp);
  CREATE TABLE IF NOT EXISTS definitions (file INTEGER, name TEXT, line, text);
  CREATE INDEX IF NOT EXISTS definitions_by_name ON definitions (name);
  CREATE INDEX IF NOT EXISTS definitions_by_file ON definitions (file);
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (path, defined, body, content = '', contentless_delete = 1, tokenize = 'porter unicode61');
  CREATE VIRTUAL TABLE IF NOT EXISTS names USING fts5 (body, content = '', contentless_delete = 1, detail = none, tokenize = "unicode61 tokenchars '_$'");`;

export interface CodeIndexStore {
  /** Updates the index until `deadline`, and returns how many files are still to be indexed. */
  refresh(deadline: number, signal: AbortSignal): Promise<number>;
  /** Indexes one file again. Returns false if the file is not in the index, is gone or is now too large. */
  update(path: string): Promise<boolean>;
  definitionsOf(name: string): (Pick<CodeDefinition, 'line' | 'text'> & { path: string })[];
  /** The files that contain the identifier, in any letter case. */
  filesNaming(name: string): string[];
  bestFiles(query: string, limit: number): { path: string; definitions: Pick<CodeDefinition, 'name' | 'line'>[] }[];
}

export function openIndexStore(database: Database, host: Host): CodeIndexStore {
  const { root, access, needsApprovalToRead } = host.workspace;
  const { mask } = servicesOf(host).storage;
  const { query } = database;
  database.exec(SCHEMA);
  const stamps = new Map(
    query<{ path: string; stamp: string }>('SELECT path, stamp FROM files').map(({ path, stamp }) => [path, stamp]),
  );

  function remove(path: string): void {
    const id = query('DELETE FROM files WHERE path = ? RETURNING id', path)[0]?.id;
    stamps.delete(path);
    if (!id) return;
    for (const rows of ['definitions WHERE file', 'words WHERE rowid', 'names WHERE rowid'])
      query(`DELETE FROM ${rows} = ?`, id);
  }

  function add({ path, stamp, text, definitions }: ParsedFile): void {
    remove(path);
    const id = query('INSERT INTO files (path, stamp) VALUES (?, ?) RETURNING id', path, stamp)[0]?.id ?? null;
    for (const { name, line, text } of definitions)
      query('INSERT INTO definitions VALUES (?, ?, ?, ?)', id, name, line, text);
    const columns = [path, definitions.map(({ name }) => name).join(' '), text].map((each) =>
      toIndexText(splitIdentifier(each)),
    );
    query('INSERT INTO words (rowid, path, defined, body) VALUES (?, ?, ?, ?)', id, ...columns);
    query('INSERT INTO names (rowid, body) VALUES (?, ?)', id, text);
    stamps.set(path, stamp);
  }

  return {
    async refresh(deadline, signal) {
      const present = new Set<string>();
      const stale: [string, string][] = [];
      for await (const path of listFilesWithRipgrep(root, ['--glob', '!node_modules'], signal)) {
        const file = `${root}/${path}`;
        if (!grammarOf(path) || access(file) === 'hidden' || needsApprovalToRead(file)) continue;
        const stats = statOf(file);
        if (!stats || stats.size > MAX_FILE_BYTES) continue;
        present.add(path);
        if (present.size > MAX_FILES) throw new Error('The workspace has too many source files to index. Use grep.');
        const stamp = stampOf(stats);
        if (stamps.get(path) !== stamp) stale.push([path, stamp]);
      }
      database.transaction(() => [...stamps.keys()].filter((path) => !present.has(path)).forEach(remove));

      while (stale.length && performance.now() < deadline) {
        const parsed: ParsedFile[] = [];
        for (const [path, stamp] of stale.splice(-FILES_PER_TRANSACTION)) {
          parsed.push({ path, stamp, ...(await parseFile(join(root, path), mask)) });
          await yieldToEventLoop(undefined, { signal });
        }
        database.transaction(() => parsed.forEach(add));
      }
      return stale.length;
    },

    async update(path) {
      const stats = stamps.has(path) ? statOf(join(root, path)) : undefined;
      if (!stats || stats.size > MAX_FILE_BYTES) return false;
      const parsed = { path, stamp: stampOf(stats), ...(await parseFile(join(root, path), mask)) };
      database.transaction(() => add(parsed));
      return true;
    },

    definitionsOf: (name) =>
      query('SELECT path, line, text FROM definitions JOIN files ON id = file WHERE name = ?', name),

    filesNaming: (name) =>
      query<{ path: string }>(
        'SELECT path FROM names JOIN files ON id = names.rowid WHERE names MATCH ?',
        `"${name}"`,
      ).map(({ path }) => path),

    bestFiles(text, limit) {
      const words = splitQuery(splitIdentifier(text));
      if (!words.length) return [];
      const sql =
        'SELECT id, files.path FROM words JOIN files ON id = words.rowid WHERE words MATCH ? ORDER BY bm25(words, 4, 6, 1) LIMIT ?';
      const found = query<{ id: number; path: string }>(sql, ftsMatchExpression(words, 'OR'), limit * 20);
      return sortByRelevance(found)
        .slice(0, limit)
        .map(({ id, path }) => ({ path, definitions: query('SELECT name, line FROM definitions WHERE file = ?', id) }));
    },
  };
}

const stampOf = ({ size, ctimeMs }: Stats): string => `${size} ${ctimeMs}`;

type ParsedFile = { path: string; stamp: string; text: string; definitions: CodeDefinition[] };

async function parseFile(
  path: string,
  mask: (text: string) => string,
): Promise<Pick<ParsedFile, 'text' | 'definitions'>> {
  const text = mask(readSource(path));
  const grammar = grammarOf(path);
  return { text, definitions: grammar ? await findDefinitions(grammar, text) : [] };
}

/** The file's text, or an empty string if the file is gone or unreadable. */
export function readSource(path: string): string {
  try {
    return decodeForReading(readFileSync(path));
  } catch {
    return '';
  }
}

const SECONDARY_PATHS =
  /(?:^|\/)(?:tests?|__tests__|fixtures|testdata|vendor|third_party|examples?|benchmarks?)\/|[._](?:test|spec|min)\.|(?:^|\/)test_/;

/** Puts the project's own code before tests, examples and vendored code, and otherwise keeps the order. */
export const sortByRelevance = <T extends { path: string }>(found: T[]): T[] =>
  found.toSorted((a, b) => Number(SECONDARY_PATHS.test(a.path)) - Number(SECONDARY_PATHS.test(b.path)));
