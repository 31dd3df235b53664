// The events of a queue, and the shapes of a task and of its result.
import * as z from 'zod';
import { defineEvent } from '../../core/feature.ts';
import type { JsonObject } from '../../util/json.ts';
import { oneLine, pluralize } from '../../util/text.ts';

const strings = z.array(z.string());

const taskSchema = z.object({
  /** Unique in the queue, and safe in a branch's name and a path. */
  name: z.string(),
  title: z.string(),
  /** All that the user wrote for it, beginning with the title. */
  text: z.string(),
  /** The headings and the prose around it in the list. */
  context: z.string().optional(),
  /** The names of earlier tasks. */
  after: strings,
  /** Its own check, model and limits, by the names of the settings. */
  settings: z.custom<JsonObject>(),
});
export type QueueTask = z.infer<typeof taskSchema>;

/** `base` is the commit that the tasks start from. Each task stands after those that it names in `after`. */
export const queueListed = defineEvent('queue/listed', z.object({ base: z.string(), tasks: z.array(taskSchema) }));

/** `request` lets the command that has asked for this see that it is done. */
export const tasksAdded = defineEvent(
  'queue/added',
  z.object({ request: z.string(), tasks: z.array(taskSchema) }),
  ({ tasks }) => `Added: ${tasks.length === 1 ? tasks[0]?.name : pluralize(tasks.length, 'task')}.`,
);

export const taskSentBack = defineEvent(
  'queue/sent-back',
  z.object({ name: z.string(), text: z.string() }),
  ({ name, text }) => `Sent back: ${name}: ${oneLine(text, 200)}`,
);

/** The user has answered the question of that run. */
export const questionAnswered = defineEvent('queue/answered', z.object({ run: z.string() }));

/** The inbox has been read up to this message. */
export const inboxRead = defineEvent('queue/read', z.number());

/**
 * A new run is about to do the task, in the worktree numbered `slot`. Its work is judged against `base`, and goes on
 * from `earlierWork`. It is given the first `messages` of the user's messages.
 */
export const attemptBegun = defineEvent(
  'queue/begun',
  z.object({
    name: z.string(),
    slot: z.number(),
    base: z.string(),
    earlierWork: z.string().optional(),
    messages: z.number(),
  }),
  ({ name, earlierWork }) => `${earlierWork ? 'Reworking' : 'Begun'}: ${name}`,
);

/** The run that had paused goes on, and its worktree is whole again. */
export const attemptResumed = defineEvent(
  'queue/resumed',
  z.object({ name: z.string() }),
  ({ name }) => `Resumed: ${name}`,
);

const savedSchema = z.object({
  branch: z.string(),
  commit: z.string(),
  size: z.object({ files: z.number(), added: z.number(), deleted: z.number() }),
});
export type SavedWork = z.infer<typeof savedSchema>;

const resultSchema = z.object({
  outcome: z.enum(['done', 'failed', 'paused']),
  cause: z.string(),
  reason: z.string(),
  resetsAt: z.number().optional(),
  /** The model's last words, shortened. */
  answer: z.string().optional(),
  /** Absent if the task has no check. */
  proof: z.object({ proved: z.boolean(), tests: strings, why: z.string().optional() }).optional(),
  /** Absent if no reviewer has read the work. */
  review: z.enum(['accepted', 'rejected', 'undecided']).optional(),
  /** The test files that it has added, changed or deleted. */
  testFiles: strings,
  /** Changes to tests and to their set-up that a reviewer had to judge, each with its verdict. */
  changedTests: z.array(z.object({ path: z.string(), what: z.string(), outcome: z.string() })),
  /** What else the user should know before merging. */
  notes: strings,
  steps: z.number(),
  elapsedMs: z.number(),
});
export type TaskResult = z.infer<typeof resultSchema>;

/**
 * The task's run has stopped, or could not start. The task keeps its worktree if it is paused, and `removed` are the
 * dependencies that are taken out of that meanwhile. `isAllSaved`: nothing in the worktree would be lost with it.
 */
export const attemptEnded = defineEvent(
  'queue/ended',
  z.object({
    name: z.string(),
    result: resultSchema,
    saved: savedSchema.optional(),
    isAllSaved: z.boolean(),
    removed: strings,
  }),
  ({ name, result: { outcome, reason }, saved }) => {
    if (outcome !== 'done') return `${outcome === 'failed' ? 'Failed' : 'Paused'}: ${name}. ${oneLine(reason, 200)}`;
    return `Done: ${name}${saved ? '' : ', with no change'}`;
  },
);

export const EVENTS = [
  queueListed,
  tasksAdded,
  taskSentBack,
  questionAnswered,
  inboxRead,
  attemptBegun,
  attemptResumed,
  attemptEnded,
];
