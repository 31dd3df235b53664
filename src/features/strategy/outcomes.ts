// Records the outcome of a run that has a check. The automatic choice of a strategy and A/B tests use these records.

import { isFailedFirstCheck } from '../../checks/events.ts';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { isSubtask } from '../../core/children.ts';
import { notice } from '../../core/events.ts';
import { weightOf } from '../../core/model.ts';
import { hasPassed, spendOf } from '../../core/state.ts';
import { evaluateAbTest, formatAbTestStatus } from '../../tuning/ab-test.ts';
import { recordOutcome } from '../../tuning/outcomes.ts';
import { classifyTask } from '../../tuning/strategies.ts';
import { messageOf } from '../../util/errors.ts';

/**
 * A run that stops at one of these limits counts as failed, or else a strategy that never finishes would never lose. If
 * the run is resumed, its new outcome counts instead.
 */
const LIMIT_CAUSES = ['max-steps', 'max-cost', 'max-time'];

interface OutcomesState {
  /**
   * The check failed at the start, or files have changed. Without either, a passing check says nothing about the run.
   */
  isInformative?: boolean;
}

export const outcomes = defineBuiltin<OutcomesState, Record<never, never>, { place: { home: string } }>({
  name: 'outcomes',
  initial: {},

  reduce(own, event) {
    if (isFailedFirstCheck(event) || (event.type === 'files.changed' && event.files.length)) own.isInformative = true;
    return own;
  },
  open: ({ place }) => openOutcomes(place.home),
});

function openOutcomes(home: string): FeatureInstance<OutcomesState> {
  return {
    onClose({ own, run }, outcome) {
      const { strategy, profile, split, verify } = run.settings as Record<string, string | undefined>;
      const passed = verify && LIMIT_CAUSES.includes(outcome.cause) ? false : hasPassed(run, outcome);
      if (isSubtask(run.terms) || !(strategy || split) || passed === undefined || !own.isInformative) return {};
      try {
        const weight = Math.round(weightOf(spendOf(run).usage));
        recordOutcome(home, {
          run: run.id,
          ...classifyTask(run.task),
          strategy,
          profile,
          split,
          hasPassed: passed,
          weight,
        });
        const results = split ? evaluateAbTest(home) : undefined;
        return { events: results?.winner ? [notice(formatAbTestStatus(results))] : [] };
      } catch (error) {
        return { events: [notice(`The outcome could not be recorded: ${messageOf(error)}`)] };
      }
    },
  };
}
