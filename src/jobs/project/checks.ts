// Running `init.sh` and the features' checks, and choosing which earlier ones to run again.

import { join } from 'node:path';
import { checkTimeOf } from '../../core/check.ts';
import type { Ran } from '../../core/host.ts';
import { describeEnd, succeeded } from '../../core/workspace.ts';
import { INIT, isFile } from './files.ts';
import type { Job } from './job.ts';
import type { Item } from './list.ts';
import { type Own, START_UP, standingOf } from './state.ts';

/** So many earlier features are checked with each new one. */
export const SAMPLE = 12;
const SHOWN_BYTES = 1500;

export const START = `bash ${INIT}`;
export const startIn = (folder: string): string | undefined => (isFile(join(folder, INIT)) ? START : undefined);

export interface Failed {
  id: string;
  why: string;
}

/** With the app started. If it does not start, that is the one failure. */
export async function failuresOf(
  items: Item[],
  { host, run }: Job,
  { stopsAtFirst, afterStart }: { stopsAtFirst?: boolean; afterStart?(): Promise<void> } = {},
): Promise<Failed[]> {
  const timeoutMs = checkTimeOf(run);
  const whyOf = (command: string, { end, ref }: Ran): string | undefined =>
    succeeded(end)
      ? undefined
      : `${command} failed (${describeEnd(end)}).\n${host.outputs.excerpt(ref, { limit: SHOWN_BYTES })}`.trim();

  const app = startIn(run.folder) ? await host.run(START, { timeoutMs, lingers: true }) : undefined;
  if (app) await afterStart?.();
  const broken = app && whyOf(START, app);
  const failures: Failed[] = broken ? [{ id: START_UP, why: broken }] : [];
  const known = new Map<string, string | undefined>();
  for (const { id, check } of broken ? [] : items) {
    if (check && !known.has(check)) known.set(check, whyOf(check, await host.run(check, { timeoutMs })));
    const why = check && known.get(check);
    if (why) failures.push({ id, why });
    if (why && stopsAtFirst) break;
  }
  await app?.stop();
  return failures;
}

export const passing = (own: Readonly<Own>): Item[] => own.list?.items.filter(({ passes }) => passes) ?? [];

/** Some of what it depends on, some of the latest, and the others in turn. The full checks find what this misses. */
export function sampleFor(item: Item | undefined, own: Readonly<Own>): Item[] {
  const all = passing(own)
    .filter(({ check }) => check)
    .sort((a, b) => (standingOf(own, a.id).passedAt ?? 0) - (standingOf(own, b.id).passedAt ?? 0));
  const third = SAMPLE / 3;
  const from = (own.version * third) % all.length;
  const needed = all.filter(({ id }) => item?.dependencies.includes(id)).slice(0, third);
  return [...new Set([...needed, ...all.slice(-third), ...all.slice(from), ...all])].slice(0, SAMPLE);
}
