// The manifest: the files of a run's first snapshot whose content git already has. It is stored as one JSON content,
// because a database row for each file would take longer than the walk.
import { type FileEntry, hasContent } from '../../core/snapshots.ts';
import { digestOfEntry, fileEntry } from './entries.ts';
import { isBlobId } from './git/blobs.ts';
import type { SnapshotStore } from './store.ts';
import type { KnownFiles } from './walk.ts';

/** The path of the row that names the manifest, among the changes of snapshot 0. */
export const MANIFEST_PATH = '';

export interface SnapshotManifest {
  /** `paths`, `entries` and `stamps` are parallel arrays. A stamp is empty if the file has to be read again. */
  paths: string[];
  entries: FileEntry[];
  stamps: string[];
  /** The inodes of the covered files that have no stamp here, by which they are recognised after a move. */
  otherInodes: number[];
  takenAt: number;
}

export const isInGit = (entry: FileEntry | undefined): boolean => hasContent(entry) && isBlobId(digestOfEntry(entry));

export function createManifest(
  { files, ignored }: KnownFiles,
  stamps: ReadonlyMap<string, string>,
  inodeAt: (path: string) => number,
  takenAt: number,
): SnapshotManifest {
  const manifest: SnapshotManifest = { paths: [], entries: [], stamps: [], otherInodes: [], takenAt };
  for (const tree of [files, ignored]) {
    for (const [path, entry] of tree) {
      const stamp = stamps.get(path) ?? '';
      if (isInGit(entry)) {
        manifest.paths.push(path);
        manifest.entries.push(entry);
        manifest.stamps.push(stamp);
      }
      if (hasContent(entry) && !(stamp && isInGit(entry)))
        manifest.otherInodes.push(stamp ? inodeOfStamp(stamp) : inodeAt(path));
    }
  }
  return manifest;
}

const inodeOfStamp = (stamp: string): number => Number(stamp.slice(stamp.lastIndexOf(' ') + 1));

export const manifestInodes = ({ stamps, otherInodes }: SnapshotManifest): Set<number> =>
  new Set([...stamps.map(inodeOfStamp), ...otherInodes]);

export const storeManifest = (manifest: SnapshotManifest, store: SnapshotStore): FileEntry =>
  fileEntry(0, store.addContent(Buffer.from(JSON.stringify(manifest)), Infinity) ?? '');

export const loadManifest = (entry: FileEntry, store: SnapshotStore): SnapshotManifest =>
  JSON.parse(store.content(digestOfEntry(entry)).toString());
