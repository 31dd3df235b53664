// An index of everything that a run has seen, in passages. It is built from the journal on first use, and then follows it.

import { stripVTControlCharacters } from 'node:util';
import { isDamage } from '../../core/damage.ts';
import type { RunEvent } from '../../core/events.ts';
import type { Host } from '../../core/host.ts';
import type { Database, Outputs } from '../../core/journal.ts';
import { callsOf, textOf } from '../../core/model.ts';
import { servicesOf } from '../../core/services.ts';
import { indexable, partsOf } from '../../util/fts-query.ts';
import { isObject, parseJson } from '../../util/json.ts';
import { oneLine } from '../../util/text.ts';
import { boundary, cutOutput, PASSAGE_BYTES } from './passages.ts';

/** The version is in the name, so that a change of shape starts a new index. */
const NAME = 'recall-2';
/** Indexing is a hundred times slower than scanning, so one search indexes this much of the stored outputs, and scans the rest. */
const MAX_BYTES_INDEXED_AT_ONCE = 2e6;
const EVENTS_AT_ONCE = 200;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS progress (only INTEGER PRIMARY KEY, seq, step, calls);
  INSERT OR IGNORE INTO progress VALUES (1, 0, 0, 0);
  -- A call, a reply's prose, a message or a summary. Where its output is stored whole, "indexed" bytes of that are in.
  CREATE TABLE IF NOT EXISTS items (ref TEXT PRIMARY KEY, step, tool, subject, output, indexed DEFAULT 0);
  -- A passage has its text, or its place in the item's output.
  CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, ref, part, text, start, end);
  CREATE INDEX IF NOT EXISTS passages_by_ref ON passages (ref);
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text, content = '', tokenize = 'porter unicode61');`;

export type Item = { ref: string; step: number; tool: string; subject: string; output: string | null; indexed: number };
export type Passage = {
  id: number;
  part: 'call' | 'text' | 'output';
  text: string | null;
  start: number;
  end: number;
};
type Progress = { seq: number; step: number; calls: number };

/** A damaged index is deleted by the query that meets the damage, so the second try builds it anew. */
export function withArchive<T>(host: Host, use: (archive: Database) => T | Promise<T>): Promise<T> {
  const attempt = (): Promise<T> => openArchive(host).then(use);
  return attempt().catch((error) => (isDamage(error) ? attempt() : Promise.reject(error)));
}

/** Catch up with the journal. Stored outputs are left to `indexOutputs`. */
async function openArchive(host: Host): Promise<Database> {
  const database = servicesOf(host).storage.cache(NAME, 'run');
  database.exec(SCHEMA);
  const progress = (): Progress => database.query<Progress>('SELECT seq, step, calls FROM progress')[0] as Progress;

  // Calls of recall run side by side, so each batch looks again at what is left to do.
  const takeIn = (events: RunEvent[]): void =>
    database.transaction(() => {
      const at = progress();
      for (const event of events.filter(({ seq }) => seq > at.seq)) addEvent(database, host, event, at);
      database.query(
        'UPDATE progress SET seq = max(seq, ?), step = ?, calls = ?',
        events.at(-1)?.seq ?? 0,
        at.step,
        at.calls,
      );
    });
  const batch: RunEvent[] = [];
  for await (const event of servicesOf(host).storage.history(progress().seq))
    if (batch.push(event) >= EVENTS_AT_ONCE) takeIn(batch.splice(0));
  takeIn(batch);
  return database;
}

function addEvent(database: Database, { outputs }: Host, event: RunEvent, at: Progress): void {
  const addItem = (ref: string, tool: string, subject = ''): void =>
    void database.query(
      'REPLACE INTO items (ref, step, tool, subject) VALUES (?, ?, ?, ?)',
      ref,
      at.step,
      tool,
      oneLine(subject, 300),
    );
  /** The middle of an excerpt is found in the whole output, so only its ends are indexed. */
  function addText(ref: string, part: Passage['part'], text: string, isExcerpt = false): void {
    const bytes = Buffer.from(text);
    for (let start = 0, end = 0; start < bytes.length; start = end) {
      end = start + PASSAGE_BYTES < bytes.length ? boundary(bytes, start) : bytes.length;
      const isIndexed = !isExcerpt || start === 0 || end === bytes.length;
      addPassage(database, { ref, part, start, end }, bytes.toString('utf8', start, end), isIndexed);
    }
  }
  const addWhole = (ref: string, kind: string, text: string): void => {
    addItem(ref, kind);
    addText(ref, 'text', text);
  };
  const followOutput = (ref: string, output: string): void =>
    void database.query('UPDATE items SET output = ? WHERE ref = ?', output, ref);

  switch (event.type) {
    case 'run.started':
      addWhole(`m${event.seq}`, 'user', event.task);
      break;
    case 'message':
      addWhole(`m${event.seq}`, event.from, event.text);
      break;
    case 'context.compacted':
      if (event.summary) addWhole(`m${event.seq}`, 'summary', event.summary.milestones.slice(-2).join('\n\n'));
      break;
    case 'command.started':
      addItem(event.ref, event.by, event.command);
      followOutput(event.ref, event.ref);
      break;
    case 'model.replied':
      if (event.purpose !== 'step') break;
      addWhole(`s${++at.step}`, 'reply', textOf(event.parts));
      for (const { name, arguments: written } of callsOf(event.parts)) {
        addItem(`c${++at.calls}`, name);
        addText(`c${at.calls}`, 'call', spelledOut(written));
      }
      break;
    case 'tool.started': {
      const { command, pattern, path, background } = event.input;
      addItem(event.ref, event.tool, [command, pattern, path].filter(Boolean).join(' '));
      if (background) followOutput(event.ref, event.ref);
      break;
    }
    case 'tool.finished': {
      const whole = [`${event.ref}-result`, event.ref].find(
        (ref) => outputs.size(ref) > Buffer.byteLength(event.text) + 1,
      );
      addText(event.ref, 'text', event.text, whole !== undefined);
      if (whole) followOutput(event.ref, whole);
      break;
    }
  }
}

/** With real line breaks, so that what is recalled can be used as it stands. */
function spelledOut(written: string): string {
  const input = parseJson(written);
  if (!isObject(input)) return written;
  return Object.entries(input)
    .map(([key, value]) => `${key}: ${typeof value === 'string' ? value : JSON.stringify(value)}`)
    .join('\n');
}

/** Takes in the outputs of these items, the smallest first. Returns the items that there was no time for. */
export function indexOutputs(database: Database, outputs: Outputs, items: Item[]): Item[] {
  const behind = items
    .map((item) => ({ item, left: outputs.size(item.output ?? '') - item.indexed }))
    .filter(({ left }) => left > 0)
    .sort((a, b) => a.left - b.left);
  const skipped: Item[] = [];
  let room = MAX_BYTES_INDEXED_AT_ONCE;
  database.transaction(() => {
    for (const { item, left } of behind) {
      room -= left;
      if (room < 0) skipped.push(item);
      else addOutput(database, outputs, item);
    }
  });
  return skipped.sort((a, b) => b.step - a.step);
}

function addOutput(database: Database, outputs: Outputs, { ref, output, indexed }: Item): void {
  const { size, startOf, passageAt } = cutOutput(outputs, output ?? '');
  for (let start = indexed, next = passageAt(indexed) + 1; start < size; next++) {
    const end = startOf(next);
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
  if (isIndexed) database.query('INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)', searchable(text));
}

/** An identifier is found whole, and by its parts. */
function searchable(text: string): string {
  const plain = stripVTControlCharacters(text);
  const compounds = (plain.match(/\w+/g) ?? []).filter((word) => /[a-z][A-Z]/.test(word));
  return indexable(`${plain} ${partsOf(compounds.join(' '))}`);
}
