// Reads files that untrusted code wrote: regular files only, never through a link, and within limits.
import { constants } from 'node:fs';
import { type FileHandle, open, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { formatBytes } from '../../util/text.ts';

const MAX_REPORT_BYTES = 32_000_000;
/** A runner's log gets a higher limit, since it holds whatever the tests print. */
const MAX_LOG_BYTES = 300_000_000;
const MAX_LINE_CHARS = 4096;

/** Without O_NONBLOCK, opening a FIFO would wait for a writer. */
async function openRegular(path: string, maxBytes: number): Promise<{ file: FileHandle; bytes: number }> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const stats = await file.stat();
  if (stats.isFile() && stats.size <= maxBytes) return { file, bytes: stats.size };
  await file.close();
  throw new Error(stats.isFile() ? `it is larger than ${formatBytes(maxBytes)}` : 'it is not a regular file');
}

/**
 * Reads only as many bytes as the file had when it was opened, so a process that still writes to it cannot keep the
 * reader busy.
 */
export async function* readChunks(path: string, maxBytes = MAX_REPORT_BYTES): AsyncGenerator<string> {
  const { file, bytes } = await openRegular(path, maxBytes);
  try {
    if (bytes) yield* file.createReadStream({ encoding: 'utf8', end: bytes - 1, autoClose: false });
  } finally {
    await file.close();
  }
}

export async function readUntrustedText(path: string): Promise<string> {
  let text = '';
  for await (const chunk of readChunks(path)) text += chunk;
  return text;
}

/** Calls `onLine` with each line, clipped, and without colour codes or a carriage return. */
export async function forEachLine(path: string, onLine: (line: string) => void): Promise<void> {
  const emit = (raw: string) => {
    const line = raw.slice(0, raw.endsWith('\r') ? -1 : undefined).slice(0, MAX_LINE_CHARS);
    // Cargo ends a colour with ESC ( B, which stripVTControlCharacters removes only in part.
    onLine(line.includes('\x1b') ? stripVTControlCharacters(line.replaceAll('\x1b(B', '')) : line);
  };
  let rest = '';
  for await (const chunk of readChunks(path, MAX_LOG_BYTES)) {
    const lines = (rest + chunk).split('\n');
    rest = (lines.pop() ?? '').slice(0, MAX_LINE_CHARS);
    for (const line of lines) emit(line);
  }
  if (rest) emit(rest);
}

/** Whether `inner` exists in `folder`, with no link on the way that could lead elsewhere. */
export async function isReallyInside(folder: string, inner: string): Promise<boolean> {
  try {
    return (await realpath(join(folder, inner))) === join(await realpath(folder), inner);
  } catch {
    return false;
  }
}
