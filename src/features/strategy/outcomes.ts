// Puts a checked run's outcome on the record that the choice of strategies and the A/B learn from.

import { failsAtFirst } from '../../checks/events.ts';
import { defineBuiltin, type FeatureInstance } from '../../core/builtin-feature.ts';
import { isSubtask } from '../../core/children.ts';
import { notice } from '../../core/events.ts';
import { weightOf } from '../../core/model.ts';
import { hasPassed, spendOf } from '../../core/state.ts';
import { recordOutcome } from '../../tuning/outcomes.ts';
import { standingOf, standingText } from '../../tuning/split.ts';
import { natureOf } from '../../tuning/strategies.ts';
import { messageOf } from '../../util/errors.ts';

/** Otherwise a way of working that never finishes would never lose. If the run is resumed, its new outcome counts. */
const LIMITS = ['max-steps', 'max-cost', 'max-time'];

interface OutcomesState {
  /** The check failed at the start, or files have changed. Otherwise its passing says nothing. */
  isTelling?: boolean;
}

export const outcomes = defineBuiltin<OutcomesState, Record<never, never>, { place: { home: string } }>({
  name: 'outcomes',
  initial: {},

  reduce(own, event) {
    if (failsAtFirst(event) || (event.type === 'files.changed' && event.files.length)) own.isTelling = true;
    return own;
  },
  open: ({ place }) => openOutcomes(place.home),
});

function openOutcomes(home: string): FeatureInstance<OutcomesState> {
  return {
    onClose({ own, run }, ending) {
      const { strategy, profile, split, verify } = run.settings as Record<string, string | undefined>;
      const passed = verify && LIMITS.includes(ending.cause) ? false : hasPassed(run, ending);
      if (isSubtask(run.terms) || !(strategy || split) || passed === undefined || !own.isTelling) return {};
      try {
        const weight = Math.round(weightOf(spendOf(run).usage));
        recordOutcome(home, {
          run: run.id,
          ...natureOf(run.task),
          strategy,
          profile,
          split,
          hasPassed: passed,
          weight,
        });
        const standing = split ? standingOf(home) : undefined;
        return { events: standing?.winner ? [notice(standingText(standing))] : [] };
      } catch (error) {
        return { events: [notice(`The outcome could not be recorded: ${messageOf(error)}`)] };
      }
    },
  };
}
