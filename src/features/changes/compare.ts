// Comparing a survey of the files with what the run knew of them.
import * as z from 'zod';
import type { Survey } from '../../core/workspace.ts';

export const change = z.enum(['added', 'modified', 'deleted']);
export type Change = z.infer<typeof change>;

/** Each file's digest at the start of the run. */
export type Baseline = ReadonlyMap<string, string>;
type Known = ReadonlyMap<string, Change>;

function changeOf(path: string, baseline: Baseline, survey: Survey): Change | null {
  const [before, now] = [baseline.get(path), survey.get(path)?.digest];
  if (before === now) return null;
  return before === undefined ? 'added' : now === undefined ? 'deleted' : 'modified';
}

/** The files whose standing against the baseline is not the known one. `null`: it is as it was at the start. */
export function newChanges(baseline: Baseline, known: Known, survey: Survey): [string, Change | null][] {
  return [...new Set([...baseline.keys(), ...known.keys(), ...survey.keys()])]
    .map((path): [string, Change | null] => [path, changeOf(path, baseline, survey)])
    .filter(([path, how]) => how !== (known.get(path) ?? null));
}

/** A run that was killed made no last survey, so what is still there is judged by its time of change. */
export function changedMeanwhile(baseline: Baseline, known: Known, survey: Survey, stoppedAt: number): string[] {
  const differs = (path: string): boolean => known.has(path) || changeOf(path, baseline, survey) !== null;
  const written = [...survey].filter(([path, { changedAt }]) => changedAt >= stoppedAt + 1 && differs(path));
  const gone = newChanges(baseline, known, survey).filter(([path]) => !survey.has(path));
  return [
    ...written.map(([path]) => (baseline.has(path) || known.has(path) ? path : `${path} (new)`)),
    ...gone.map(([path]) => `${path} (deleted)`),
  ];
}
