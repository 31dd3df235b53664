// The project's own instructions: those of the workspace at the start, those of a folder in it when it is first touched.
import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { message, type NewEvent, notice } from '../../core/events.ts';
import { defineEvent, defineFeature } from '../../core/feature.ts';
import type { Workspace } from '../../core/workspace.ts';
import { namesIn, readText } from '../../formats/user-files.ts';
import { messageOf } from '../../util/errors.ts';
import { isInside, shown, statOf } from '../../util/paths.ts';
import { clip, size } from '../../util/text.ts';

/** A folder's first file of these counts, in any letter case. */
const NAMES = ['agents.override.md', 'agents.md', 'claude.md'];
const LONGEST = 32_000;

export const visited = defineEvent('instructions/visited', z.object({ folders: z.array(z.string()) }));

type InstructionsState = { visited: Record<string, true>; texts: string[] };

export const instructions = defineFeature<InstructionsState>({
  name: 'instructions',
  events: [visited],
  initial: { visited: {}, texts: [] },

  reduce(own, event) {
    if (visited.is(event)) for (const folder of event.data.folders) own.visited[folder] = true;
    if (event.type === 'message' && event.from === 'instructions') own.texts.push(event.text);
    return own;
  },

  onStart({ own, host: { workspace } }) {
    const all = downTo(workspace.root);
    const repository = all.findLastIndex((folder) => statOf(join(folder, '.git')));
    return { events: visit(all.slice(repository), own, workspace) };
  },

  afterTool({ own, host: { workspace } }, { touched }) {
    const isOurs = (folder: string): boolean =>
      isInside(workspace.root, folder) && !folder.slice(workspace.root.length).includes('/node_modules/');
    return { events: visit(touched.flatMap(downTo).filter(isOurs), own, workspace) };
  },

  pinned: (own) => own.texts,
});

/** From the file system's root down to `path` itself. */
const downTo = (path: string): string[] => (dirname(path) === path ? [path] : [...downTo(dirname(path)), path]);

function visit(candidates: string[], own: Readonly<InstructionsState>, workspace: Workspace): NewEvent[] {
  const folders = [...new Set(candidates)].filter((folder) => !own.visited[folder] && statOf(folder)?.isDirectory());
  return folders.length ? [visited({ folders }), ...instructionsFor(folders, workspace)] : [];
}

/** The instructions that a run would now be given for these folders. */
export const instructionsFor = (folders: string[], workspace: Workspace): NewEvent[] =>
  folders.flatMap((folder) => instructionsIn(folder, workspace));

/** A file that is empty, or cannot be read, gives way to the next. */
function instructionsIn(folder: string, workspace: Workspace): NewEvent[] {
  const notices: NewEvent[] = [];
  const warn = (fault: string): void => void notices.push(notice(fault));
  const entries = namesIn(folder);
  for (const entry of NAMES.flatMap((name) => entries.filter((each) => each.toLowerCase() === name))) {
    const path = join(folder, entry);
    try {
      if (statOf(path) && workspace.access(realpathSync(path)) === 'hidden') break;
      const text = readText(path).trim();
      if (!text) continue;

      const name = shown(workspace, path);
      const scope = isInside(folder, workspace.root) ? 'this project' : `the files in ${shown(workspace, folder)}/`;
      const heading = `Follow ${name} for ${scope}, unless the user says otherwise:\n\n`;
      const isLong = text.length > LONGEST;
      if (isLong) warn(`${name} is long: the model is given its first ${size(LONGEST)}, and told to read the rest.`);
      const given = isLong ? `${clip(text, LONGEST)}\n[Read ${name} for the rest.]` : text;
      return [message('instructions', heading + given), ...notices];
    } catch (error) {
      warn(`Instructions are left out. ${messageOf(error)}`);
    }
  }
  return notices;
}
