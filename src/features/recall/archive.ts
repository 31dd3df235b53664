// An index of everything that a run has seen, in passages. It is built from the journal on first use, and then follows it.
import { setImmediate as breathe } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { isDamage } from '../../core/damage.ts';
import type { RunEvent } from '../../core/events.ts';
import type { Host } from '../../core/host.ts';
import type { Database } from '../../core/journal.ts';
import { isObject, parseJson } from '../../core/json.ts';
import { callsOf, textOf } from '../../core/model.ts';
import { oneLine } from '../../core/text.ts';
import { indexable, partsOf } from '../../core/words.ts';

/** The version is in the name, so that a change of shape starts a new index. */
const NAME = 'recall-1';
const PASSAGE_BYTES = 2000;
const BYTES_AT_ONCE = 1e6;
const EVENTS_AT_ONCE = 200;

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS progress (only INTEGER PRIMARY KEY, seq, step, calls);
  INSERT OR IGNORE INTO progress VALUES (1, 0, 0, 0);
  -- A call, a reply's prose, a message or a summary. Where its output is stored whole, "indexed" bytes of that are in.
  CREATE TABLE IF NOT EXISTS items (ref TEXT PRIMARY KEY, step, tool, subject, output, indexed DEFAULT 0, lines DEFAULT 0);
  -- A passage has its text, or its place in the item's output.
  CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, ref, part, line, text, start, end);
  CREATE INDEX IF NOT EXISTS passages_by_ref ON passages (ref);
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text, content = '', tokenize = 'porter unicode61');`;

export type Item = { ref: string; step: number; tool: string; subject: string; output: string | null };
export type Passage = {
  id: number;
  part: 'call' | 'text' | 'output';
  line: number;
  text: string | null;
  start: number;
  end: number;
};
type Progress = { seq: number; step: number; calls: number };

/** A damaged index is deleted by the query that meets the damage, so the second try builds it anew. */
export function withArchive<T>(
  host: Host,
  withOutputs: AbortSignal | undefined,
  use: (archive: Database) => T,
): Promise<T> {
  const attempt = (): Promise<T> => openArchive(host, withOutputs).then(use);
  return attempt().catch((error) => (isDamage(error) ? attempt() : Promise.reject(error)));
}

/** Catch up with the journal. Stored outputs can be large, so they are only taken in where they are wanted. */
async function openArchive(host: Host, withOutputs: AbortSignal | undefined): Promise<Database> {
  const database = host.cache(NAME, 'run');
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
  for await (const event of host.history(progress().seq))
    if (batch.push(event) >= EVENTS_AT_ONCE) takeIn(batch.splice(0));
  takeIn(batch);

  for (const item of withOutputs ? database.query<Item>('SELECT ref, output FROM items WHERE output NOT NULL') : []) {
    while (addOutput(database, host, item)) await breathe(undefined, { signal: withOutputs });
  }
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
  const addText = (ref: string, part: Passage['part'], text: string): void =>
    void addPassages(database, { ref, part, line: 1, offset: 0 }, Buffer.from(text));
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
      addText(event.ref, 'text', event.text);
      const whole = [`${event.ref}-result`, event.ref].find(
        (ref) => outputs.size(ref) > Buffer.byteLength(event.text) + 1,
      );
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

/** Returns whether there was more to take in. */
function addOutput(database: Database, { outputs }: Host, { ref, output }: Item): boolean {
  const [{ indexed = 0, lines = 0 } = {}] = database.query<{ indexed: number; lines: number }>(
    'SELECT indexed, lines FROM items WHERE ref = ?',
    ref,
  );
  const left = outputs.size(output ?? '') - indexed;
  if (left <= 0) return false;
  const bytes = outputs.slice(output ?? '', indexed, indexed + Math.min(left, BYTES_AT_ONCE));
  const whole = left > BYTES_AT_ONCE ? bytes.subarray(0, boundary(bytes, bytes.length - PASSAGE_BYTES)) : bytes;
  database.transaction(() => {
    const line = addPassages(database, { ref, part: 'output', line: lines + 1, offset: indexed }, whole);
    database.query('UPDATE items SET indexed = ?, lines = ? WHERE ref = ?', indexed + whole.length, line - 1, ref);
  });
  return whole.length > 0;
}

/** Returns the number of the line that the bytes end in. */
function addPassages(
  database: Database,
  from: { ref: string; part: Passage['part']; line: number; offset: number },
  bytes: Buffer,
): number {
  let { line } = from;
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = start + PASSAGE_BYTES < bytes.length ? boundary(bytes, start) : bytes.length;
    const text = bytes.toString('utf8', start, end);
    const row = [
      from.ref,
      from.part,
      line,
      from.part === 'output' ? null : text,
      from.offset + start,
      from.offset + end,
    ];
    database.query('INSERT INTO passages (ref, part, line, text, start, end) VALUES (?, ?, ?, ?, ?, ?)', ...row);
    database.query('INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)', searchable(text));
    line += text.split('\n').length - 1;
  }
  return line;
}

/** An identifier is found whole, and by its parts. */
function searchable(text: string): string {
  const plain = stripVTControlCharacters(text);
  const compounds = (plain.match(/\w+/g) ?? []).filter((word) => /[a-z][A-Z]/.test(word));
  return indexable(`${plain} ${partsOf(compounds.join(' '))}`);
}

/** Where a passage that begins at `start` ends: after a line if it can, else after a word, else between two characters. */
function boundary(bytes: Buffer, start: number): number {
  const piece = bytes.subarray(start, start + PASSAGE_BYTES);
  const end =
    piece.lastIndexOf('\n') + 1 || piece.lastIndexOf(' ') + 1 || piece.findLastIndex((byte) => (byte & 0xc0) !== 0x80);
  return start + (end > 0 ? end : piece.length);
}
