// The events and state of the `memory` feature: how a run has used memory, and whether a lesson can be drawn from it.
import * as z from 'zod';
import { isFailedFirstCheck } from '../../checks/events.ts';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent } from '../../core/feature.ts';
import { FAILED_WORK_CAUSES, type RunState } from '../../core/state.ts';

/** A run with this many failed commands is worth learning from, even if no command succeeded after them. */
const MANY_FAILURES = 3;
/** Output that shows a failure. It is needed because a pipe hides a command's exit code. */
const FAILURE_OUTPUT = /^(?:\w*Error|FAIL|not ok|npm error)\b/m;

export const recalled = defineEvent(
  'memory/recalled',
  z.object({ lesson: z.string().optional() }),
  ({ lesson }) => lesson && `Recalled ${lesson}`,
);
export const saved = defineEvent('memory/saved', z.object({ path: z.string(), how: z.string() }));

export interface MemoryState {
  hasRecalled?: boolean;
  /** The path of the lesson that the run received at its start. */
  lesson?: string;
  /** The text from memory that came with the first message. */
  text?: string;
  /** The paths of the entries that the run has saved. */
  saved: string[];
  searches: number;
  /** The run has failed, recovered or been corrected. */
  hasSomethingToTeach?: boolean;
  /** The call that started last is a bash command. */
  isCommand?: boolean;
  failures: number;
}

export const initial: MemoryState = { saved: [], searches: 0, failures: 0 };

export function reduce(own: MemoryState, event: RunEvent, run: Readonly<RunState>): MemoryState {
  if (recalled.is(event)) Object.assign(own, { hasRecalled: true, ...event.data });
  if (saved.is(event) && !own.saved.includes(event.data.path)) own.saved.push(event.data.path);
  if (event.type === 'message' && event.from === 'memory') own.text = event.text;
  if (event.type === 'tool.started') own.isCommand = event.tool === 'bash';
  if (event.type === 'tool.started' && event.tool === 'memory_search') own.searches++;
  if (isFailedFirstCheck(event)) own.failures++;
  if (event.type === 'tool.finished' && own.isCommand) {
    const hasFailed = event.status !== 'ok' || FAILURE_OUTPUT.test(event.text);
    if (hasFailed) own.failures++;
    const hasRecovered = !hasFailed && own.failures > 0;
    if (hasRecovered || own.failures >= MANY_FAILURES) own.hasSomethingToTeach = true;
  }
  const isSentBack = event.type === 'message' && run.steps > 0 && (event.from === 'user' || event.from === 'verify');
  const hasRunFailed = event.type === 'run.ended' && FAILED_WORK_CAUSES.includes(event.cause);
  if (isSentBack || hasRunFailed) own.hasSomethingToTeach = true;
  return own;
}
