// Serializing a run's header, with a checksum that shows damage.
import { crc32 } from 'node:zlib';
import type { RunHeader } from '../core/journal.ts';
import { isObject, parseJson } from '../util/json.ts';

const checksumOf = ({ id, folder, origin, isGuest, createdAt, forkOf = [] }: RunHeader): number =>
  crc32(JSON.stringify([id, folder, origin, isGuest || undefined, createdAt, ...forkOf]));

export const serializeHeader = (header: RunHeader): string => JSON.stringify({ ...header, sum: checksumOf(header) });

/** Returns undefined if the text is damaged. */
export function parseHeader(text: string, id: string): RunHeader | undefined {
  const fields = parseJson(text);
  if (!isObject(fields)) return undefined;
  const { folder, origin, forkOf, isGuest, createdAt, sum } = fields;
  if (typeof folder !== 'string' || typeof createdAt !== 'number') return undefined;
  const optional = {
    origin: origin ? String(origin) : undefined,
    forkOf: Array.isArray(forkOf) ? forkOf.map(String) : undefined,
    isGuest: isGuest ? true : undefined,
  };
  const header = { id, folder, ...optional, createdAt };
  return sum === checksumOf(header) ? header : undefined;
}
