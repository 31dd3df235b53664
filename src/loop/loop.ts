// The loop. It picks each action from the state alone, so a fresh run and a resumed one take the same path.
import { type Ending, message } from '../core/events.ts';
import { openCalls } from '../core/state.ts';
import { modelStep } from './model-step.ts';
import { consult, type Session, Stopped } from './session.ts';
import { toolStep } from './tool-step.ts';

export async function drive(session: Session): Promise<Ending> {
  const { recorder, signal } = session;
  try {
    await consult(session, 'onStart');
    for (;;) {
      await recorder.commit();
      signal.throwIfAborted();
      const calls = openCalls(recorder.state);
      if (calls.length) await toolStep(session, calls);
      else if (recorder.state.answer === undefined) await modelStep(session);
      else if (await answerStands(session))
        return { outcome: 'done', cause: 'answered', reason: 'The model finished.' };
    }
  } catch (error) {
    if (error instanceof Stopped) return error.ending;
    throw error;
  }
}

async function answerStands(session: Session): Promise<boolean> {
  const objection = await consult(session, 'beforeEnd');
  if (objection?.kind === 'deny') session.recorder.add(message(objection.by, objection.reason));
  return session.recorder.state.answer !== undefined;
}
