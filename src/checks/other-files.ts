// Putting other files in place of the workspace's, inside a clean room that is thrown away.
import { chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Host } from '../core/host.ts';
import type { FileEntry, Snapshots } from '../core/snapshots.ts';
import { type CleanRoom, succeeded } from '../core/workspace.ts';
import { quoted } from '../util/shell.ts';
import { lastLine } from '../util/text.ts';
import { bytecodeOf } from './bytecode.ts';

/** What is to be at a path: what a snapshot has, a file with this text, or nothing. */
export type FileVersion = FileEntry | { text: string } | undefined;

/** By the path from the workspace's root. */
export type OtherFiles = ReadonlyMap<string, FileVersion>;

const SWAP_MS = 120_000;

/** Returns why it could not be done, if it could not. The new files get the time of now, so that builds notice them. */
export async function swapInFiles(
  files: OtherFiles,
  room: CleanRoom,
  host: Host,
  tmp: { seen: string; real: string },
): Promise<string | undefined> {
  const { root, snapshots, access } = host.workspace;
  // A folder's path sorts before its files', so a link that has taken its place goes before anything is reached through it.
  const paths = [...files.keys()].filter((path) => access(join(root, path)) !== 'hidden').sort();
  const staging = mkdtempSync(join(tmp.real, 'other-files-'));
  try {
    mkdirSync(join(staging, 'files'));
    snapshots.readAhead(paths.map((path) => files.get(path)).filter((version) => typeof version === 'string'));
    for (const path of paths) write(join(staging, 'files', path), files.get(path), snapshots);
    writeFileSync(join(staging, 'paths'), [...paths, ...bytecodeOf(root, paths)].map((path) => `./${path}\0`).join(''));
    const seen = quoted(join(tmp.seen, basename(staging)));
    const swap = `xargs -0 rm -rf < ${seen}/paths && cp -RP ${seen}/files/. .`;
    const { end, output } = await host.run(swap, { timeoutMs: SWAP_MS, room });
    return succeeded(end) ? undefined : lastLine(output, 200);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

function write(target: string, version: FileVersion, snapshots: Snapshots): void {
  if (version === undefined) return;
  mkdirSync(dirname(target), { recursive: true });
  if (typeof version !== 'string') writeFileSync(target, version.text);
  else if (version.startsWith('link ')) symlinkSync(snapshots.content(version), target);
  else {
    writeFileSync(target, snapshots.content(version));
    chmodSync(target, Number.parseInt(version.split(' ')[1] ?? '', 8));
  }
}
