// The actions that the page can ask the inspector's server to take.
//
// The page is always a little behind the run. So an action names what the user was looking at: a question, a turn, a
// task's attempt, a step or a rollback's plan. The server refuses an action whose subject is no longer current.
import * as z from 'zod';

/** The length is limited because the text is passed on a command line. */
const argumentText = z.string().trim().max(30_000);
const step = z.int().nonnegative();
/** The number of the event with which the run was last resumed, or 0. */
const turn = z.int().nonnegative();
const rollbackTarget = z.union([step, z.literal('undo')]);

export const actionSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('answer'),
    ref: z.string(),
    isAllowed: z.boolean(),
    isAlways: z.boolean().optional(),
    reason: argumentText.optional(),
  }),
  // A message waits in the inbox for the next step, so it can never answer a question.
  z.object({ kind: z.literal('steer'), message: argumentText.min(1) }),
  z.object({
    kind: z.literal('resume'),
    turn,
    message: argumentText.optional(),
    /** New values by their flags. */
    limits: z.record(z.string(), argumentText).optional(),
  }),
  z.object({ kind: z.literal('send-back'), task: z.string(), attempt: z.string(), message: argumentText.min(1) }),
  z.object({ kind: z.literal('cancel'), turn }),
  z.object({ kind: z.literal('preview-rollback'), to: rollbackTarget }),
  z.object({
    kind: z.literal('rollback'),
    to: rollbackTarget,
    /** The preview's. */
    digest: z.string(),
    /** The files in conflict that the user gives up. The other conflicts are left as they are. */
    overwrite: z.array(z.string()),
  }),
  z.object({
    kind: z.literal('fork'),
    step,
    into: z.string().trim().min(1),
    message: argumentText.optional(),
    model: argumentText.optional(),
  }),
]);
export type InspectorAction = z.infer<typeof actionSchema>;
export type InspectorActionOf<Kind> = Extract<InspectorAction, { kind: Kind }>;

export interface RollbackPreview {
  /** Changes whenever the rollback would do anything else. */
  digest: string;
  deleted: string[];
  restored: string[];
  /** Restored, with someone's later edits kept. */
  merged: string[];
  /** Changed by someone else too, in a way that cannot be merged. */
  conflicts: { path: string; wouldBeDeleted: boolean }[];
  /** Branches, tags and stashes that come back. */
  git: string[];
  /** The paths that stay as they are, since the snapshots cannot restore them. */
  uncovered: string[];
}

/** A result holds only what the run's state does not show. */
export interface InspectorActionResult {
  /** The id of a run that the page should show next. */
  open?: string;
  preview?: RollbackPreview;
  rolledBack?: { files: number; uncovered: string[] };
}
