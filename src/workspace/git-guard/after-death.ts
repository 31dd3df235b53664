// A separate program, built as dist/git-guard.cjs. It makes the guard's last sweep for a run whose process was killed.
import { rmSync } from 'node:fs';
import { sweepAfterDeath } from './recovery.ts';

/** On Linux a sandbox dies with the run. Elsewhere its commands get a second to end, so there is a second sweep. */
const SECOND_SWEEP_DELAY_MS = 1500;

const [folder = ''] = process.argv.slice(2);

function sweepAndCleanUp(): void {
  sweepAfterDeath(folder);
  rmSync(folder, { recursive: true, force: true });
}

if (process.platform === 'linux') {
  sweepAndCleanUp();
} else {
  sweepAfterDeath(folder);
  setTimeout(sweepAndCleanUp, SECOND_SWEEP_DELAY_MS);
}
