// Makes writes wait until the git guard is ready, and tells the model and the user what the guard has removed.

import { dirname } from 'node:path';
import * as z from 'zod';
import { defineBuiltin } from '../../core/builtin-feature.ts';
import { depthOf } from '../../core/children.ts';
import { message, type NewEvent, notice } from '../../core/events.ts';
import { defineEvent, type HookContext } from '../../core/feature.ts';
import type { GitRemoval } from '../../core/git-guard.ts';
import { isInside } from '../../util/paths.ts';
import { formatList } from '../../util/text.ts';
import { toDisplayPath } from '../../workspace/files/workspace-paths.ts';
import { describeRemoval, removalForUser, removalsForModel } from './prompts.ts';

/** The guard's first scan starts after this delay, so that it does not hold up the first request to the model. */
const FIRST_SCAN_DELAY_MS = 25;

const removed = defineEvent(
  'git-guard/removed',
  z.object({
    id: z.string(),
    path: z.string(),
    removed: z.string(),
    keptAt: z.string().optional(),
    failure: z.string().optional(),
  }),
);

interface GitGuardState {
  removals: GitRemoval[];
}

/**
 * The removals that this run has not recorded yet. The root run records all, and a child those in its own directory.
 */
function findUnreported({ run, own, host: { workspace } }: HookContext<GitGuardState>): GitRemoval[] {
  const all = workspace.gitGuard?.removals() ?? [];
  if (all.length === own.removals.length) return [];
  const reported = new Set(own.removals.map(({ id }) => id));
  return all
    .filter(({ id, path }) => !reported.has(id) && (!depthOf(run.id) || isInside(workspace.root, path)))
    .map((removal) => ({ ...removal, path: toDisplayPath(workspace, removal.path) }));
}

const removalEvents = ({ run }: HookContext<GitGuardState>, removals: GitRemoval[]): NewEvent[] =>
  removals.flatMap((removal) => [removed(removal), ...(depthOf(run.id) ? [] : [notice(removalForUser(removal))])]);

export const gitGuard = defineBuiltin<GitGuardState>({
  name: 'git-guard',
  events: [removed],
  initial: { removals: [] },

  reduce(own, event) {
    if (removed.is(event)) own.removals.push(event.data);
    return own;
  },

  beforeModel(context) {
    const { gitGuard } = context.host.workspace;
    // A failure is ignored here, because the hooks that await `ready()` throw it.
    if (gitGuard) setTimeout(() => gitGuard.ready().catch(() => {}), FIRST_SCAN_DELAY_MS).unref();
    const removals = findUnreported(context);
    return removals.length
      ? { events: [...removalEvents(context, removals), message('git-guard', removalsForModel(removals))] }
      : {};
  },

  beforeAct({ run, host }, act) {
    // In a run of the model loop, a harness command without a label only reads.
    const mayWrite = act.kind !== 'ask' && (act.label || !run.usesModelLoop);
    return mayWrite ? host.workspace.gitGuard?.ready() : undefined;
  },

  prepareTool: ({ host }, { readOnly }) => (readOnly ? undefined : host.workspace.gitGuard?.ready()),

  // Commands and subagents tell the guard themselves when they work. For other tools that write, this hook does.
  async aroundTool({ host }, { tool, readOnly }, run) {
    const writesItself = !readOnly && (tool.target === 'path' || (!tool.target && !('roleIn' in tool)));
    const endWork = writesItself ? host.workspace.gitGuard?.beginWork() : undefined;
    return run().finally(endWork);
  },

  onClose(context) {
    if (!depthOf(context.run.id)) context.host.workspace.gitGuard?.sweepAll();
    return { events: removalEvents(context, findUnreported(context)) };
  },

  report({ removals }) {
    if (!removals.length) return undefined;
    const formatRemovals = (some: GitRemoval[]): string => formatList([...new Set(some.map(describeRemoval))], 8);
    const gone = removals.filter(({ failure }) => !failure);
    const remaining = removals.filter(({ failure }) => failure);
    const keptAt = removals.find((removal) => removal.keptAt)?.keptAt;
    const parts = [
      remaining.length > 0 && `remove before you use git: ${formatRemovals(remaining)}`,
      gone.length > 0 && `taken out, since your git could run them: ${formatRemovals(gone)}`,
      keptAt && `the run's versions are in ${dirname(keptAt)}`,
    ];
    const value = removals.map(({ path, removed, keptAt = null, failure = null }) => ({
      path,
      removed,
      keptAt,
      failure,
    }));
    return { label: 'Git', text: parts.filter(Boolean).join('; '), value };
  },
});
