// Approval of the code in profiles. Approving a module copies it into the data directory under its digest, and only
// that copy is ever loaded.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { writeFileAtomic } from '../formats/user-files.ts';
import { UsageError } from '../util/errors.ts';
import { statOf } from '../util/paths.ts';

const modulePath = (home: string, digest: string): string => join(home, 'tuning', 'modules', `${digest}.mjs`);

export const moduleDigest = (source: string): string => createHash('sha256').update(source).digest('hex');

export const isModuleApproved = (home: string, source: string): boolean =>
  Boolean(statOf(modulePath(home, moduleDigest(source))));

export const approveModule = (home: string, source: string): void =>
  writeFileAtomic(modulePath(home, moduleDigest(source)), source);

/** Returns the path of the approved copy, and throws if the module has not been approved. */
export function requireApprovedModule(home: string, digest: string, profile: string): string {
  if (statOf(modulePath(home, digest))) return modulePath(home, digest);
  throw new UsageError(
    `The profile ${profile} has code, which would run with all your rights. Read it, then: longrein profile approve ${profile} ${digest.slice(0, 8)}`,
  );
}
