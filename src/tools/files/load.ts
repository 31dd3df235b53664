// Resolves and loads a file for a tool. Its errors tell the model why that failed and what to use instead.

import type { Workspace } from '../../core/workspace.ts';
import { statOf } from '../../util/paths.ts';
import { size } from '../../util/text.ts';
import { decode, digestOf, readExactly, realTarget, type TextFile } from '../../workspace/files/text-file.ts';
import { locate, shown } from '../../workspace/files/workspace-paths.ts';
import { missing } from '../missing.ts';

const MAX_FILE_BYTES = 32e6;

export interface LocatedFile {
  /** The path as it is shown to the model. */
  name: string;
  /** The absolute path. */
  path: string;
  /** The absolute path with links resolved. */
  target: string;
}

export type Loaded = LocatedFile & { bytes: Buffer; digest: string };

export async function located(workspace: Workspace, given: string, { toWrite = false } = {}): Promise<LocatedFile> {
  const path = locate(workspace, given);
  const name = shown(workspace, path);
  const target = await realTarget(path).catch((error) => {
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

export async function load(workspace: Workspace, file: LocatedFile): Promise<Loaded> {
  const stats = statOf(file.target);
  if (!stats) throw await missing(workspace, file.path);
  if (stats.isDirectory()) throw new Error(`${file.name} is a folder. Name a file in it.`);
  if (!stats.isFile()) throw new Error(`${file.name} is a device, pipe or socket. Use bash for it.`);
  if (stats.size > MAX_FILE_BYTES) {
    const limit = `${size(stats.size)}, and this tool takes up to ${size(MAX_FILE_BYTES)}`;
    throw new Error(`${file.name} has ${limit}. Use grep, or bash with sed -n 'FROM,TOp'.`);
  }
  const bytes = await readExactly(file.target);
  return { ...file, bytes, digest: digestOf(bytes) };
}

export function decodeText({ name, bytes }: Loaded): TextFile {
  const file = decode(bytes);
  if (!file) throw new Error(`${name} is a binary file of ${size(bytes.length)}. Use bash for it.`);
  return file;
}
