// Text files, read so that writing them back changes no byte, and written so that a crash leaves the old or the new.
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { constants } from 'node:fs';
import { type FileHandle, mkdir, open, readlink, realpath, rename, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf } from '../../util/errors.ts';
import { may, statOf } from '../../util/paths.ts';

export interface TextFile {
  /** Without the byte order mark. */
  text: string;
  bom: boolean;
  /** `latin1` stands for every legacy encoding: it maps each byte to one character and back. */
  encoding: 'utf8' | 'utf16le' | 'latin1';
}

export const NEW_FILE: TextFile = { text: '', bom: false, encoding: 'utf8' };

/** Nothing, if the bytes are not text. */
export function decode(bytes: Buffer): TextFile | undefined {
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe && bytes.length % 2 === 0;
  if (!isUtf16 && bytes.subarray(0, 8000).includes(0)) return undefined;
  const encoding = isUtf16 ? 'utf16le' : isUtf8(bytes) ? 'utf8' : 'latin1';
  const text = bytes.toString(encoding);
  const bom = text.startsWith('\ufeff');
  return { text: bom ? text.slice(1) : text, bom, encoding };
}

export const encode = ({ text, bom, encoding }: TextFile): Buffer =>
  Buffer.from(bom ? `\ufeff${text}` : text, encoding);

export const digestOf = (content: Uint8Array | string): string =>
  createHash('sha1').update(content).digest('base64url').slice(0, 16);

/** Where a write to `path` lands: through every link, also one whose target does not exist yet. */
export async function realTarget(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    const folder = await realTarget(dirname(path));
    const link = await readlink(path).catch(() => undefined);
    return link === undefined ? join(folder, basename(path)) : realTarget(resolve(folder, link));
  }
}

/** Beside the target, since a rename cannot cross file systems; under a fixed name, so that a leftover can be found. */
export const draftOf = (target: string): string => join(dirname(target), `.longrein-${digestOf(basename(target))}`);

/** Open a real path, and make sure that no link has been put in its way since it was resolved. */
async function openExactly(path: string, flags: string, mode?: number): Promise<FileHandle> {
  const file = await open(path, flags, mode);
  if (process.platform !== 'linux' || (await readlink(`/proc/self/fd/${file.fd}`)) === path) return file;
  await file.close();
  throw new Error(`${path} was moved or replaced just now. Try again.`);
}

export async function readExactly(target: string): Promise<Buffer> {
  const file = await openExactly(target, 'r');
  return file.readFile().finally(() => file.close());
}

/** `target` is a real path. Its mode, owner and hard links are kept. */
export async function replaceFile(target: string, bytes: Uint8Array): Promise<void> {
  const old = statOf(target);
  if (old && !may(target, constants.W_OK))
    throw new Error(`${target} is read-only. Change its mode first, if you should.`);
  if (old && (old.nlink > 1 || !may(dirname(target), constants.W_OK))) return overwrite(target, bytes);

  await mkdir(dirname(target), { recursive: true });
  const draft = draftOf(target);
  await rm(draft, { force: true });
  const file = await openExactly(draft, 'wx', old?.mode);
  try {
    await file.writeFile(bytes);
    if (old) {
      await file.chown(old.uid, old.gid).catch(() => {}); // Only root may give a file away.
      await file.chmod(old.mode);
    }
    await file.datasync();
    await rename(draft, target);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

/** For a file that a rename would part from its other names, or cannot reach. */
async function overwrite(target: string, bytes: Uint8Array): Promise<void> {
  const file = await openExactly(target, 'r+');
  try {
    await file.writeFile(bytes);
    await file.truncate(bytes.length);
  } finally {
    await file.close();
  }
}
