// The events and state of the shell tools: the working directory, the names of exported variables, and the background
// jobs.

import * as z from 'zod';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent } from '../../core/feature.ts';
import type { Command, CommandEnd } from '../../core/workspace.ts';
import { isInside } from '../../util/paths.ts';

export interface ShellState {
  folder?: string;
  variables?: string[];
  /** The jobs, by the ref of the call that started each. `shown` is how many bytes of output the model has received. */
  jobs: Record<string, { command: string; shown: number; ended?: string }>;
}

/** The jobs that this process started. They do not outlive it. */
export type LiveJobs = Map<string, { command: Command; end?: CommandEnd }>;

export const directoryChanged = defineEvent('shell/moved', z.object({ folder: z.string() }));
export const variablesExported = defineEvent('shell/exported', z.object({ names: z.array(z.string()) }));
export const jobStarted = defineEvent('shell/job-started', z.object({ id: z.string(), command: z.string() }));
export const jobRead = defineEvent('shell/job-read', z.object({ id: z.string(), shown: z.number() }));
export const jobEnded = defineEvent(
  'shell/job-ended',
  z.object({ id: z.string(), how: z.string() }),
  ({ id, how }) => `A background job, ${id}, has ended: ${how}.`,
);

export function reduce(own: ShellState, event: RunEvent, run: { folder: string }): ShellState {
  if (event.type === 'run.forked' && own.folder && isInside(event.folder, own.folder))
    own.folder = run.folder + own.folder.slice(event.folder.length);
  if (directoryChanged.is(event)) own.folder = event.data.folder;
  if (variablesExported.is(event)) own.variables = event.data.names;
  if (jobStarted.is(event)) own.jobs[event.data.id] = { command: event.data.command, shown: 0 };
  if (jobRead.is(event)) Object.assign(own.jobs[event.data.id] ?? {}, { shown: event.data.shown });
  if (jobEnded.is(event)) Object.assign(own.jobs[event.data.id] ?? {}, { ended: event.data.how });
  return own;
}

export const DEFAULT_TIMEOUT_SECONDS = 120;
export const timeoutSchema = z.number().positive().max(86_400, 'it is in seconds, and at most 86400').optional();
/** The loop's timeout for a call, in seconds. It is longer than the command's, to leave time to end a process tree. */
export const timeoutWithMargin = (input: { timeout?: number }): number =>
  (input.timeout ?? DEFAULT_TIMEOUT_SECONDS) + 10;
