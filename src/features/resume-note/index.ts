// When a run is resumed, tells the model why it had stopped, for how long, and which calls were interrupted.

import { message, type RunOutcome } from '../../core/events.ts';
import { defineFeature, deny } from '../../core/feature.ts';
import { openCalls, userSpokeSinceLastStep } from '../../core/state.ts';
import { formatDuration } from '../../util/duration.ts';
import { listed } from '../../util/text.ts';

interface ResumeNoteState {
  /** The time of the last event. */
  lastAt: number;
  ending?: RunOutcome;
  /** The break before the last resume. If it has no `ending`, the process crashed. */
  pause?: { ms: number; ending?: RunOutcome; hasKeptProcesses?: boolean };
}

const ENDED = 'Any process that you had started has ended.';

export const resumeNote = defineFeature<ResumeNoteState>({
  name: 'briefing',
  initial: { lastAt: 0 },

  reduce(own, event) {
    if (event.type === 'run.resumed')
      return {
        lastAt: event.at,
        pause: { ms: event.at - own.lastAt, ending: own.ending, hasKeptProcesses: event.hasKeptProcesses },
      };
    if (event.type === 'run.ended') own.ending = { outcome: event.outcome, cause: event.cause, reason: event.reason };
    if (event.type === 'run.forked') own.ending = { outcome: 'paused', cause: 'forked', reason: '' };
    own.lastAt = event.at;
    return own;
  },

  onStart({ own: { pause }, run }) {
    // A message would cost another step, which an answer that was only waiting for its check does not need.
    if (!pause || !run.steps || run.answer !== undefined) return {};
    if (pause.ending?.outcome === 'done') return { events: pause.hasKeptProcesses ? [] : [message('briefing', ENDED)] };
    const lines = [
      `The run was resumed after step ${run.steps} and a break of ${formatDuration(pause.ms)}. ${why(pause.ending)}`,
    ];
    const cut = openCalls(run).flatMap(({ started }) => (started && !started.readOnly ? [started.tool] : []));
    if (cut.length)
      lines.push(`Your ${listed(cut, 3)} call was interrupted: find out what it did before you repeat it.`);
    const hasRest = cut.length && openCalls(run).length > 1 && !userSpokeSinceLastStep(run);
    if (hasRest) lines.push('The calls after it in that reply were run only now, after the break.');
    if (!pause.hasKeptProcesses) lines.push(ENDED);
    return { events: [message('briefing', lines.join('\n'))] };
  },

  /** A user who resumes a run with a message wants the model to read it before any pending call changes something. */
  beforeTool: ({ run }, { readOnly }) =>
    !readOnly && userSpokeSinceLastStep(run) ? { verdict: deny("Not run: read the user's new message first.") } : {},
});

function why(ending: RunOutcome | undefined): string {
  if (!ending) return 'The harness had crashed.';
  return ending.outcome === 'interrupted' ? 'The user had stopped it.' : `It had ${ending.outcome} (${ending.cause}).`;
}
