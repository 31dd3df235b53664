// The outer loop of every run: the driver works until it has an answer, and the features then accept it or send it back.
import type { Driver, Steps } from '../core/driver.ts';
import { message, type RunOutcome } from '../core/events.ts';
import { unreadMessages } from '../core/state.ts';
import { withAbortGrace } from './abort.ts';
import { judgeAnswer, judgeCall, runHooks } from './hooks.ts';
import { modelStep } from './model-step.ts';
import { toolStep } from './tool-step.ts';
import { contextFor, stoppedBy, type Turn } from './turn.ts';

/** Any ending other than a judged answer is thrown as a `Stopped`. */
export async function runLoop(turn: Turn, driver: Driver): Promise<RunOutcome> {
  const { recorder } = turn;
  const { state } = recorder;
  const steps = stepsFor(turn);
  await runHooks(turn, 'onStart');
  for (;;) {
    await steps.checkpoint();
    // A driver whose children do the work looks for itself whether anything is left to do.
    const hasAnswer = state.answer !== undefined && driver.messages === 'self';
    const reason = hasAnswer ? undefined : await work(turn, driver, steps);

    const denials = await judgeAnswer(turn);
    if (!denials.length && state.answer !== undefined)
      return { outcome: 'done', cause: 'answered', reason: reason ?? 'The model finished.' };
    if (driver.messages === 'children')
      return { outcome: 'failed', cause: 'check-failed', reason: `${reason} But --verify fails.` };
    recorder.add(...denials.map(({ by, reason }) => message(by, reason)));
  }
}

/** Records the driver's answer, and returns its sentence for the report. */
async function work(turn: Turn, driver: Driver, steps: Steps): Promise<string | undefined> {
  const working = driver.work(contextFor(turn, driver), steps);
  // The model loop abandons a stuck request or tool by itself, and must not be left running in the middle of a step.
  const conclusion = await (turn.recorder.state.usesModelLoop ? working : withAbortGrace(working, turn.signal));
  if (!conclusion) return undefined;
  if (conclusion.kind !== 'done') throw stoppedBy(conclusion);
  turn.recorder.add({ type: 'program.answered', text: conclusion.answer });
  return conclusion.reason;
}

function stepsFor(turn: Turn): Steps {
  const { recorder, signal } = turn;
  const { state } = recorder;
  return {
    async checkpoint() {
      await recorder.commit();
      signal.throwIfAborted();
    },
    askModel: () => modelStep(turn),
    callTools: (calls) => toolStep(turn, calls),
    async begin() {
      await runHooks(turn, 'beforeModel');
      await runHooks(turn, 'beforeAct', { kind: 'step', by: state.driver, label: `step ${state.steps + 1}` });
      signal.throwIfAborted();
      const messages = unreadMessages(state);
      recorder.add({ type: 'step.started' });
      await recorder.commit({ durable: true });
      return messages;
    },
    report(...events) {
      // A driver that was left behind when the run stopped must not write after the run's last event.
      if (!state.ending) recorder.add(...events);
      return recorder.commit();
    },
    async checkCost() {
      await runHooks(turn, 'beforeAct', { kind: 'ask', by: state.driver, purpose: 'step', model: state.model });
    },
    judgeCall: (call) => judgeCall(turn, call),
  };
}
