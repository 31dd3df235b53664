// A rollback in two steps: a preview of what it would do, and then exactly that or nothing.

import type { RunHeader } from '../core/journal.ts';
import { type GitLoss, isFileChange } from '../core/snapshots.ts';
import { describeGitLoss } from '../features/undo/report.ts';
import { rollBack } from '../runs/rollback.ts';
import type { RollbackPlan } from '../runs/rollback-plan.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { UsageError } from '../util/errors.ts';
import { digestOf } from '../workspace/files/text-file.ts';
import type { InspectorActionOf, InspectorActionResult, RollbackPreview } from './protocol.ts';

function previewOf(plan: RollbackPlan, gitLosses: GitLoss[]): RollbackPreview {
  const conflicted = new Set(plan.conflicts);
  const files = plan.changes.filter(isFileChange);
  const plain = files.filter(({ path }) => !conflicted.has(path));
  const pathsOf = (changes: typeof files): string[] => changes.map(({ path }) => path);
  const moves = [...plan.movedFrom].map(([to, from]) => `${to} (moved back from ${from})`);
  return {
    // The changes name each file's content, so an edit after the preview changes the digest too.
    digest: digestOf(JSON.stringify([plan.changes, plan.conflicts, moves, gitLosses])),
    deleted: pathsOf(plain.filter(({ after }) => !after)),
    restored: [...pathsOf(plain.filter(({ after, isMerged }) => after && !isMerged)), ...moves],
    merged: pathsOf(plain.filter(({ after, isMerged }) => after && isMerged)),
    conflicts: files
      .filter(({ path }) => conflicted.has(path))
      .map(({ path, after }) => ({ path, wouldBeDeleted: !after })),
    git: gitLosses.map(describeGitLoss),
    uncovered: [...plan.lost, ...plan.damaged, ...plan.leftInPlace],
  };
}

export async function previewRollback(
  app: AppContext,
  header: RunHeader,
  { to }: InspectorActionOf<'preview-rollback'>,
): Promise<InspectorActionResult> {
  const result = await rollBack(app, header, { to, force: true, isDryRun: true });
  return { preview: previewOf(result.plan, result.kind === 'done' ? result.git.restored : []) };
}

export async function rollBackAsPreviewed(
  app: AppContext,
  header: RunHeader,
  { to, digest, overwrite }: InspectorActionOf<'rollback'>,
): Promise<InspectorActionResult> {
  function confirm(plan: RollbackPlan, gitLosses: GitLoss[]): RollbackPlan {
    if (previewOf(plan, gitLosses).digest !== digest)
      throw new UsageError(
        'Nothing was rolled back, because files have changed since the list was made. Read it again.',
      );
    const givenUp = new Set(overwrite);
    const kept = new Set(plan.conflicts.filter((path) => !givenUp.has(path)));
    return { ...plan, changes: plan.changes.filter(({ path }) => !kept.has(path)) };
  }
  const result = await rollBack(app, header, { to, force: true, confirm });
  const uncovered = result.kind === 'done' ? [...result.uncovered, ...result.git.failed.map(describeGitLoss)] : [];
  return { rolledBack: { files: result.paths.length, uncovered } };
}
