// The events and the state that `eval` and `evolve` share. A trial is one attempt of one agent at one task. Events and
// reports call an agent a `contestant`.
import * as z from 'zod';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent, type HookContext } from '../../core/feature.ts';
import { formatDuration } from '../../util/duration.ts';
import type { JsonObject } from '../../util/json.ts';
import { oneLine, pluralize } from '../../util/text.ts';

export const agentConfig = z.object({
  name: z.string(),
  /** The agent is Longrein with these `settings`, another agent's `command`, or the tasks' own solutions. */
  settings: z.custom<JsonObject>().optional(),
  command: z.string().optional(),
  isSolution: z.boolean().optional(),
});
export type AgentConfig = z.infer<typeof agentConfig>;

/** The configuration that all the trials share. */
export const trialConfig = z.object({
  suite: z.string(),
  /** Globs that select tasks by name. Empty selects all. */
  only: z.array(z.string()),
  /** The URL or directory under which SWE-bench repositories are found. */
  repositories: z.string(),
  repeats: z.number(),
  hasDocker: z.boolean(),
  /** The image for tasks that name none. */
  image: z.string().optional(),
  limits: z.object({ steps: z.number().optional(), cost: z.number().optional(), ms: z.number().optional() }),
});
export type TrialConfig = z.infer<typeof trialConfig>;

const trial = z.object({
  contestant: z.string(),
  task: z.string(),
  group: z.string(),
  repeat: z.number(),
  /** An `error` comes from the machine, the provider or the task, and says nothing about the agent. */
  status: z.enum(['passed', 'failed', 'error', 'ungraded']),
  /** The kind of failure: `false-claim`, `exit-code`, or the cause with which the run ended. */
  kind: z.string().optional(),
  why: z.string().optional(),
  /** The ids of the agent's run and of the run of the tests. */
  run: z.string().optional(),
  testsRun: z.string().optional(),
  /** Steps, usage and cost are absent if another agent does not report them. */
  steps: z.number().optional(),
  usage: z.object({ input: z.number(), cacheRead: z.number(), cacheWrite: z.number(), output: z.number() }).optional(),
  cost: z.number().optional(),
  ms: z.number(),
});
export type Trial = z.infer<typeof trial>;

export const trialKeyOf = ({ contestant, task, repeat }: Pick<Trial, 'contestant' | 'task' | 'repeat'>): string =>
  JSON.stringify([contestant, task, repeat]);

export const suiteSurveyed = defineEvent(
  'eval/surveyed',
  z.object({ model: z.string(), tasks: z.number(), skipped: z.array(z.object({ task: z.string(), why: z.string() })) }),
  ({ tasks, skipped }) => `${pluralize(tasks, 'task')}${skipped.length ? `, and ${skipped.length} skipped` : ''}.`,
);
/** The trial's workspace is ready. */
export const trialStarted = defineEvent('eval/began', z.object({ key: z.string() }));
/**
 * The trial's tests are about to run. They may change the workspace, so a trial interrupted from here on starts over.
 */
export const testsStarted = defineEvent('eval/spoilt', z.object({ key: z.string() }));
export const trialFinished = defineEvent(
  'eval/judged',
  z.object({ trial, number: z.number(), of: z.number() }),
  ({ trial: { contestant, task, status, kind, why = '', steps, ms, run }, number, of }) => {
    let outcome = kind ? `${status} (${kind})` : status;
    if (status === 'error') outcome = `error: ${oneLine(why, 200)}`;
    const figures = [steps !== undefined && pluralize(steps, 'step'), formatDuration(ms), run && `run ${run}`];
    return `${number}/${of}  ${task}, ${contestant}: ${[outcome, ...figures].filter(Boolean).join(', ')}`;
  },
);

export interface EvalState {
  survey?: Parameters<typeof suiteSurveyed>[0];
  /** The trials in progress: for each key, the sequence number of the event with which it began. */
  open: Record<string, number>;
  trials: Record<string, Trial>;
}

export const initial: EvalState = { open: {}, trials: {} };

export function reduce(own: EvalState, event: RunEvent): void {
  if (suiteSurveyed.is(event)) own.survey = event.data;
  if (trialStarted.is(event)) own.open[event.data.key] = event.seq;
  if (testsStarted.is(event)) delete own.open[event.data.key];
  if (trialFinished.is(event)) {
    own.trials[trialKeyOf(event.data.trial)] = event.data.trial;
    delete own.open[trialKeyOf(event.data.trial)];
  }
  // Resuming repeats the trials that had errors.
  if (event.type === 'run.resumed') {
    for (const [key, { status }] of Object.entries(own.trials)) {
      if (status === 'error') delete own.trials[key];
    }
  }
}

export type EvalContext<State extends EvalState = EvalState> = HookContext<State, object>;
