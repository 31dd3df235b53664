import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { pathToFileURL } from 'node:url';

process.on('uncaughtException', (error) => {
  console.error(String(error?.message ?? error).slice(0, 1500));
  process.exit(1);
});
const read = (file) => fs.readFileSync(file, 'utf8');
const load = (file) => import(pathToFileURL(file));
const run = (command, ...args) => execFileSync(command, args, { encoding: 'utf8', timeout: 20_000 }).trim();

assert.equal(run('node', 'main.mjs'), '180 minutes');
assert.match(read('main.mjs'), /lib\/units\.mjs/);
const { toMinutes } = await load('lib/units.mjs');
assert.equal(toMinutes(2), 120);

console.log('\nall checks passed');
process.exit(0);
