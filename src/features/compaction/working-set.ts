// The working set: the text of files that the model is likely to quote in an edit, which a compaction leaves in view.
import type { ContextEntry } from '../../core/context.ts';
import type { DroppedFile } from '../../core/dropped-files.ts';
import type { RunState } from '../../core/state.ts';
import type { JsonObject } from '../../util/json.ts';
import { findFileViews, findOutdatedViews, isChangeTool, shownLines, viewedPath } from './file-views.ts';
import { countCallTokens } from './token-count.ts';

/** A file's text stays this many times as long as other results. */
const LIFETIME_FACTOR = 3;
/** And this many times as long again, once the model has had to read the file anew. */
const REREAD_FACTOR = 2;
/** Of the tokens that the fixed parts leave. It is well under the size that a full context is cut down to. */
const MAX_SHARE = 0.25;

export interface WorkingSet {
  /** The refs of the calls to keep. */
  needed: ReadonlySet<string>;
  /** The refs of the calls whose file a later call shows whole. */
  outdated: ReadonlySet<string>;
}

interface WorkingSetOptions {
  keepSteps: number;
  /** In estimated tokens. */
  freeTokens: number;
  rereadFiles: readonly string[];
}

/** A view is needed while it is young, and for as long as its file keeps being changed. The newest come first. */
export function findWorkingSet(
  { context, folder, steps }: Readonly<RunState>,
  { keepSteps, freeTokens, rereadFiles }: WorkingSetOptions,
): WorkingSet {
  const views = findFileViews(context, folder);
  const outdated = findOutdatedViews(views);
  const lastChange = new Map(views.filter(({ isChange }) => isChange).map(({ path, step }) => [path, step]));
  const needed = new Set<string>();
  let tokensLeft = freeTokens * MAX_SHARE;
  for (const { call, path, step } of views.toReversed()) {
    const lifetime = keepSteps * LIFETIME_FACTOR * (rereadFiles.includes(path) ? REREAD_FACTOR : 1);
    const idleSteps = steps - Math.max(step, lastChange.get(path) ?? 0);
    const tokens = countCallTokens(call);
    if (outdated.has(call.ref) || idleSteps >= lifetime || tokens > tokensLeft) continue;
    needed.add(call.ref);
    tokensLeft -= tokens;
  }
  return { needed, outdated };
}

/** The files of which `before` shows some text, and `after` none. */
export function findDroppedFiles(
  before: readonly ContextEntry[],
  after: readonly ContextEntry[],
  folder: string,
): DroppedFile[] {
  const kept = new Set(findFileViews(after, folder).map(({ path }) => path));
  const dropped = new Map<string, DroppedFile>();
  for (const view of findFileViews(before, folder).filter(({ path }) => !kept.has(path))) {
    const { path } = view;
    const { first, last } = shownLines(view);
    const other = dropped.get(path) ?? { first, last };
    dropped.set(path, { path, first: Math.min(first, other.first), last: Math.max(last, other.last) });
  }
  return [...dropped.values()];
}

/** The file whose dropped lines this call reads again, if any. Going on to a new page is no reading again. */
export function findRereadFile(
  dropped: readonly DroppedFile[],
  folder: string,
  call: { tool: string; input: JsonObject },
): string | undefined {
  const path = isChangeTool(call.tool) ? undefined : viewedPath(folder, call);
  const from = Number(call.input.offset ?? 1);
  const to = from + (Number(call.input.limit) || Infinity) - 1;
  return dropped.find((file) => file.path === path && from <= file.last && to >= file.first)?.path;
}
