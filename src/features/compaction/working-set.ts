// The working set: the text of files that the model is likely to quote in an edit, which a compaction leaves in view.
import type { ContextEntry } from '../../core/context.ts';
import type { RunState } from '../../core/state.ts';
import { findFileViews, findOutdatedViews } from './file-views.ts';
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
): string[] {
  const pathsIn = (context: readonly ContextEntry[]): Set<string> =>
    new Set(findFileViews(context, folder).map(({ path }) => path));
  const kept = pathsIn(after);
  return [...pathsIn(before)].filter((path) => !kept.has(path));
}
