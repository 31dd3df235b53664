// The package's own version.
import { readFileSync } from 'node:fs';

export const { version }: { version: string } = JSON.parse(
  readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
);

/** Set by the build. */
declare const SOURCE_DIGEST: string | undefined;

/** Differs between any two builds whose source differs, even if they have the same version. */
export const buildId = typeof SOURCE_DIGEST === 'string' ? SOURCE_DIGEST : version;
