// `npm run bench [NAME...]`: the built CLI against a scripted model on loopback. It needs Linux, and a quiet machine.
import { INPUTS } from './inputs.mjs';
import { JOBS } from './jobs.mjs';
import { PEER_COMPARISON } from './peers/index.mjs';
import { QUEUE } from './queue.mjs';
import { RUNS } from './runs.mjs';
import { UNDO } from './undo.mjs';

const BENCHES = { ...RUNS, ...JOBS, ...INPUTS, ...UNDO, ...QUEUE, ...PEER_COMPARISON };
const names = process.argv.length > 2 ? process.argv.slice(2) : ['start', 'steps'];
const unknown = names.find((name) => !Object.hasOwn(BENCHES, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". There are: ${Object.keys(BENCHES).join(', ')}.`);
  process.exit(2);
}
for (const name of names) await BENCHES[name]();
