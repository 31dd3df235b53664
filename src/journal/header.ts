// Serializing a run's header, with a checksum that shows damage, and following a folder that has moved since.
import { crc32 } from 'node:zlib';
import { depthOf } from '../core/children.ts';
import type { RunHeader } from '../core/journal.ts';
import { isObject, parseJson } from '../util/json.ts';
import { realPathOf, statOf } from '../util/paths.ts';

const checksumOf = ({ id, folder, origin, isGuest, createdAt, forkOf = [] }: RunHeader): number =>
  crc32(JSON.stringify([id, folder, origin, isGuest || undefined, createdAt, ...forkOf]));

/** The path under which a workspace's data is kept. It stays the same when the workspace is moved. */
export const recordedFolderOf = ({ folder, movedFrom }: RunHeader): string => movedFrom ?? folder;

export function serializeHeader(current: RunHeader): string {
  const header = { ...current, folder: recordedFolderOf(current), movedFrom: undefined };
  return JSON.stringify({ ...header, sum: checksumOf(header) });
}

/** A child is left as it is: its worktree is where its parent's commands could replace it with a link. */
export function followMove(header: RunHeader): RunHeader {
  if (depthOf(header.id) || !statOf(header.folder)) return header;
  const folder = realPathOf(header.folder);
  return folder === header.folder ? header : { ...header, folder, movedFrom: header.folder };
}

/** Returns undefined if the text is damaged. */
export function parseHeader(text: string, id: string): RunHeader | undefined {
  const fields = parseJson(text);
  if (!isObject(fields)) return undefined;
  const { folder, origin, forkOf, isGuest, isAuxiliary, createdAt, sum } = fields;
  if (typeof folder !== 'string' || typeof createdAt !== 'number') return undefined;
  const optional = {
    origin: origin ? String(origin) : undefined,
    forkOf: Array.isArray(forkOf) ? forkOf.map(String) : undefined,
    isGuest: isGuest ? true : undefined,
    isAuxiliary: isAuxiliary ? true : undefined,
  };
  const header = { id, folder, ...optional, createdAt };
  return sum === checksumOf(header) ? header : undefined;
}
