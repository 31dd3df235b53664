// Reads text files so that writing them back changes no byte, and writes them so that a crash leaves the old content or
// the new.
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { constants } from 'node:fs';
import { type FileHandle, mkdir, open, readlink, realpath, rename, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf } from '../../util/errors.ts';
import { canAccess, statOf } from '../../util/paths.ts';

export interface TextFile {
  /** Without the byte order mark. */
  text: string;
  bom: boolean;
  /** `latin1` stands for every legacy encoding: it maps each byte to one character and back. */
  encoding: 'utf8' | 'utf16le' | 'utf16be' | 'latin1';
}

export const EMPTY_TEXT_FILE: TextFile = { text: '', bom: false, encoding: 'utf8' };

/** Which UTF-16 the bytes are in, by their byte order mark. */
export function utf16Of(bytes: Buffer): 'utf16le' | 'utf16be' | undefined {
  if (bytes.length % 2) return undefined;
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf16le';
  return bytes[0] === 0xfe && bytes[1] === 0xff ? 'utf16be' : undefined;
}

/** Undefined if the bytes are not text. */
export function decodeTextFile(bytes: Buffer): TextFile | undefined {
  const utf16 = utf16Of(bytes);
  if (!utf16 && bytes.subarray(0, 8000).includes(0)) return undefined;
  const encoding = utf16 ?? (isUtf8(bytes) ? 'utf8' : 'latin1');
  const text = encoding === 'utf16be' ? Buffer.from(bytes).swap16().toString('utf16le') : bytes.toString(encoding);
  const bom = text.startsWith('\ufeff');
  return { text: bom ? text.slice(1) : text, bom, encoding };
}

/** For text that is not written back: UTF-16 if it is marked so, and otherwise UTF-8, whatever stray bytes it has. */
export function decodeForReading(bytes: Buffer): string {
  const encoding = utf16Of(bytes)?.replace('utf', 'utf-');
  return new TextDecoder(encoding).decode(bytes);
}

export function encodeTextFile({ text, bom, encoding }: TextFile): Buffer {
  const whole = bom ? `\ufeff${text}` : text;
  return encoding === 'utf16be' ? Buffer.from(whole, 'utf16le').swap16() : Buffer.from(whole, encoding);
}

export const digestOf = (content: Uint8Array | string): string =>
  createHash('sha1').update(content).digest('base64url').slice(0, 16);

/**
 * The real path that a write to `path` would reach. It follows every symlink, even one whose target does not exist yet.
 */
export async function resolveWriteTarget(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    const folder = await resolveWriteTarget(dirname(path));
    const link = await readlink(path).catch(() => undefined);
    return link === undefined ? join(folder, basename(path)) : resolveWriteTarget(resolve(folder, link));
  }
}

/**
 * The temporary file for an atomic write. It is next to the target, because a rename cannot cross file systems, and has
 * a fixed name, so that one left by a crash can be found.
 */
export const tempPathFor = (target: string): string => join(dirname(target), `.longrein-${digestOf(basename(target))}`);

/** Opens a real path, and on Linux verifies that no symlink has been swapped into it since it was resolved. */
async function openRealPath(path: string, flags: string, mode?: number): Promise<FileHandle> {
  const file = await open(path, flags, mode);
  if (process.platform !== 'linux' || (await readlink(`/proc/self/fd/${file.fd}`)) === path) return file;
  await file.close();
  throw new Error(`${path} was moved or replaced just now. Try again.`);
}

export async function readRealPath(target: string): Promise<Buffer> {
  const file = await openRealPath(target, 'r');
  return file.readFile().finally(() => file.close());
}

/** Replaces the content of `target`, which is a real path. Its mode, owner and hard links are kept. */
export async function replaceFile(target: string, bytes: Uint8Array): Promise<void> {
  const old = statOf(target);
  if (old && !canAccess(target, constants.W_OK))
    throw new Error(`${target} is read-only. Change its mode first, if you should.`);
  if (old && (old.nlink > 1 || !canAccess(dirname(target), constants.W_OK))) return overwriteInPlace(target, bytes);

  await mkdir(dirname(target), { recursive: true });
  const tempPath = tempPathFor(target);
  await rm(tempPath, { force: true });
  const file = await openRealPath(tempPath, 'wx', old?.mode);
  try {
    await file.writeFile(bytes);
    if (old) {
      await file.chown(old.uid, old.gid).catch(() => {}); // Only root may change the owner.
      await file.chmod(old.mode);
    }
    await file.datasync();
    await rename(tempPath, target);
  } catch (error) {
    await rm(tempPath, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

/** Writes in place, for a file that has other hard links or whose directory is read-only. This is not atomic. */
async function overwriteInPlace(target: string, bytes: Uint8Array): Promise<void> {
  const file = await openRealPath(target, 'r+');
  try {
    await file.writeFile(bytes);
    await file.truncate(bytes.length);
  } finally {
    await file.close();
  }
}
