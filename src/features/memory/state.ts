// How a run has used memory, and whether it has something to teach.
import * as z from 'zod';
import { failsAtFirst } from '../../checks/events.ts';
import type { RunEvent } from '../../core/events.ts';
import { defineEvent } from '../../core/feature.ts';
import type { RunState } from '../../core/state.ts';

/** So many failed commands are worth learning from, even if none succeeded after them. */
const MANY_FAILURES = 3;
/** A pipe hides the exit code. */
const SOUNDS_FAILED = /^(?:\w*Error|FAIL|not ok|npm error)\b/m;

export const recalled = defineEvent(
  'memory/recalled',
  z.object({ lesson: z.string().optional() }),
  ({ lesson }) => lesson && `Recalled ${lesson}`,
);
export const saved = defineEvent('memory/saved', z.object({ path: z.string(), how: z.string() }));

export interface MemoryState {
  hasRecalled?: boolean;
  lesson?: string;
  text?: string;
  saved: string[];
  searches: number;
  /** The run has failed, recovered or been corrected. */
  hasSomethingToTeach?: boolean;
  /** The call under way is a command. */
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
  if (failsAtFirst(event)) own.failures++;
  if (event.type === 'tool.finished' && own.isCommand) {
    const hasFailed = event.status !== 'ok' || SOUNDS_FAILED.test(event.text);
    if (hasFailed) own.failures++;
    const hasRecovered = !hasFailed && own.failures > 0;
    if (hasRecovered || own.failures >= MANY_FAILURES) own.hasSomethingToTeach = true;
  }
  const isSentBack = event.type === 'message' && run.steps > 0 && (event.from === 'user' || event.from === 'verify');
  const isLost = event.type === 'run.ended' && ['check-failed', 'stuck', 'blocked'].includes(event.cause);
  if (isSentBack || isLost) own.hasSomethingToTeach = true;
  return own;
}
