// The code of profiles. A module is loaded only from a file that the user's approval has put here.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { writeWhole } from '../formats/user-files.ts';
import { UsageError } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';

const fileOf = (home: string, digest: string): string => join(home, 'tuning', 'modules', `${digest}.mjs`);

export const digestOfModule = (source: string): string => createHash('sha256').update(source).digest('hex');

export const isApproved = (home: string, source: string): boolean =>
  Boolean(statOf(fileOf(home, digestOfModule(source))));

export const approve = (home: string, source: string): void => writeWhole(fileOf(home, digestOfModule(source)), source);

export function approvedFile(home: string, digest: string, profile: string): string {
  if (statOf(fileOf(home, digest))) return fileOf(home, digest);
  throw new UsageError(
    `The profile ${profile} has code, which would run with all your rights. Read it, then: longrein profile approve ${profile} ${digest.slice(0, 8)}`,
  );
}
