// The loop. It picks each action from the state alone, so a fresh run and a resumed one take the same path.
import { message, type RunOutcome } from '../core/events.ts';
import { openCalls } from '../core/state.ts';
import { runHooks, Stopped, type Turn } from './hooks.ts';
import { modelStep } from './model-step.ts';
import { toolStep } from './tool-step.ts';

export async function drive(turn: Turn): Promise<RunOutcome> {
  const { recorder, signal } = turn;
  try {
    await runHooks(turn, 'onStart');
    for (;;) {
      await recorder.commit();
      signal.throwIfAborted();
      const calls = openCalls(recorder.state);
      if (calls.length) await toolStep(turn, calls);
      else if (recorder.state.answer === undefined) await modelStep(turn);
      else if (await answerStands(turn)) return { outcome: 'done', cause: 'answered', reason: 'The model finished.' };
    }
  } catch (error) {
    if (error instanceof Stopped) return error.ending;
    throw error;
  }
}

async function answerStands(turn: Turn): Promise<boolean> {
  const objection = await runHooks(turn, 'beforeEnd');
  if (objection?.kind === 'deny') turn.recorder.add(message(objection.by, objection.reason));
  return turn.recorder.state.answer !== undefined;
}
