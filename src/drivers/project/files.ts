// The project's files in the workspace. The feature list and the progress notes are written from the journal, and only
// the user's edits to them are read back.
import { lstatSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type NewEvent, notice } from '../../core/events.ts';
import { findFileIgnoringCase, readText, readUserFileBytes } from '../../formats/user-files.ts';
import { replaceFile } from '../../workspace/files/text-file.ts';
import type { WorkflowContext } from '../settings.ts';
import { listWritten, notesWritten } from './events.ts';
import { formatFeatureList, readFeatureList } from './list.ts';
import type { ProjectState } from './state.ts';

export const LIST_FILE = 'feature_list.json';
export const PROGRESS_FILE = 'progress.md';
export const INIT_FILE = 'init.sh';
const MAX_FILE_BYTES = 16e6;

type ProjectFilesContext = WorkflowContext<ProjectState>;

/** A symbolic link does not count, because it could point to a file that the run may not read. */
export const isRegularFile = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false })?.isFile() ?? false;

/** The path of the project file `name`, in whatever letter case the user has given it. */
export function findProjectFile(folder: string, name: string): string {
  const exact = join(folder, name);
  return isRegularFile(exact) ? exact : (findFileIgnoringCase(folder, name) ?? exact);
}

/** Never throws and accepts invalid UTF-8, since a model may have written anything to the path. */
export function tryReadText(path: string): string | undefined {
  try {
    return isRegularFile(path)
      ? new TextDecoder().decode(readUserFileBytes(path, MAX_FILE_BYTES)).replace(/\r\n?/g, '\n')
      : undefined;
  } catch {
    return undefined;
  }
}

const formatProgress = ({ notes, log }: Readonly<ProjectState>): string =>
  `${[notes || '# Progress', ...log].join('\n\n')}\n`;

export async function writeProjectFiles({ own, host }: ProjectFilesContext): Promise<void> {
  if (!own.list) return;
  const files = { [LIST_FILE]: formatFeatureList(own.list), [PROGRESS_FILE]: formatProgress(own) };
  for (const [name, text] of Object.entries(files)) {
    const path = findProjectFile(host.workspace.root, name);
    if (tryReadText(path) === text) continue;
    if (!isRegularFile(path)) rmSync(path, { recursive: true, force: true });
    await replaceFile(path, Buffer.from(text));
  }
}

/** The event that records the progress file, if that differs from what the journal has. */
export function readChangedNotes(
  { own, host }: ProjectFilesContext,
  text = tryReadText(findProjectFile(host.workspace.root, PROGRESS_FILE)),
): NewEvent[] {
  return text === undefined || text === formatProgress(own) ? [] : [notesWritten(text.trim())];
}

/**
 * Returns the events that record the user's edits: whatever was written after `since`, which is Infinity if the time of
 * a crash is unknown. Throws `UsageError`, before anything is written, if an edited file is invalid.
 */
export async function readUserEdits(since: number, context: ProjectFilesContext): Promise<NewEvent[]> {
  const { own, host } = context;
  const list = findProjectFile(host.workspace.root, LIST_FILE);
  const progress = findProjectFile(host.workspace.root, PROGRESS_FILE);
  const isEditedByUser = (path: string): boolean => isRegularFile(path) && lstatSync(path).ctimeMs > since;
  const notes = isEditedByUser(progress) ? readChangedNotes(context, readText(progress, MAX_FILE_BYTES)) : [];
  if (!isRegularFile(list) || (own.list && tryReadText(list) === formatFeatureList(own.list))) return notes;
  if (isEditedByUser(list)) return [...notes, listWritten({ list: await readFeatureList(list), by: 'user' })];
  if (since < Infinity) return notes;

  await host.outputs.save(LIST_FILE, tryReadText(list) ?? '');
  const copy = host.outputs.path(LIST_FILE);
  return [notice(`Nothing shows who changed ${LIST_FILE} around the crash, so it is restored. It is kept as ${copy}.`)];
}
