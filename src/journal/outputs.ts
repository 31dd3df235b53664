// A run's stored outputs, one file each, under a quota.
import { closeSync, openSync, readdirSync, readSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MAX_EXCERPT_BYTES, type Outputs } from '../core/journal.ts';
import { messageOf, StorageError } from '../util/errors.ts';
import { formatBytes } from '../util/text.ts';
import { createMaskingStream } from './masking-stream.ts';
import { cutHead, cutTail, toPlainText } from './output-text.ts';

/** In bytes. Past `total`, the oldest large outputs are deleted. What the model saw of them stays in the journal. */
export interface OutputQuota {
  each: number;
  total: number;
}

export const DEFAULT_QUOTA: OutputQuota = { each: 256e6, total: 2e9 };

export function createFileOutputs(folder: string, quota: OutputQuota, mask = (text: string): string => text): Outputs {
  const path = (ref: string): string => join(folder, encodeURIComponent(ref));
  const sizeOf = (ref: string): number => statSync(path(ref), { throwIfNoEntry: false })?.size ?? 0;
  const openOutputs = new Set<string>();
  let bytesSinceCheck = 0;

  /** Checking the quota lists the directory, so it is done only after many bytes, and not for every output. */
  function noteGrowth(bytes: number): void {
    bytesSinceCheck += bytes;
    if (bytesSinceCheck < quota.total / 64) return;
    bytesSinceCheck = 0;
    enforceQuota(folder, quota, openOutputs);
  }

  return {
    path,
    size: sizeOf,

    create(ref) {
      let file: number | undefined;
      let written = 0;
      openOutputs.add(path(ref));
      const stream = createMaskingStream(mask, (bytes) => {
        file ??= openSync(path(ref), 'w', 0o600);
        writeFileSync(file, bytes);
        noteGrowth(bytes.length);
      });
      return {
        write(bytes, onStored) {
          written += bytes.length;
          if (written > quota.each) throw new Error(`its output passed ${formatBytes(quota.each)}`);
          stream.write(bytes, onStored);
        },
        flush: stream.flush,
        close() {
          stream.flush();
          if (file !== undefined) closeSync(file);
          openOutputs.delete(path(ref));
        },
      };
    },

    async save(ref, content) {
      try {
        // Synchronous, since two runs of a graph may store the same value while a third reads it.
        writeFileSync(path(ref), typeof content === 'string' ? mask(content) : content, { mode: 0o600 });
      } catch (error) {
        throw new StorageError(`An output could not be stored: ${messageOf(error)}.`);
      }
      noteGrowth(content.length);
    },

    // A published file is only a view of the journal, and is written again with the next change, so a failure is
    // ignored.
    publish: (name, text) => writeFile(join(folder, '..', name), text, { mode: 0o600 }).catch(() => {}),

    slice: (ref, from, to) => (sizeOf(ref) ? readRange(path(ref), from, to) : Buffer.alloc(0)),

    load: (ref) => readFile(path(ref)).catch(() => undefined),

    excerpt(ref, { from = 0, limit = MAX_EXCERPT_BYTES } = {}) {
      const end = sizeOf(ref);
      if (end - from <= limit) return end > from ? toPlainText(readRange(path(ref), from, end)) : '';
      const half = Math.floor(limit / 2);
      const head = cutHead(readRange(path(ref), from, from + half + 1));
      const tail = cutTail(readRange(path(ref), end - half, end));
      const left = formatBytes(end - from - head.length - tail.length);
      const place = from ? '' : `, from line ${head.toString().split('\n').length} on`;
      const gap = `[${left} left out${place}. To see it, grep or read ${path(ref)}]`;
      return `${toPlainText(head)}\n${gap}\n${toPlainText(tail)}`;
    },
  };
}

function enforceQuota(folder: string, quota: OutputQuota, openOutputs: Set<string>): void {
  const files = readdirSync(folder).map((name) => ({ path: join(folder, name), stats: statSync(join(folder, name)) }));
  let total = files.reduce((sum, { stats }) => sum + stats.size, 0);
  const large = files.filter(({ path, stats }) => stats.size > quota.each / 32 && !openOutputs.has(path));
  for (const { path, stats } of large.sort((a, b) => a.stats.mtimeMs - b.stats.mtimeMs)) {
    if (total <= quota.total) return;
    rmSync(path);
    total -= stats.size;
  }
}

function readRange(path: string, from: number, to: number): Buffer {
  const file = openSync(path, 'r');
  try {
    const bytes = Buffer.alloc(to - from);
    return bytes.subarray(0, readSync(file, bytes, 0, bytes.length, from));
  } finally {
    closeSync(file);
  }
}
