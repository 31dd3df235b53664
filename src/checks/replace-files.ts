// Replaces files inside a throwaway clean room, so that a check can run on other versions than the workspace has.
import { chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Host } from '../core/host.ts';
import type { FileEntry, Snapshots } from '../core/snapshots.ts';
import { type CleanRoom, succeeded } from '../core/workspace.ts';
import { shellQuote } from '../util/shell.ts';
import { lastLine } from '../util/text.ts';
import { findBytecode } from './bytecode.ts';

/** What to put at a path: a snapshot's entry, a file with the given text, or (undefined) nothing. */
export type FileReplacement = FileEntry | { text: string } | undefined;

/** The files to replace, by their path relative to the workspace's root. */
export type FileReplacements = ReadonlyMap<string, FileReplacement>;

const SWAP_TIMEOUT_MS = 120_000;

/** Returns an error message if it fails. The new files get the current time, so that build tools notice them. */
export async function swapInFiles(
  files: FileReplacements,
  room: CleanRoom,
  host: Host,
  tmp: { seen: string; real: string },
): Promise<string | undefined> {
  const { root, snapshots, access } = host.workspace;
  // A directory sorts before its files, so a link that replaced a directory is removed before any path is resolved
  // through it.
  const paths = [...files.keys()].filter((path) => access(join(root, path)) !== 'hidden').sort();
  const staging = mkdtempSync(join(tmp.real, 'other-files-'));
  try {
    mkdirSync(join(staging, 'files'));
    snapshots.prefetch(paths.map((path) => files.get(path)).filter((version) => typeof version === 'string'));
    for (const path of paths) writeVersion(join(staging, 'files', path), files.get(path), snapshots);
    writeFileSync(
      join(staging, 'paths'),
      [...paths, ...findBytecode(root, paths)].map((path) => `./${path}\0`).join(''),
    );
    const seen = shellQuote(join(tmp.seen, basename(staging)));
    const swap = `xargs -0 rm -rf < ${seen}/paths && cp -RP ${seen}/files/. .`;
    const { end, output } = await host.run(swap, { timeoutMs: SWAP_TIMEOUT_MS, room });
    return succeeded(end) ? undefined : lastLine(output, 200);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function writeVersion(target: string, version: FileReplacement, snapshots: Snapshots): void {
  if (version === undefined) return;
  mkdirSync(dirname(target), { recursive: true });
  if (typeof version !== 'string') writeFileSync(target, version.text);
  else if (version.startsWith('link ')) symlinkSync(snapshots.content(version), target);
  else {
    writeFileSync(target, snapshots.content(version));
    chmodSync(target, Number.parseInt(version.split(' ')[1] ?? '', 8));
  }
}
