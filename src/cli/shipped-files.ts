// The directories that ship in the package. The paths hold both for this file and for the bundle in dist/cli, so it
// must stay at this depth.

import { fileURLToPath } from 'node:url';

export const DEMO_URL = new URL('../../demo/', import.meta.url);
export const SHIPPED_SUITES_DIR = fileURLToPath(new URL('../../suites', import.meta.url));
