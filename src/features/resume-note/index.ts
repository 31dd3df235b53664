// Tells the model, when a run is resumed, where it stood and what was interrupted.

import { message, type RunOutcome } from '../../core/events.ts';
import { defineFeature, deny } from '../../core/feature.ts';
import { openCalls, userSpokeSinceLastStep } from '../../core/state.ts';
import { formatDuration } from '../../util/duration.ts';
import { listed } from '../../util/text.ts';

interface ResumeNoteState {
  lastAt: number;
  ending?: RunOutcome;
  /** A break that the model has not been told of. With no ending, the process died. */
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
    // An answer that was waiting for its check needs no new step.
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

  /** Someone who stops a run and resumes it with a message wants that read before anything more is done. */
  beforeTool: ({ run }, { readOnly }) =>
    !readOnly && userSpokeSinceLastStep(run) ? { verdict: deny("Not run: read the user's new message first.") } : {},
});

function why(ending: RunOutcome | undefined): string {
  if (!ending) return 'The harness had crashed.';
  return ending.outcome === 'interrupted' ? 'The user had stopped it.' : `It had ${ending.outcome} (${ending.cause}).`;
}
