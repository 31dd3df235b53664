// The high-water mark of a journal: the number of its last synced event, in a file beside it. SQLite silently takes a
// damaged write-ahead log for a short one, and a run that resumed from there would repeat its last calls.
import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';

/**
 * Returns 0 if the mark is unknown. The number is written twice, so that damage to this file is not blamed on the
 * journal.
 */
export function readHighWaterMark(path: string): number {
  try {
    return Number(/^(\d{12}) \1\n$/.exec(readFileSync(path, 'latin1'))?.[1] ?? 0);
  } catch {
    return 0;
  }
}

/**
 * Call it only for events that are already synced. Then the mark needs no sync, and a power cut never leaves it too
 * high.
 */
export function writeHighWaterMark(path: string, seq: number): void {
  const digits = String(seq).padStart(12, '0');
  try {
    const file = openSync(path, constants.O_WRONLY | constants.O_CREAT, 0o600);
    try {
      writeSync(file, `${digits} ${digits}\n`, 0);
    } finally {
      closeSync(file);
    }
  } catch {} // The disk is full, which the next commit reports.
}
