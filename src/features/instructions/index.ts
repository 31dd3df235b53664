// Gives the model its instruction files, such as AGENTS.md: the user's and the workspace's at the start, a
// subdirectory's when a tool first touches it, and any of them again when it has changed.

import { relative, resolve } from 'node:path';
import * as z from 'zod';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { message, type NewEvent, notice } from '../../core/events.ts';
import { defineEvent, type HookContext } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import type { Workspace } from '../../core/workspace.ts';
import { ancestorsAndSelf, foldersFromRepositoryRoot, isInside, statOf } from '../../util/paths.ts';
import { clip, formatBytes, oneLine } from '../../util/text.ts';
import { toDisplayPath } from '../../workspace/files/workspace-paths.ts';
import { findFolderFiles, type InstructionSetup, usualPathsIn } from './find.ts';
import { type InstructionFile, MAX_FILE_CHARS, matchesGlobs, readInstructions } from './read.ts';

export const foldersVisited = defineEvent('instructions/visited', z.object({ folders: z.array(z.string()) }));
/** Changes what is pinned without a message. `withdrawn` holds headings. */
const revised = defineEvent(
  'instructions/revised',
  z.object({ texts: z.array(z.string()), withdrawn: z.array(z.string()) }),
);

interface InstructionsState {
  /** The folders by their path from the workspace, so that they hold in a fork too. Each key begins with `./`. */
  visited: Record<string, true>;
  /** The instructions in force, by their heading. */
  texts: Record<string, string>;
}

/** Tells a file's text from a note about it, among this feature's messages. */
export const isInstructionText = (text: string): boolean => text.startsWith('Follow ');
const headingOf = (text: string): string => text.slice(0, text.indexOf('\n'));
const keyOf = (root: string, folder: string): string => `./${relative(root, folder)}`;

export const instructions = defineBuiltin<InstructionsState, Record<never, never>, { instructions: InstructionSetup }>({
  name: 'instructions',
  events: [foldersVisited, revised],
  initial: { visited: {}, texts: {} },

  reduce(own, event, run) {
    if (foldersVisited.is(event))
      for (const folder of event.data.folders) own.visited[keyOf(run.folder, folder)] = true;
    if (event.type === 'message' && event.from === 'instructions' && isInstructionText(event.text))
      own.texts[headingOf(event.text)] = event.text;
    if (revised.is(event)) {
      for (const heading of event.data.withdrawn) delete own.texts[heading];
      for (const text of event.data.texts) own.texts[headingOf(text)] = text;
    }
    return own;
  },

  pinned: (own) => Object.values(own.texts),
  open: ({ instructions }) => openInstructions(instructions),
});

function openInstructions(setup: InstructionSetup): FeatureInstance<InstructionsState> {
  /** What was last read from disk, and the paths whose change would outdate it, each with its stamp then. */
  let files: InstructionFile[] = [];
  let stamps = new Map<string, string>();
  const reported = new Set<string>();

  const read = (folders: string[], workspace: Workspace): Promise<InstructionFile[]> =>
    readInstructions(folders, setup, {
      root: workspace.root,
      mayRead: (path) => workspace.access(path) !== 'hidden' && !workspace.needsApprovalToRead(path),
    });

  /** Reads the files anew, those of `candidates` too. */
  async function reload(
    { own, host: { workspace } }: HookContext<InstructionsState>,
    candidates: string[],
  ): Promise<NewEvent[]> {
    const { root } = workspace;
    const fromTop = foldersFromRepositoryRoot(root);
    const below = Object.keys(own.visited)
      .map((key) => resolve(root, key))
      .filter((folder) => isInside(root, folder));
    const folders = [...new Set([...fromTop, ...below, ...candidates])];
    files = await read(folders, workspace);
    const watched = [...usualPathsIn(root), ...files.map(({ path }) => path)];
    stamps = new Map(watched.map((path) => [path, stampOf(path)]));

    const notices = files.flatMap((file) => describeLoss(file, workspace) ?? []).filter((text) => !reported.has(text));
    for (const text of notices) reported.add(text);
    const fresh = folders.filter((folder) => !own.visited[keyOf(root, folder)]);
    return [...(fresh.length ? [foldersVisited({ folders: fresh })] : []), ...[...new Set(notices)].map(notice)];
  }

  /** The events that bring the model's instructions in line with `files`. `written` is a file that it has just written. */
  function update({ own, host }: HookContext<InstructionsState>, touched: string[] = [], written?: string): NewEvent[] {
    const { workspace } = host;
    const events: NewEvent[] = [];
    const headings = new Set<string>();
    const known: string[] = [];
    for (const file of files.filter(({ text }) => text)) {
      const text = servicesOf(host).storage.mask(formatInstructions(file, workspace));
      const earlier = own.texts[headingOf(text)];
      if (!earlier && !appliesTo(file, touched, workspace.root)) continue;
      headings.add(headingOf(text));
      if (text === earlier) continue;
      if (file.path === written) known.push(text);
      else {
        const name = toDisplayPath(workspace, file.path);
        if (earlier)
          events.push(message('instructions', `The text of ${name} has changed, and the earlier one no longer holds.`));
        events.push(message('instructions', text));
      }
    }
    const withdrawn = Object.keys(own.texts).filter((heading) => !headings.has(heading));
    const notes = withdrawn.map((heading) =>
      message('instructions', `This no longer holds: ${heading.replace(/, unless.*/, '.')}`),
    );
    return [...notes, ...events, ...(known.length || withdrawn.length ? [revised({ texts: known, withdrawn })] : [])];
  }

  const hasChanged = (): boolean => [...stamps].some(([path, stamp]) => stampOf(path) !== stamp);

  return {
    async onStart(context) {
      const events = await reload(context, []);
      // A message would send back an answer that is only waiting for its check. If a step follows, it gets the news.
      if (context.run.answer === undefined) return { events: [...events, ...update(context)] };
      stamps.set(context.host.workspace.root, 'outdated');
      return { events };
    },

    async beforeModel(context) {
      return hasChanged() ? { events: [...(await reload(context, [])), ...update(context)] } : {};
    },

    async afterTool(context, { tool, readOnly, touched, result }) {
      const { root } = context.host.workspace;
      const isNew = (folder: string): boolean =>
        isInside(root, folder) &&
        !folder.slice(root.length).includes('/node_modules/') &&
        !context.own.visited[keyOf(root, folder)] &&
        statOf(folder)?.isDirectory() === true;
      const folders = [...new Set(touched.flatMap(ancestorsAndSelf))].filter(isNew);
      const needsReload =
        folders.some((folder) => hasInstructionFiles(folder, setup)) ||
        (!readOnly &&
          (hasChanged() || touched.some((path) => /(?:agents|claude)[\w.]*\.md$|\/\.claude\//i.test(path))));
      const visited = folders.length ? [foldersVisited({ folders })] : [];
      if (!needsReload && !files.some(({ globs }) => globs)) return { events: visited };
      const events = needsReload ? await reload(context, folders) : visited;
      const hasWritten = tool.target === 'path' && !readOnly && result.status === 'ok';
      return { events: [...events, ...update(context, touched, hasWritten ? touched[0] : undefined)] };
    },

    instructionsFor: async (folders, workspace) =>
      (await read(folders, workspace)).flatMap((file) => (file.text ? formatInstructions(file, workspace) : [])),
  };
}

const hasInstructionFiles = (folder: string, setup: InstructionSetup): boolean =>
  findFolderFiles(folder, setup, () => {}).length > 0;

function stampOf(path: string): string {
  const stats = statOf(path);
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : '';
}

function appliesTo({ globs, folder }: InstructionFile, touched: string[], root: string): boolean {
  if (!globs) return true;
  const base = folder ?? root;
  return touched.some((path) => path !== base && isInside(base, path) && matchesGlobs(relative(base, path), globs));
}

function formatInstructions({ path, folder, globs, text = '' }: InstructionFile, workspace: Workspace): string {
  const name = toDisplayPath(workspace, path).replaceAll('\n', ' ');
  let scope = 'every project';
  if (folder)
    scope = isInside(folder, workspace.root) ? 'this project' : `the files in ${toDisplayPath(workspace, folder)}/`;
  if (globs)
    scope = `the files that match ${globs.join(', ')} in ${toDisplayPath(workspace, folder ?? workspace.root)}`;
  const heading = `Follow ${name} for ${oneLine(scope, 500)}, unless the user says otherwise:\n\n`;
  if (text.length <= MAX_FILE_CHARS) return heading + text;
  return `${heading}${clip(text, MAX_FILE_CHARS)}\n[Read ${name} for the rest.]`;
}

/** What the user should be told, if the model does not get all of the file. */
function describeLoss({ path, text = '', problem }: InstructionFile, workspace: Workspace): string | undefined {
  if (problem) return `Instructions are left out. ${problem}`;
  if (text.length <= MAX_FILE_CHARS) return undefined;
  const name = toDisplayPath(workspace, path);
  return `${name} is long: the model is given its first ${formatBytes(MAX_FILE_CHARS)}, and told to read the rest.`;
}
