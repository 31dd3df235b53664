// Taking stock of the workspace's files, to tell later which have changed.
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import type { Survey, Workspace } from '../core/workspace.ts';
import { filesIn } from './ripgrep.ts';
import { digestOf } from './text-file.ts';

export const MOST_SURVEYED_FILES = 50_000;
/** A larger file is known by its size and time. */
const LARGEST_HASHED = 1e6;
/** A file can change twice within one tick of the file system's clock, so the times of a fresh one prove nothing. */
const CLOCK_TICK_MS = 20;
const NEVER_THE_WORK = ['node_modules', '__pycache__'].flatMap((name) => ['--glob', `!${name}`]);

type Sighting = { digest: string; changedAt: number; stamp: string };

/** Each survey reads only the files that have changed since the one before. */
export function surveyor(root: string, harnessOwns: Workspace['harnessOwns']): () => Promise<Survey | undefined> {
  let last = new Map<string, Sighting>();
  let isTooLarge = false;

  function look(path: string): Sighting | undefined {
    try {
      const { size, mtimeMs, ctimeMs, mode } = statSync(join(root, path));
      const stamp = `${size} ${ctimeMs}`;
      if (last.get(path)?.stamp === stamp) return last.get(path);
      const content = size > LARGEST_HASHED ? `${size} ${mtimeMs}` : readFileSync(join(root, path));
      const digest = createHash('sha1').update(`${mode}`).update(content).digest('base64url').slice(0, 12);
      return { digest, changedAt: ctimeMs, stamp: Date.now() - ctimeMs > CLOCK_TICK_MS ? stamp : '' };
    } catch {
      return undefined; // It has gone, or may not be read.
    }
  }

  async function survey(): Promise<Survey | undefined> {
    if (isTooLarge) return undefined;
    const paths: string[] = [];
    for await (const path of filesIn(root, NEVER_THE_WORK)) {
      if (harnessOwns(join(root, path))) continue;
      isTooLarge = paths.push(path) > MOST_SURVEYED_FILES;
      if (isTooLarge) return undefined;
    }
    const sightings = new Map<string, Sighting>();
    for (const [index, path] of paths.sort().entries()) {
      if (index % 200 === 199) await breathe();
      const sighting = look(path);
      if (sighting) sightings.set(path, sighting);
    }
    last = sightings;
    return sightings;
  }

  return () => survey().catch(() => undefined); // The folder itself has gone.
}

export const digestOfSurvey = (survey: Survey | undefined): string | undefined =>
  survey && digestOf([...survey].map(([path, { digest }]) => `${path} ${digest}`).join('\n'));
