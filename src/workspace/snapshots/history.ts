// Reading a run's recorded snapshots: their trees, their changes and their contents.
import { Damage, isDamage } from '../../core/damage.ts';
import type { FileChange, FileEntry, Snapshot } from '../../core/snapshots.ts';
import { StorageError } from '../../util/errors.ts';
import { digestIn } from './entries.ts';
import { type BlobReader, isBlobId } from './git/blobs.ts';
import { isInGit, loadManifest, MANIFEST_PATH, type Manifest } from './manifest.ts';
import { changeIn, type Store } from './store.ts';
import type { KnownFiles } from './walk.ts';

export interface SnapshotHistory {
  list: Snapshot[];
  /** Undefined before the first snapshot, and for a run from 0.1.0, which stored no manifest. */
  manifest(): Manifest | undefined;
  filesAt(number: number): KnownFiles;
  changesIn(number: number): FileChange[];
  content(entry: FileEntry): Buffer;
  readAhead(entries: Iterable<FileEntry | undefined>): void;
}

export function openHistory(store: Store, blobs: BlobReader): SnapshotHistory {
  const list = store.list();
  let manifest: Manifest | undefined;

  function manifestNow(): Manifest | undefined {
    if (manifest || !list.length) return manifest;
    const entry = store.changes(0, 0).find(({ path }) => path === MANIFEST_PATH)?.thing;
    manifest = entry ? loadManifest(entry, store) : undefined;
    return manifest;
  }

  const changesOf = (first: number, last: number): FileChange[] =>
    store.changes(first, last).flatMap((row) => (row.path === MANIFEST_PATH ? [] : changeIn(row)));

  function blob(id: string): Buffer {
    const content = blobs.read(id);
    if (content) return content;
    throw new StorageError(
      `Git's object ${id}, which the snapshots rest on, is missing or damaged. Restore the repository from a backup or a clone.`,
      { cause: new Damage() },
    );
  }

  return {
    list,
    manifest: manifestNow,

    filesAt(number) {
      const known: KnownFiles = { files: new Map(), ignored: new Map() };
      const { paths = [], entries = [] } = manifestNow() ?? {};
      for (const [index, path] of paths.entries()) known.files.set(path, entries[index] ?? '');
      for (const { path, after, isIgnored } of changesOf(0, Math.min(number, list.length - 1))) {
        const tree = isIgnored ? known.ignored : known.files;
        if (after) tree.set(path, after);
        else tree.delete(path);
      }
      return known;
    },

    changesIn: (number) => changesOf(number, number),

    content(entry) {
      if (entry.startsWith('link ')) return Buffer.from(entry.slice('link '.length));
      const digest = digestIn(entry);
      return isBlobId(digest) ? blob(digest) : store.content(digest);
    },

    readAhead: (entries) =>
      blobs.readAhead([...entries].flatMap((entry) => (entry && isInGit(entry) ? digestIn(entry) : []))),
  };
}

export function unlessDamaged<T>(read: () => T, otherwise: T): T {
  try {
    return read();
  } catch (error) {
    if (isDamage(error)) return otherwise;
    throw error;
  }
}
