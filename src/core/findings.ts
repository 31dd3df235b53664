// The rows that features add to a run's report.
import type { Json } from '../util/json.ts';
import type { FeatureDefinition } from './feature.ts';
import type { RunState } from './state.ts';

export interface FeatureFinding {
  /** The feature's name. */
  name: string;
  label: string;
  /** For people. */
  text: string;
  /** For programs. */
  value: Json;
}

/**
 * The last features to run, such as the check, have the most to report, so they come first. A feature that is not among
 * `features`, such as a plugin's, is represented by the finding that was saved when the run last ended.
 */
export function findingsOf(state: Readonly<RunState>, features: readonly FeatureDefinition[]): FeatureFinding[] {
  const current = features.toReversed().flatMap(({ name, report }) => {
    const finding = report?.(state.own[name] as object);
    return finding ? [{ name, ...finding }] : [];
  });
  const saved = state.savedFindings.filter(({ name }) => !features.some((feature) => feature.name === name));
  return [...current, ...saved];
}
