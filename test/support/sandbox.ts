// Whether a sandbox can start here. Its tests are skipped where none can, but never in CI.
import { findSandboxProblem } from '../../src/runtime/workspace/sandbox.ts';

export const noSandbox = !process.env.CI && (await findSandboxProblem({ PATH: '/usr/bin:/bin' })) !== undefined;
