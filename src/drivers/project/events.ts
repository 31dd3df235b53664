// The events of a project run.
import * as z from 'zod';
import { defineEvent } from '../../core/feature.ts';
import { formatList, oneLine, pluralize } from '../../util/text.ts';
import { repositoryMarkSchema } from '../../workspace/git/repository.ts';
import type { FeatureList, ProjectFeature } from './list.ts';

export const formatIds = (all: { id: string }[], maxCount: number): string =>
  formatList(
    all.map(({ id }) => id),
    maxCount,
  );

/** Names an attempt, as ID-NUMBER, or the planning step. */
const key = z.string();
const features = z.custom<ProjectFeature[]>();
const attemptSchema = z.object({
  key,
  id: z.string(),
  task: z.string(),
  /** The user has marked the feature as passing, so the attempt only checks it and builds nothing. */
  isClaim: z.boolean().optional(),
  /** Set if the attempt is built in a worktree. `version` is the project's version when the worktree was made. */
  worktree: z.object({ folder: z.string(), base: z.string(), version: z.number() }).optional(),
});
const builderOutput = z.object({
  summary: z.string(),
  /** The features that the builder has added to the list. */
  proposals: features,
  /** The feature's new check, if the builder corrected it and a reviewer accepted that. */
  check: z.string().optional(),
});
const attemptVerdict = z.object({
  /** Why the attempt failed. Absent if it passed. */
  why: z.string().optional(),
  /** The failure was not the attempt's fault, and does not count against the feature. */
  isExcused: z.boolean().optional(),
  /** The cause with which the project stops, if no other attempt would do better. */
  fatal: z.string().optional(),
  /** The id of an earlier feature whose check failed after this attempt. */
  broke: z.string().optional(),
  /** The proposed features that are added to the list. */
  accepted: features.optional(),
});
export type AttemptVerdict = z.infer<typeof attemptVerdict>;
export type FeatureAttempt = z.infer<typeof attemptSchema> & {
  work?: z.infer<typeof builderOutput>;
  verdict?: AttemptVerdict;
};

export const listWritten = defineEvent(
  'project/listed',
  z.object({ list: z.custom<FeatureList>(), by: z.enum(['model', 'user']) }),
  ({ list, by }) =>
    `The list, as ${by === 'user' ? 'you have' : 'the model has'} written it, has ${pluralize(list.items.length, 'feature')}.`,
);
const checkFiles = z.object({
  files: z.array(z.string()),
  entries: z.array(z.object({ file: z.string(), keys: z.array(z.string()) })),
});
export type ProjectCheckFiles = z.infer<typeof checkFiles>;
/** The files that checks depend on, by the key that check-files.ts gives each check. */
export const checkFilesFound = defineEvent('project/guarded', z.record(z.string(), checkFiles));
/** The progress file was written by the planner or edited by the user. */
export const notesWritten = defineEvent('project/noted', z.string());
/** This process has read the user's edits to the project's files. */
export const userEditsRead = defineEvent('project/took-up', z.null());
export const attemptStarted = defineEvent('project/began', attemptSchema);
/** An attempt, or the planning step, has taken the workspace. */
export const workspaceTaken = defineEvent('project/entered', z.object({ key, mark: repositoryMarkSchema }));
export const featureBuilt = defineEvent('project/built', z.object({ key, work: builderOutput }));
export const attemptJudged = defineEvent(
  'project/judged',
  z.object({ key, id: z.string(), verdict: attemptVerdict }),
  ({ id, verdict: { why, accepted = [] } }) => {
    const proposed = accepted.length ? ` Proposed, and added: ${formatIds(accepted, 5)}.` : '';
    return why ? oneLine(`${id}: ${why}`, 240) : `${id} passes.${proposed}`;
  },
);
/** An attempt, or the planning step, has released the workspace. `aside` is the ref that keeps failed work. */
export const workspaceReleased = defineEvent(
  'project/left',
  z.object({ key, aside: z.string().optional() }),
  ({ aside }) => (aside ? `Its work is saved on ${aside}.` : undefined),
);
export const featuresRechecked = defineEvent(
  'project/rechecked',
  z.object({ isFull: z.boolean(), failed: z.array(z.object({ id: z.string(), why: z.string() })) }),
  ({ failed }) => (failed.length ? `No longer passing: ${formatIds(failed, 10)}` : undefined),
);

export const EVENTS = [
  listWritten,
  checkFilesFound,
  notesWritten,
  userEditsRead,
  attemptStarted,
  workspaceTaken,
  featureBuilt,
  attemptJudged,
  workspaceReleased,
  featuresRechecked,
];
