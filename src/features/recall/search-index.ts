// A full-text index of everything that a run has seen. It is built from the journal on first use, and updated on each
// use.

import { stripVTControlCharacters } from 'node:util';
import { isDamage } from '../../core/damage.ts';
import type { RunEvent } from '../../core/events.ts';
import type { Host } from '../../core/host.ts';
import type { Database, Outputs } from '../../core/journal.ts';
import { callsOf, textOf } from '../../core/model.ts';
import { servicesOf } from '../../core/services.ts';
import { splitIdentifier, toIndexText } from '../../util/fts-query.ts';
import { isObject, parseJson } from '../../util/json.ts';
import { oneLine } from '../../util/text.ts';
import { findPassageEnd, PASSAGE_BYTES, splitOutput } from './passages.ts';

/** The version is in the name, so that a change of the schema starts a new index. */
const INDEX_NAME = 'recall-2';
/**
 * Indexing is a hundred times slower than scanning, so one search indexes this much of the stored outputs, and scans
 * the rest.
 */
const MAX_BYTES_INDEXED_AT_ONCE = 2e6;
const EVENTS_PER_TRANSACTION = 200;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS progress (only INTEGER PRIMARY KEY, seq, step, calls);
  INSERT OR IGNORE INTO progress VALUES (1, 0, 0, 0);
  -- A call, a reply's text, a message or a summary. "indexed" counts the bytes of its stored output that are indexed.
  CREATE TABLE IF NOT EXISTS items (ref TEXT PRIMARY KEY, step, tool, subject, output, indexed DEFAULT 0);
  -- A passage holds its text, or else its range of bytes in the item's stored output.
  CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, ref, part, text, start, end);
  CREATE INDEX IF NOT EXISTS passages_by_ref ON passages (ref);
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text, content = '', tokenize = 'porter unicode61');`;

/** A row of `items`. `output` is the ref of the item's whole output, if that is stored. */
export type RecallItem = {
  ref: string;
  step: number;
  tool: string;
  subject: string;
  output: string | null;
  indexed: number;
};
/** A row of `passages`. Its `part` is a call's arguments, text from an event, or a piece of a stored output. */
export type Passage = {
  id: number;
  part: 'call' | 'text' | 'output';
  text: string | null;
  start: number;
  end: number;
};
export type ItemPassage = RecallItem & Passage;
/** The last event that is indexed, and the counts that the refs of steps and calls are made from. */
type IndexProgress = { seq: number; step: number; calls: number };

export const readPassage = ({ text, output, start, end }: ItemPassage, outputs: Outputs): string =>
  text ?? stripVTControlCharacters(outputs.slice(output ?? '', start, end).toString());

/** A damaged index is deleted by the query that meets the damage, so the second attempt rebuilds it. */
export async function withSearchIndex<T>(host: Host, use: (database: Database) => T | Promise<T>): Promise<T> {
  try {
    return await use(await openIndex(host));
  } catch (error) {
    if (!isDamage(error)) throw error;
    return use(await openIndex(host));
  }
}

/** Opens the index and adds the journal's new events. Stored outputs are left to `indexOutputs`. */
async function openIndex(host: Host): Promise<Database> {
  const { storage } = servicesOf(host);
  const database = storage.cache(INDEX_NAME, 'run');
  database.exec(SCHEMA);
  const readProgress = (): IndexProgress =>
    database.query<IndexProgress>('SELECT seq, step, calls FROM progress')[0] as IndexProgress;

  // Calls of recall run concurrently, so each batch skips the events that another call has added meanwhile.
  const addBatch = (events: RunEvent[]): void =>
    database.transaction(() => {
      const progress = readProgress();
      for (const event of events) if (event.seq > progress.seq) addEvent(database, host, event, progress);
      database.query(
        'UPDATE progress SET seq = max(seq, ?), step = ?, calls = ?',
        events.at(-1)?.seq ?? 0,
        progress.step,
        progress.calls,
      );
    });
  let batch: RunEvent[] = [];
  for await (const event of storage.history(readProgress().seq)) {
    batch.push(event);
    if (batch.length < EVENTS_PER_TRANSACTION) continue;
    addBatch(batch);
    batch = [];
  }
  addBatch(batch);
  return database;
}

/** Also advances the counts of steps and calls in `progress`. */
function addEvent(database: Database, { outputs }: Host, event: RunEvent, progress: IndexProgress): void {
  function addItem(ref: string, tool: string, subject = ''): void {
    const row = [ref, progress.step, tool, oneLine(subject, 300)];
    database.query('REPLACE INTO items (ref, step, tool, subject) VALUES (?, ?, ?, ?)', ...row);
  }
  /** The middle of an excerpt is found in the whole output, so only its ends are indexed. */
  function addText(ref: string, part: Passage['part'], text: string, isExcerpt = false): void {
    const bytes = Buffer.from(text);
    for (let start = 0, end = 0; start < bytes.length; start = end) {
      end = start + PASSAGE_BYTES < bytes.length ? findPassageEnd(bytes, start) : bytes.length;
      const isIndexed = !isExcerpt || start === 0 || end === bytes.length;
      addPassage(database, { ref, part, start, end }, bytes.toString('utf8', start, end), isIndexed);
    }
  }
  function addTextItem(ref: string, kind: string, text: string): void {
    addItem(ref, kind);
    addText(ref, 'text', text);
  }
  function linkStoredOutput(ref: string, outputRef: string): void {
    database.query('UPDATE items SET output = ? WHERE ref = ?', outputRef, ref);
  }

  switch (event.type) {
    case 'run.started':
      addTextItem(`m${event.seq}`, 'user', event.task);
      break;
    case 'message':
      addTextItem(`m${event.seq}`, event.from, event.text);
      break;
    case 'context.compacted':
      if (event.summary) addTextItem(`m${event.seq}`, 'summary', event.summary.milestones.slice(-2).join('\n\n'));
      break;
    case 'command.started':
      addItem(event.ref, event.by, event.command);
      linkStoredOutput(event.ref, event.ref);
      break;
    case 'model.replied':
      if (event.purpose !== 'step') break;
      progress.step++;
      addTextItem(`s${progress.step}`, 'reply', textOf(event.parts));
      for (const call of callsOf(event.parts)) {
        progress.calls++;
        addItem(`c${progress.calls}`, call.name);
        addText(`c${progress.calls}`, 'call', formatArguments(call.arguments));
      }
      break;
    case 'tool.started': {
      const { command, pattern, path, background } = event.input;
      addItem(event.ref, event.tool, [command, pattern, path].filter(Boolean).join(' '));
      if (background) linkStoredOutput(event.ref, event.ref);
      break;
    }
    case 'tool.finished': {
      // If a stored output is longer than the result, the result is an excerpt of it.
      const outputRef = [`${event.ref}-result`, event.ref].find(
        (ref) => outputs.size(ref) > Buffer.byteLength(event.text) + 1,
      );
      addText(event.ref, 'text', event.text, outputRef !== undefined);
      if (outputRef) linkStoredOutput(event.ref, outputRef);
      break;
    }
  }
}

/** Strings get real line breaks in place of JSON's escapes, so that the model can use recalled text as it is. */
function formatArguments(json: string): string {
  const input = parseJson(json);
  if (!isObject(input)) return json;
  return Object.entries(input)
    .map(([key, value]) => `${key}: ${typeof value === 'string' ? value : JSON.stringify(value)}`)
    .join('\n');
}

/** Indexes the stored outputs of these items, the smallest first. Returns the items that were skipped, newest first. */
export function indexOutputs(database: Database, outputs: Outputs, items: RecallItem[]): RecallItem[] {
  const pending = items
    .map((item) => ({ item, newBytes: outputs.size(item.output ?? '') - item.indexed }))
    .filter(({ newBytes }) => newBytes > 0)
    .sort((a, b) => a.newBytes - b.newBytes);
  const skipped: RecallItem[] = [];
  let totalBytes = 0;
  database.transaction(() => {
    for (const { item, newBytes } of pending) {
      totalBytes += newBytes;
      if (totalBytes > MAX_BYTES_INDEXED_AT_ONCE) skipped.push(item);
      else addOutput(database, outputs, item);
    }
  });
  return skipped.sort((a, b) => b.step - a.step);
}

function addOutput(database: Database, outputs: Outputs, { ref, output, indexed }: RecallItem): void {
  const { size, startOf, passageAt } = splitOutput(outputs, output ?? '');
  let start = indexed;
  for (let passage = passageAt(indexed); start < size; passage++) {
    const end = startOf(passage + 1);
    addPassage(database, { ref, part: 'output', start, end }, outputs.slice(output ?? '', start, end).toString());
    start = end;
  }
  database.query('UPDATE items SET indexed = ? WHERE ref = ?', size, ref);
}

function addPassage(
  database: Database,
  { ref, part, start, end }: Pick<Passage, 'part' | 'start' | 'end'> & { ref: string },
  text: string,
  isIndexed = true,
): void {
  const row = [ref, part, part === 'output' ? null : text, start, end];
  database.query('INSERT INTO passages (ref, part, text, start, end) VALUES (?, ?, ?, ?, ?)', ...row);
  if (isIndexed)
    database.query('INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)', toSearchableText(text));
}

/** Appends the parts of each camelCase identifier, so that it can be found whole or by a part. */
function toSearchableText(text: string): string {
  const plain = stripVTControlCharacters(text);
  const identifiers = (plain.match(/\w+/g) ?? []).filter((word) => /[a-z][A-Z]/.test(word));
  return toIndexText(`${plain} ${splitIdentifier(identifiers.join(' '))}`);
}
