// The project's own files in the workspace. The journal has the truth of two of them, and only the user's edits change that.
import { lstatSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type NewEvent, notice } from '../../core/events.ts';
import { bytesAt, fileIn, readText } from '../../formats/user-files.ts';
import { replaceFile } from '../../workspace/files/text-file.ts';
import type { JobContext } from '../settings.ts';
import { listed, noted } from './events.ts';
import { readList, textOfList } from './list.ts';
import type { ProjectState } from './state.ts';

export const LIST = 'feature_list.json';
export const PROGRESS = 'progress.md';
export const INIT = 'init.sh';
const LARGEST = 16e6;

type ProjectFilesContext = JobContext<ProjectState>;

/** A link is none of them: it could lead to what the run may not read. */
export const isFile = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false })?.isFile() ?? false;

/** In whatever letter case the user has it. */
export const pathOf = (folder: string, name: string): string =>
  isFile(join(folder, name)) ? join(folder, name) : (fileIn(folder, name) ?? join(folder, name));

/** Whatever is there, for a model may have written anything. */
export function textAt(path: string): string | undefined {
  try {
    return isFile(path) ? new TextDecoder().decode(bytesAt(path, LARGEST)).replace(/\r\n?/g, '\n') : undefined;
  } catch {
    return undefined;
  }
}

const progressOf = ({ notes, log }: Readonly<ProjectState>): string =>
  `${[notes || '# Progress', ...log].join('\n\n')}\n`;

export async function writeFiles({ own, host }: ProjectFilesContext): Promise<void> {
  for (const [name, text] of own.list
    ? ([
        [LIST, textOfList(own.list)],
        [PROGRESS, progressOf(own)],
      ] as const)
    : []) {
    const path = pathOf(host.workspace.root, name);
    if (textAt(path) === text) continue;
    if (!isFile(path)) rmSync(path, { recursive: true, force: true });
    await replaceFile(path, Buffer.from(text));
  }
}

export function notesIn(
  { own, host }: ProjectFilesContext,
  text = textAt(pathOf(host.workspace.root, PROGRESS)),
): NewEvent[] {
  return text === undefined || text === progressOf(own) ? [] : [noted(text.trim())];
}

/** What was written after `since` is the user's. Throws `UsageError`, before anything is written, if a file of theirs is faulty. */
export async function editsSince(since: number, context: ProjectFilesContext): Promise<NewEvent[]> {
  const { own, host } = context;
  const [list, progress] = [pathOf(host.workspace.root, LIST), pathOf(host.workspace.root, PROGRESS)];
  const isUsers = (path: string): boolean => isFile(path) && lstatSync(path).ctimeMs > since;
  const notes = isUsers(progress) ? notesIn(context, readText(progress, LARGEST)) : [];
  if (!isFile(list) || (own.list && textAt(list) === textOfList(own.list))) return notes;
  if (isUsers(list)) return [...notes, listed({ list: await readList(list), by: 'user' })];
  if (since < Infinity) return notes;

  await host.outputs.save(LIST, textAt(list) ?? '');
  const copy = host.outputs.path(LIST);
  return [notice(`Nothing shows who changed ${LIST} around the crash, so it is put back. It is kept as ${copy}.`)];
}
