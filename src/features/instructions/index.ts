// Gives the model the project's instruction files, such as AGENTS.md: the workspace's at the start, and a
// subdirectory's when a tool first touches it.

import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { message, type NewEvent, notice } from '../../core/events.ts';
import { defineEvent, defineFeature } from '../../core/feature.ts';
import type { Workspace } from '../../core/workspace.ts';
import { listNames, readText } from '../../formats/user-files.ts';
import { messageOf } from '../../util/errors.ts';
import { isInside, statOf } from '../../util/paths.ts';
import { clip, formatBytes } from '../../util/text.ts';
import { toDisplayPath } from '../../workspace/files/workspace-paths.ts';

/** In each directory, only the first of these files that exists is used. Letter case is ignored. */
const FILE_NAMES = ['agents.override.md', 'agents.md', 'claude.md'];
const MAX_FILE_CHARS = 32_000;

export const foldersVisited = defineEvent('instructions/visited', z.object({ folders: z.array(z.string()) }));

type InstructionsState = { visited: Record<string, true>; texts: string[] };

export const instructions = defineFeature<InstructionsState>({
  name: 'instructions',
  events: [foldersVisited],
  initial: { visited: {}, texts: [] },

  reduce(own, event) {
    if (foldersVisited.is(event)) for (const folder of event.data.folders) own.visited[folder] = true;
    if (event.type === 'message' && event.from === 'instructions') own.texts.push(event.text);
    return own;
  },

  onStart({ own, host: { workspace } }) {
    // From the root of the repository down to the workspace. Outside a repository, only the workspace itself counts.
    const folders = ancestorsAndSelf(workspace.root);
    const repositoryIndex = folders.findLastIndex((folder) => statOf(join(folder, '.git')));
    const candidates = repositoryIndex < 0 ? [workspace.root] : folders.slice(repositoryIndex);
    return { events: visitFolders(candidates, own, workspace) };
  },

  afterTool({ own, host: { workspace } }, { touched }) {
    const isProjectFolder = (folder: string): boolean =>
      isInside(workspace.root, folder) && !folder.slice(workspace.root.length).includes('/node_modules/');
    return { events: visitFolders(touched.flatMap(ancestorsAndSelf).filter(isProjectFolder), own, workspace) };
  },

  pinned: (own) => own.texts,
});

/** From the file system's root down to `path` itself. */
const ancestorsAndSelf = (path: string): string[] =>
  dirname(path) === path ? [path] : [...ancestorsAndSelf(dirname(path)), path];

function visitFolders(candidates: string[], own: Readonly<InstructionsState>, workspace: Workspace): NewEvent[] {
  const folders = [...new Set(candidates)].filter((folder) => !own.visited[folder] && statOf(folder)?.isDirectory());
  return folders.length ? [foldersVisited({ folders }), ...loadInstructions(folders, workspace)] : [];
}

/** Reads the instructions that a run would now be given for these directories. */
export const loadInstructions = (folders: string[], workspace: Workspace): NewEvent[] =>
  folders.flatMap((folder) => loadFolderInstructions(folder, workspace));

/** If a file is empty or cannot be read, the next of `FILE_NAMES` is tried. If it is hidden from the model, none is. */
function loadFolderInstructions(folder: string, workspace: Workspace): NewEvent[] {
  const notices: NewEvent[] = [];
  const entries = listNames(folder);
  const fileNames = FILE_NAMES.flatMap((name) => entries.filter((entry) => entry.toLowerCase() === name));
  for (const fileName of fileNames) {
    const path = join(folder, fileName);
    try {
      if (statOf(path) && workspace.access(realpathSync(path)) === 'hidden') break;
      const text = readText(path).trim();
      if (!text) continue;

      const name = toDisplayPath(workspace, path);
      const scope = isInside(folder, workspace.root)
        ? 'this project'
        : `the files in ${toDisplayPath(workspace, folder)}/`;
      const heading = `Follow ${name} for ${scope}, unless the user says otherwise:\n\n`;
      if (text.length <= MAX_FILE_CHARS) return [message('instructions', heading + text), ...notices];
      return [
        message('instructions', `${heading}${clip(text, MAX_FILE_CHARS)}\n[Read ${name} for the rest.]`),
        ...notices,
        notice(
          `${name} is long: the model is given its first ${formatBytes(MAX_FILE_CHARS)}, and told to read the rest.`,
        ),
      ];
    } catch (error) {
      notices.push(notice(`Instructions are left out. ${messageOf(error)}`));
    }
  }
  return notices;
}
