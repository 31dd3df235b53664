// Whether a sandbox can start here. Its tests are skipped where none can, but never in CI.
import { sandboxProblem } from '../../src/runtime/workspace/sandbox.ts';

export const noSandbox = !process.env.CI && (await sandboxProblem({ PATH: '/usr/bin:/bin' })) !== undefined;
