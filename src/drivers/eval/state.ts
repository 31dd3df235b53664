// What `eval` and `evolve` remember alike. A trial is one contestant's one go at one task.
import * as z from 'zod';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent, type HookContext } from '../../core/feature.ts';
import { formatDuration } from '../../util/duration.ts';
import type { JsonObject } from '../../util/json.ts';
import { count, oneLine } from '../../util/text.ts';

export const contestant = z.object({
  name: z.string(),
  /** Longrein with these, another agent's command, or the tasks' own solutions. */
  settings: z.custom<JsonObject>().optional(),
  command: z.string().optional(),
  isSolution: z.boolean().optional(),
});
export type AgentConfig = z.infer<typeof contestant>;

/** What is the same for every trial. */
export const setting = z.object({
  suite: z.string(),
  /** Patterns of the tasks' names. */
  only: z.array(z.string()),
  repositories: z.string(),
  repeats: z.number(),
  hasDocker: z.boolean(),
  /** The image for tasks that name none. */
  image: z.string().optional(),
  limits: z.object({ steps: z.number().optional(), cost: z.number().optional(), ms: z.number().optional() }),
});
export type Setting = z.infer<typeof setting>;

const trial = z.object({
  contestant: z.string(),
  task: z.string(),
  group: z.string(),
  repeat: z.number(),
  /** An `error` is a fault of the machine, the provider or the task, and says nothing of the contestant. */
  status: z.enum(['passed', 'failed', 'error', 'ungraded']),
  /** Of failure: `false-claim`, or the cause with which the run ended. */
  kind: z.string().optional(),
  why: z.string().optional(),
  run: z.string().optional(),
  testsRun: z.string().optional(),
  /** Absent where another agent does not tell. */
  steps: z.number().optional(),
  usage: z.object({ input: z.number(), cacheRead: z.number(), cacheWrite: z.number(), output: z.number() }).optional(),
  cost: z.number().optional(),
  ms: z.number(),
});
export type Trial = z.infer<typeof trial>;

export const keyOf = ({ contestant, task, repeat }: Pick<Trial, 'contestant' | 'task' | 'repeat'>): string =>
  JSON.stringify([contestant, task, repeat]);

export const surveyed = defineEvent(
  'eval/surveyed',
  z.object({ model: z.string(), tasks: z.number(), skipped: z.array(z.object({ task: z.string(), why: z.string() })) }),
  ({ tasks, skipped }) => `${count(tasks, 'task')}${skipped.length ? `, and ${skipped.length} skipped` : ''}.`,
);
/** Its workspace is ready. */
export const began = defineEvent('eval/began', z.object({ key: z.string() }));
/** Tests may change the workspace, so a trial that is cut short in them begins anew. */
export const spoilt = defineEvent('eval/spoilt', z.object({ key: z.string() }));
export const judged = defineEvent(
  'eval/judged',
  z.object({ trial, number: z.number(), of: z.number() }),
  ({ trial: { contestant, task, status, kind, why = '', steps, ms, run }, number, of }) => {
    const outcome = status === 'error' ? `error: ${oneLine(why, 200)}` : kind ? `${status} (${kind})` : status;
    const figures = [steps !== undefined && count(steps, 'step'), formatDuration(ms), run && `run ${run}`];
    return `${number}/${of}  ${task}, ${contestant}: ${[outcome, ...figures].filter(Boolean).join(', ')}`;
  },
);

export interface EvalState {
  survey?: Parameters<typeof surveyed>[0];
  /** By key: the number of the event with which each began. */
  open: Record<string, number>;
  trials: Record<string, Trial>;
}

export const initial: EvalState = { open: {}, trials: {} };

export function reduce(own: EvalState, event: RunEvent): void {
  if (surveyed.is(event)) own.survey = event.data;
  if (began.is(event)) own.open[event.data.key] = event.seq;
  if (spoilt.is(event)) delete own.open[event.data.key];
  if (judged.is(event)) {
    own.trials[keyOf(event.data.trial)] = event.data.trial;
    delete own.open[keyOf(event.data.trial)];
  }
  if (event.type === 'run.resumed')
    for (const [key, { status }] of Object.entries(own.trials)) if (status === 'error') delete own.trials[key];
}

export type EvalContext<Own extends EvalState = EvalState> = HookContext<Own, object>;
