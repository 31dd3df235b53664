// The package's own version.
import { readFileSync } from 'node:fs';

export const { version }: { version: string } = JSON.parse(
  readFileSync(new URL('../../package.json', import.meta.url), 'utf8'),
);
