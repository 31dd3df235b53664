// Reads files that untrusted code wrote: regular files only, never through a link, and within limits.
import { constants } from 'node:fs';
import { type FileHandle, open, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { size } from '../../util/text.ts';

const MAX_REPORT_BYTES = 32_000_000;
/** For a runner's log, which holds whatever its tests print. */
const MAX_LOG_BYTES = 300_000_000;
const MAX_LINE_CHARS = 4096;

/** Opening a FIFO would wait for a writer, were it not for O_NONBLOCK. */
async function openRegular(path: string, maxBytes: number): Promise<{ file: FileHandle; bytes: number }> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const stats = await file.stat();
  if (stats.isFile() && stats.size <= maxBytes) return { file, bytes: stats.size };
  await file.close();
  throw new Error(stats.isFile() ? `it is larger than ${size(maxBytes)}` : 'it is not a regular file');
}

/** The text as it was when the file was opened, so a process that still writes to it cannot keep the reader busy. */
export async function* chunksOf(path: string, maxBytes = MAX_REPORT_BYTES): AsyncGenerator<string> {
  const { file, bytes } = await openRegular(path, maxBytes);
  try {
    if (bytes) yield* file.createReadStream({ encoding: 'utf8', end: bytes - 1, autoClose: false });
  } finally {
    await file.close();
  }
}

export async function textOf(path: string): Promise<string> {
  let text = '';
  for await (const chunk of chunksOf(path)) text += chunk;
  return text;
}

/** Calls `onLine` with each line, clipped, and without colour codes or a carriage return. */
export async function forEachLine(path: string, onLine: (line: string) => void): Promise<void> {
  const emit = (raw: string) => {
    const line = raw.slice(0, raw.endsWith('\r') ? -1 : undefined).slice(0, MAX_LINE_CHARS);
    // Cargo ends a colour with ESC ( B, which Node's function leaves in part.
    onLine(line.includes('\x1b') ? stripVTControlCharacters(line.replaceAll('\x1b(B', '')) : line);
  };
  let rest = '';
  for await (const chunk of chunksOf(path, MAX_LOG_BYTES)) {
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
