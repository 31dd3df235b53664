// A limit pauses a run. Any later process can resume it by its id.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resume, start } from 'longrein';
import { call, scriptedModel } from 'longrein/testing';

const folder = mkdtempSync(`${tmpdir()}/example-`);
const model = scriptedModel([call('bash', { command: 'echo one' }), call('bash', { command: 'echo two' }), 'Counted.']);

const first = await start({ task: 'Count to two.', folder, model, settings: { maxSteps: 1 } });
console.log((await first.report).reason);

const second = await resume({ run: first.id, model, settings: { maxSteps: 10 } });
const { outcome, steps } = await second.report;
console.log(`${outcome} after ${steps} steps`);
