// Running `init.sh` and the features' checks, and choosing which earlier ones to run again.

import { join } from 'node:path';
import { checkTimeOf } from '../../checks/events.ts';
import { failureOf } from '../../checks/facts.ts';
import { failingTests } from '../../checks/prompts.ts';
import { type CheckRun, inCleanRoom, runCheck } from '../../checks/run-check.ts';
import { INIT, isFile } from './files.ts';
import type { Job } from './job.ts';
import type { Item } from './list.ts';
import { type ProjectState, START_UP, standingOf } from './state.ts';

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
export function failuresOf(items: Item[], { host, run }: Job, { stopsAtFirst = false } = {}): Promise<Failed[]> {
  const timeoutMs = checkTimeOf(run);
  function whyOf(ran: CheckRun): string | undefined {
    const { command, ref, report } = ran;
    const result = failureOf(ran);
    if (!result) return undefined;
    const lines = [
      `${command} failed (${result}).`,
      failingTests(report),
      host.outputs.excerpt(ref, { limit: SHOWN_BYTES }),
    ];
    return lines.filter(Boolean).join('\n');
  }

  return inCleanRoom(host, { startCommand: startIn(run.folder), timeoutMs }, async (room) => {
    if (room.failure) return [{ id: START_UP, why: whyOf(room.failure) ?? '' }];
    const failures: Failed[] = [];
    const known = new Map<string, string | undefined>();
    for (const { id, check: command } of items) {
      if (command && !known.has(command)) known.set(command, whyOf(await runCheck(host, { command, timeoutMs, room })));
      const why = command && known.get(command);
      if (why) failures.push({ id, why });
      if (why && stopsAtFirst) break;
    }
    return failures;
  });
}

export const passing = (own: Readonly<ProjectState>): Item[] => own.list?.items.filter(({ passes }) => passes) ?? [];

/** Some of what it depends on, some of the latest, and the others in turn. The full checks find what this misses. */
export function sampleFor(item: Item | undefined, own: Readonly<ProjectState>): Item[] {
  const all = passing(own)
    .filter(({ check }) => check)
    .sort((a, b) => (standingOf(own, a.id).passedAt ?? 0) - (standingOf(own, b.id).passedAt ?? 0));
  const third = SAMPLE / 3;
  const from = (own.version * third) % all.length;
  const needed = all.filter(({ id }) => item?.dependencies.includes(id)).slice(0, third);
  return [...new Set([...needed, ...all.slice(-third), ...all.slice(from), ...all])].slice(0, SAMPLE);
}
