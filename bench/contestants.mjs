// Longrein and the bare loop, as the benchmarks start them. peers/harnesses.mjs has the same for other harnesses.
//
// `start(place, model)` starts a job. `bash`, `read` and `edit` spell a call as the harness's tools want it.
import { join } from 'node:path';
import { CLI } from './rig.mjs';

export const TASK = 'Do the job.';

export const callOf = (name, input) => ({ name, arguments: JSON.stringify(input) });

const bash = (command) => callOf('bash', { command });

const longrein = (name, permission) => ({
  name,
  start: (place, { flags }) => place.node(CLI, 'run', TASK, ...flags, '--permission', permission),
  bash,
  read: (path, offset, limit) => callOf('read', { path, offset, limit }),
  edit: (path, before, after) => callOf('edit', { path, old_string: before.join('\n'), new_string: after.join('\n') }),
});

export const BARE_LOOP = {
  name: 'Bare loop',
  start: (place, { url }) => place.node(join(import.meta.dirname, 'bare.mjs'), url),
  bash,
};
export const UNSANDBOXED = longrein('Longrein, no sandbox', 'full');
export const SANDBOXED = longrein('Longrein, sandbox', 'auto');
