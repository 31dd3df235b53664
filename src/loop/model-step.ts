// Asking the model: for the next step, or on a feature's behalf.
import { findTool } from '../core/calls.ts';
import { stop } from '../core/feature.ts';
import type { ModelResult, Prompt, Purpose } from '../core/model.ts';
import { readReply } from '../core/reply.ts';
import { buildPrompt } from '../core/request.ts';
import { withAbortGrace } from './abort.ts';
import { fingerprintOf } from './fingerprint.ts';
import { runHooks } from './hooks.ts';
import { stoppedBy, type Turn } from './turn.ts';

export async function modelStep(turn: Turn): Promise<void> {
  await runHooks(turn, 'beforeModel');
  const { state } = turn.recorder;
  const result = await askModel(turn, 'step', state.model, buildPrompt(state, state.model));
  if (!('failure' in result)) return;

  const { shouldRetry } = await runHooks(turn, 'onModelFailure', result.failure);
  if (!shouldRetry) throw stoppedBy(stop(result.failure.kind, result.failure.message));
}

export async function askModel(turn: Turn, purpose: Purpose, id: string, prompt: Prompt): Promise<ModelResult> {
  const { recorder, outputs, signal, tools } = turn;
  const model = await turn.model(id);
  signal.throwIfAborted();
  recorder.add({ type: 'model.asked', purpose, model: id, window: model.window, fingerprint: fingerprintOf(prompt) });
  await recorder.commit();

  const asking = model.ask({
    ...prompt,
    run: recorder.state.id,
    purpose,
    signal,
    load: ({ ref }) => outputs.load(ref),
  });
  const { usage, cost, ...given } = await withAbortGrace(asking, signal);
  const isStep = purpose === 'step' && 'parts' in given;
  const read = isStep ? readReply(given.parts, (name) => findTool(name, tools) !== undefined) : given;

  const spent = { purpose, model: id, usage, cost };
  recorder.add(
    'parts' in read ? { type: 'model.replied', ...spent, ...read } : { type: 'model.failed', ...spent, ...read },
  );
  return { usage, cost, ...read };
}
