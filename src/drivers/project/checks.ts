// Runs `init.sh` and the features' checks, and chooses which earlier checks to run again.

import { join } from 'node:path';
import { describeCheckFailure } from '../../checks/compare-runs.ts';
import { checkTimeoutMs } from '../../checks/events.ts';
import { formatFailingTests } from '../../checks/prompts.ts';
import { type CheckRun, runCheck, withCleanRoom } from '../../checks/run-check.ts';
import type { ProjectContext } from './context.ts';
import { INIT_FILE, isRegularFile } from './files.ts';
import type { ProjectFeature } from './list.ts';
import { featureHistoryOf, type ProjectState, START_UP_ID } from './state.ts';

/** How many earlier features are checked with each new one. */
export const SAMPLE_SIZE = 12;
const MAX_EXCERPT_BYTES = 1500;

export const START_COMMAND = `bash ${INIT_FILE}`;
export const startCommandIn = (folder: string): string | undefined =>
  isRegularFile(join(folder, INIT_FILE)) ? START_COMMAND : undefined;

export interface FeatureFailure {
  id: string;
  why: string;
}

/** Starts the app and runs the checks of `features`. If the app does not start, that is the only failure. */
export function runFeatureChecks(
  features: ProjectFeature[],
  { host, run }: ProjectContext,
  { stopsAtFirst = false } = {},
): Promise<FeatureFailure[]> {
  const timeoutMs = checkTimeoutMs(run);
  function describeFailure(ran: CheckRun): string | undefined {
    const { command, ref, report } = ran;
    const result = describeCheckFailure(ran);
    if (!result) return undefined;
    const lines = [
      `${command} failed (${result}).`,
      formatFailingTests(report),
      host.outputs.excerpt(ref, { limit: MAX_EXCERPT_BYTES }),
    ];
    return lines.filter(Boolean).join('\n');
  }

  return withCleanRoom(host, { startCommand: startCommandIn(run.folder), timeoutMs }, async (room) => {
    if (room.failure) return [{ id: START_UP_ID, why: describeFailure(room.failure) ?? '' }];
    const failures: FeatureFailure[] = [];
    /** Features may share a check, which then runs once. */
    const failureByCommand = new Map<string, string | undefined>();
    for (const { id, check: command } of features) {
      if (!command) continue;
      if (!failureByCommand.has(command))
        failureByCommand.set(command, describeFailure(await runCheck(host, { command, timeoutMs, room })));
      const why = failureByCommand.get(command);
      if (!why) continue;
      failures.push({ id, why });
      if (stopsAtFirst) break;
    }
    return failures;
  });
}

export const passingFeatures = (own: Readonly<ProjectState>): ProjectFeature[] =>
  own.list?.items.filter(({ passes }) => passes) ?? [];

/**
 * Chooses the passing features to check along with `feature`: some of its dependencies, some of the latest, and the
 * others in rotation. The full checks find what the sample misses.
 */
export function sampleEarlierFeatures(
  feature: ProjectFeature | undefined,
  own: Readonly<ProjectState>,
): ProjectFeature[] {
  const all = passingFeatures(own)
    .filter(({ check }) => check)
    .sort((a, b) => (featureHistoryOf(own, a.id).passedAt ?? 0) - (featureHistoryOf(own, b.id).passedAt ?? 0));
  const third = SAMPLE_SIZE / 3;
  const rotationStart = (own.version * third) % all.length;
  const dependencies = all.filter(({ id }) => feature?.dependencies.includes(id)).slice(0, third);
  const inOrderOfPreference = new Set([...dependencies, ...all.slice(-third), ...all.slice(rotationStart), ...all]);
  return [...inOrderOfPreference].slice(0, SAMPLE_SIZE);
}
