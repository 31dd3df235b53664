// Resolves and loads a file for a tool. Its errors tell the model why that failed and what to use instead.

import type { Workspace } from '../../core/workspace.ts';
import { statOf } from '../../util/paths.ts';
import { formatBytes } from '../../util/text.ts';
import {
  decodeTextFile,
  digestOf,
  readRealPath,
  resolveWriteTarget,
  type TextFile,
} from '../../workspace/files/text-file.ts';
import { resolveHostPath, toDisplayPath } from '../../workspace/files/workspace-paths.ts';
import { missingPathError } from '../missing-path.ts';

const MAX_FILE_BYTES = 32e6;

export interface LocatedFile {
  /** The path as it is shown to the model. */
  name: string;
  /** The absolute path. */
  path: string;
  /** The absolute path with links resolved. */
  target: string;
}

export type LoadedFile = LocatedFile & { bytes: Buffer; digest: string };

export async function locateFile(workspace: Workspace, given: string, { toWrite = false } = {}): Promise<LocatedFile> {
  const path = resolveHostPath(workspace, given);
  const name = toDisplayPath(workspace, path);
  const target = await resolveWriteTarget(path).catch((error) => {
    throw error.code === 'ENOTDIR' ? new Error(`${name} cannot exist: one of its folders is a file.`) : error;
  });
  if (workspace.harnessOwns(target) === 'locked')
    throw new Error(`${name} is part of the harness's journal. Leave it alone.`);
  // The permission check has passed for this path, but a background job may have replaced it with a link since then.
  const access = workspace.access(target);
  if (access === 'hidden' || (toWrite && access === 'ro' && workspace.access(path) === 'rw'))
    throw new Error(`${name} leads out of the workspace.`);
  return { name, path, target };
}

export async function loadFile(workspace: Workspace, file: LocatedFile): Promise<LoadedFile> {
  const stats = statOf(file.target);
  if (!stats) throw await missingPathError(workspace, file.path);
  if (stats.isDirectory()) throw new Error(`${file.name} is a folder. Name a file in it.`);
  if (!stats.isFile()) throw new Error(`${file.name} is a device, pipe or socket. Use bash for it.`);
  if (stats.size > MAX_FILE_BYTES) {
    const limit = `${formatBytes(stats.size)}, and this tool takes up to ${formatBytes(MAX_FILE_BYTES)}`;
    throw new Error(`${file.name} has ${limit}. Use grep, or bash with sed -n 'FROM,TOp'.`);
  }
  const bytes = await readRealPath(file.target);
  return { ...file, bytes, digest: digestOf(bytes) };
}

export function decodeText({ name, bytes }: LoadedFile): TextFile {
  const file = decodeTextFile(bytes);
  if (!file) throw new Error(`${name} is a binary file of ${formatBytes(bytes.length)}. Use bash for it.`);
  return file;
}
