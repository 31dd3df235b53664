// Reading the contents that snapshots leave to git, from whichever of a run's object directories has them.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { statOf } from '../../../util/paths.ts';
import { GIT_TIMEOUT_MS, gitEnvironment } from './run.ts';

const MAX_BATCH_BLOBS = 20_000;
const MAX_BATCH_BYTES = 32e6;
const MAX_BLOB_BYTES = 2e9;

/** Tells git's ids from the digests of the snapshot store, which have 27 characters. */
export const isBlobId = (digest: string): boolean => digest.length >= 40;

const algorithmOf = (id: string): string => (id.length === 40 ? 'sha1' : 'sha256');

export const matchesBlobId = (id: string, content: Buffer): boolean =>
  createHash(algorithmOf(id)).update(`blob ${content.length}\0`).update(content).digest('hex') === id;

export interface BlobReader {
  /** Returns undefined if no object directory has an intact copy. */
  read(id: string): Buffer | undefined;
  prefetch(ids: string[]): void;
}

export function createBlobReader(objectFolders: () => string[], env: NodeJS.ProcessEnv): BlobReader {
  let loaded = new Map<string, Buffer | undefined>();
  let expected: string[] = [];

  function load(id: string): void {
    const position = expected.indexOf(id);
    const following = position < 0 ? [] : expected.slice(position + 1, position + MAX_BATCH_BLOBS);
    const ids = [id, ...following.filter(({ length }) => length === id.length)];
    const folders = objectFolders().filter(statOf);
    loaded = catFile(ids, folders, MAX_BATCH_BYTES, env);
    // If the batch missed it, it is too large for a batch, or git stopped at a damaged copy. Another directory may have
    // a good one.
    for (const folder of folders)
      if (!loaded.get(id)) loaded.set(id, catFile([id], [folder], MAX_BLOB_BYTES, env).get(id));
  }

  return {
    read(id) {
      if (!loaded.get(id)) load(id);
      return loaded.get(id);
    },
    prefetch(ids) {
      expected = [...new Set(ids)];
    },
  };
}

/**
 * Reads as many of `ids` as fit in `maxBytes`. Git runs in an empty repository, so no real repository's config applies.
 */
function catFile(ids: string[], folders: string[], maxBytes: number, env: NodeJS.ProcessEnv): Map<string, Buffer> {
  const empty = mkdtempSync(join(tmpdir(), 'longrein-git-'));
  try {
    for (const folder of ['refs', 'objects/info']) mkdirSync(join(empty, folder), { recursive: true });
    writeFileSync(join(empty, 'HEAD'), 'ref: refs/heads/main\n');
    writeFileSync(join(empty, 'objects/info/alternates'), `${folders.join('\n')}\n`);
    if (algorithmOf(ids[0] ?? '') === 'sha256')
      writeFileSync(
        join(empty, 'config'),
        '[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n',
      );
    const { stdout } = spawnSync('git', ['--git-dir', empty, 'cat-file', '--batch', '--buffer'], {
      input: `${ids.join('\n')}\n`,
      env: gitEnvironment(env),
      maxBuffer: maxBytes,
      timeout: GIT_TIMEOUT_MS,
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    return parseBatchOutput(stdout ?? Buffer.alloc(0));
  } finally {
    rmSync(empty, { recursive: true, force: true });
  }
}

/** Each blob is a line `ID blob SIZE`, the content and a newline; or a line `ID missing`. The last may be truncated. */
function parseBatchOutput(output: Buffer): Map<string, Buffer> {
  const blobs = new Map<string, Buffer>();
  for (let at = 0, end = output.indexOf('\n'); end >= 0; end = output.indexOf('\n', at)) {
    const [id = '', , size] = output.toString('latin1', at, end).split(' ');
    at = end + 1;
    if (size === undefined) continue;
    const content = output.subarray(at, at + Number(size));
    if (matchesBlobId(id, content)) blobs.set(id, content);
    at += content.length + 1;
  }
  return blobs;
}
