// The work on memory that happens outside any run: drawing lessons from a run that has ended, and asking a model on
// memory's behalf.

import { DEFAULT_MAX_COST } from '../core/budget.ts';
import { eventsAfter, type RunHeader } from '../core/journal.ts';
import { type Model, type ModelResult, textOf } from '../core/model.ts';
import type { RunState } from '../core/state.ts';
import { memoryState } from '../features/memory/contract.ts';
import type { AskModel } from '../memory/ask-model.ts';
import { readMemoryLedger, recordMemoryUse } from '../memory/ledger.ts';
import { extractLessons } from '../memory/lessons.ts';
import { type Memory, type MemorySettings, openMemory } from '../memory/memory.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { lazyFetch, openModelFromSettings } from '../runtime/models.ts';
import { settingsOf } from '../settings/settings.ts';
import { readRun } from './runs.ts';

const REQUEST_TIMEOUT_MS = 90_000;

export const openAppMemory = ({ home, env, folder, masker }: AppContext, settings: object): Memory =>
  openMemory({ home, env, folder, mask: masker.all }, settings as MemorySettings, lazyFetch(env));

/** Returns a function that asks `model` one question without tools. `onResult` receives each result, with its usage. */
export const createAsk =
  (model: Model, run: string, onResult: (result: ModelResult) => void): AskModel =>
  async (system, text) => {
    const messages = [{ role: 'user' as const, text: text.toWellFormed() }];
    const result = await model.ask({
      system,
      tools: [],
      messages,
      run,
      purpose: 'memory',
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
      load: async () => undefined,
    });
    onResult(result);
    return 'parts' in result ? textOf(result.parts) : undefined;
  };

/** A paused run is not over yet, and a run that has reached its cost limit gets no further request. */
export function isWorthLearningFrom(run: Readonly<RunState>): boolean {
  const { ending, cost = 0, usesModelLoop } = run;
  const { lessons, disable, maxCost = DEFAULT_MAX_COST } = settingsOf(run);
  const isOver =
    ending?.outcome === 'done' || ['check-failed', 'review-rejected', 'stuck', 'blocked'].includes(ending?.cause ?? '');
  return Boolean(
    usesModelLoop &&
      isOver &&
      lessons &&
      !disable?.includes('memory') &&
      cost < maxCost &&
      memoryState(run).hasSomethingToTeach,
  );
}

/**
 * Draws a run's lessons with one request, unless that has been done already, and returns the paths of the new lessons.
 * A run that is not worth learning from is skipped, unless the user asked for it (`isAsked`). `own` is a model that a
 * library user supplies.
 */
export const learnFrom = (
  app: AppContext,
  header: RunHeader,
  { own, isAsked }: { own?: Model; isAsked?: boolean },
): Promise<string[]> =>
  readRun(app, header, async ({ reader, state }) => {
    const isEligible = isAsked ? Boolean(state.ending) : isWorthLearningFrom(state);
    if (!isEligible) return [];
    const isAlreadyLearnt = readMemoryLedger(app.home).get(state.id)?.learnt?.seq === state.seq;
    if (isAlreadyLearnt) return [];
    const settings = settingsOf(state);
    const model = own ?? (await openModelFromSettings(settings.compactModel ?? state.model, settings, app));
    const memory = openAppMemory({ ...app, folder: header.origin ?? header.folder }, settings);
    let result: ModelResult | undefined;
    try {
      const ask = createAsk(model, state.id, (each) => {
        result = each;
      });
      const paths = await extractLessons(memory, state.id, eventsAfter(reader, 0), Number(settings.lessons) || 1, ask);
      if (result && 'failure' in result) throw new Error(`${model.id} failed: ${result.failure.message}`);
      const tokens = result ? result.usage.input + result.usage.output : 0;
      recordMemoryUse(app.home, {
        run: state.id,
        learnt: { seq: state.seq, lessons: paths.length, tokens, cost: result?.cost },
      });
      return paths;
    } finally {
      memory.close();
    }
  });
