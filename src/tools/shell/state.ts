// What the shell tools remember: the working folder, the names of exported variables, and the background jobs.
import * as z from 'zod';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent } from '../../core/feature.ts';
import type { Command, CommandEnd } from '../../core/workspace.ts';
import { isInside } from '../../util/paths.ts';

export interface ShellState {
  folder?: string;
  variables?: string[];
  /** By the ref of the call that started it. `shown` is how many bytes of its output the model has been given. */
  jobs: Record<string, { command: string; shown: number; ended?: string }>;
}

/** The jobs that this process started. They do not outlive it. */
export type LiveJobs = Map<string, { command: Command; end?: CommandEnd }>;

export const moved = defineEvent('shell/moved', z.object({ folder: z.string() }));
export const exported = defineEvent('shell/exported', z.object({ names: z.array(z.string()) }));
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
  if (moved.is(event)) own.folder = event.data.folder;
  if (exported.is(event)) own.variables = event.data.names;
  if (jobStarted.is(event)) own.jobs[event.data.id] = { command: event.data.command, shown: 0 };
  if (jobRead.is(event)) Object.assign(own.jobs[event.data.id] ?? {}, { shown: event.data.shown });
  if (jobEnded.is(event)) Object.assign(own.jobs[event.data.id] ?? {}, { ended: event.data.how });
  return own;
}

/** In seconds. */
export const DEFAULT_TIMEOUT = 120;
export const timeout = z.number().positive().max(86_400, 'it is in seconds, and at most 86400').optional();
/** The loop's own deadline for a call comes after the tool's, with time to end a process tree in between. */
export const withMargin = (input: { timeout?: number }): number => (input.timeout ?? DEFAULT_TIMEOUT) + 10;
