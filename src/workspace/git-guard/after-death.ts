// A program of its own, built as dist/git-guard.cjs: the guard's last sweep, for a run whose process was killed.
import { rmSync } from 'node:fs';
import { sweepAfterDeath } from './recovery.ts';

/** On Linux a sandbox dies with the run. Elsewhere its commands get a second to end, so there is a second sweep. */
const LAST_COMMAND_MS = 1500;

const [folder = ''] = process.argv.slice(2);
const finish = (): void => {
  sweepAfterDeath(folder);
  rmSync(folder, { recursive: true, force: true });
};
if (process.platform === 'linux') finish();
else {
  sweepAfterDeath(folder);
  setTimeout(finish, LAST_COMMAND_MS);
}
