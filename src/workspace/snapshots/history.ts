// Reading a run's recorded snapshots: their trees, their changes and their contents.
import { DamageError, isDamage } from '../../core/damage.ts';
import type { FileChange, FileEntry, Snapshot } from '../../core/snapshots.ts';
import { StorageError } from '../../util/errors.ts';
import { digestOfEntry } from './entries.ts';
import { type BlobReader, isBlobId } from './git/blobs.ts';
import { isInGit, loadManifest, MANIFEST_PATH, type SnapshotManifest } from './manifest.ts';
import { changeOfRow, type SnapshotStore } from './store.ts';
import type { KnownFiles } from './walk.ts';

export interface SnapshotHistory {
  list: Snapshot[];
  /** Undefined before the first snapshot, and for a run from 0.1.0, which stored no manifest. */
  manifest(): SnapshotManifest | undefined;
  filesAt(number: number): KnownFiles;
  changesIn(number: number): FileChange[];
  content(entry: FileEntry): Buffer;
  prefetch(entries: Iterable<FileEntry | undefined>): void;
}

export function openHistory(store: SnapshotStore, blobs: BlobReader): SnapshotHistory {
  const list = store.list();
  let manifest: SnapshotManifest | undefined;

  function currentManifest(): SnapshotManifest | undefined {
    if (manifest || !list.length) return manifest;
    const entry = store.changes(0, 0).find(({ path }) => path === MANIFEST_PATH)?.thing;
    manifest = entry ? loadManifest(entry, store) : undefined;
    return manifest;
  }

  const readChanges = (first: number, last: number): FileChange[] =>
    store.changes(first, last).flatMap((row) => (row.path === MANIFEST_PATH ? [] : changeOfRow(row)));

  function readBlob(id: string): Buffer {
    const content = blobs.read(id);
    if (content) return content;
    throw new StorageError(
      `Git's object ${id}, which the snapshots rest on, is missing or damaged. Restore the repository from a backup or a clone.`,
      { cause: new DamageError() },
    );
  }

  return {
    list,
    manifest: currentManifest,

    filesAt(number) {
      const known: KnownFiles = { files: new Map(), ignored: new Map() };
      const { paths = [], entries = [] } = currentManifest() ?? {};
      for (const [index, path] of paths.entries()) known.files.set(path, entries[index] ?? '');
      for (const { path, after, isIgnored } of readChanges(0, Math.min(number, list.length - 1))) {
        const tree = isIgnored ? known.ignored : known.files;
        if (after) tree.set(path, after);
        else tree.delete(path);
      }
      return known;
    },

    changesIn: (number) => readChanges(number, number),

    content(entry) {
      if (entry.startsWith('link ')) return Buffer.from(entry.slice('link '.length));
      const digest = digestOfEntry(entry);
      return isBlobId(digest) ? readBlob(digest) : store.content(digest);
    },

    prefetch: (entries) =>
      blobs.prefetch([...entries].flatMap((entry) => (entry && isInGit(entry) ? digestOfEntry(entry) : []))),
  };
}

export function unlessDamaged<T>(read: () => T, fallback: T): T {
  try {
    return read();
  } catch (error) {
    if (isDamage(error)) return fallback;
    throw error;
  }
}
