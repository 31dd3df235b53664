// When a run is resumed, tells the model why it had stopped, for how long, and which calls were interrupted.

import { message, type RunOutcome } from '../../core/events.ts';
import { defineFeature, deny } from '../../core/feature.ts';
import { openCalls, userSpokeSinceLastStep } from '../../core/state.ts';
import { formatDuration } from '../../util/duration.ts';
import { formatList } from '../../util/text.ts';

interface ResumeNoteState {
  /** The time of the last event. */
  lastEventAt: number;
  ending?: RunOutcome;
  /** The break before the last resume. If it has no `ending`, the process crashed. */
  pause?: { ms: number; ending?: RunOutcome; hasKeptProcesses?: boolean };
}

const PROCESSES_ENDED = 'Any process that you had started has ended.';

export const resumeNote = defineFeature<ResumeNoteState>({
  name: 'briefing',
  initial: { lastEventAt: 0 },

  reduce(own, event) {
    if (event.type === 'run.resumed')
      return {
        lastEventAt: event.at,
        pause: { ms: event.at - own.lastEventAt, ending: own.ending, hasKeptProcesses: event.hasKeptProcesses },
      };
    if (event.type === 'run.ended') own.ending = { outcome: event.outcome, cause: event.cause, reason: event.reason };
    if (event.type === 'run.forked') own.ending = { outcome: 'paused', cause: 'forked', reason: '' };
    own.lastEventAt = event.at;
    return own;
  },

  onStart({ own: { pause }, run }) {
    // A message would cost another step, which an answer that was only waiting for its check does not need.
    if (!pause || !run.steps || run.answer !== undefined) return {};
    if (pause.ending?.outcome === 'done')
      return { events: pause.hasKeptProcesses ? [] : [message('briefing', PROCESSES_ENDED)] };
    const lines = [
      `The run was resumed after step ${run.steps} and a break of ${formatDuration(pause.ms)}. ${describeStop(pause.ending)}`,
    ];
    const interrupted = openCalls(run).flatMap(({ started }) => (started && !started.readOnly ? [started.tool] : []));
    if (interrupted.length)
      lines.push(`Your ${formatList(interrupted, 3)} call was interrupted: find out what it did before you repeat it.`);
    const hasLaterCalls = interrupted.length && openCalls(run).length > 1 && !userSpokeSinceLastStep(run);
    if (hasLaterCalls) lines.push('The calls after it in that reply were run only now, after the break.');
    if (!pause.hasKeptProcesses) lines.push(PROCESSES_ENDED);
    return { events: [message('briefing', lines.join('\n'))] };
  },

  /** A user who resumes a run with a message wants the model to read it before any pending call changes something. */
  beforeTool: ({ run }, { readOnly }) =>
    !readOnly && userSpokeSinceLastStep(run) ? { verdict: deny("Not run: read the user's new message first.") } : {},
});

function describeStop(ending: RunOutcome | undefined): string {
  if (!ending) return 'The harness had crashed.';
  return ending.outcome === 'interrupted' ? 'The user had stopped it.' : `It had ${ending.outcome} (${ending.cause}).`;
}
