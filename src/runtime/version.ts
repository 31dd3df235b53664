// The package's own version.
import { createRequire } from 'node:module';

export const version: string = createRequire(import.meta.url)('longrein/package.json').version;
