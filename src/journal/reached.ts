// How far a journal has got, in a file beside it. SQLite takes a damaged write-ahead log for a short one, and says nothing;
// a run that went on from there would make its last calls again.
import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';

/** 0 if that is not known. The number stands twice, so that damage to this file accuses no journal. */
export function reachedIn(path: string): number {
  try {
    return Number(/^(\d{12}) \1\n$/.exec(readFileSync(path, 'latin1'))?.[1] ?? 0);
  } catch {
    return 0;
  }
}

/** Only for events that are synced already, so it needs no sync of its own, and a power cut never leaves it ahead. */
export function noteReached(path: string, seq: number): void {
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
