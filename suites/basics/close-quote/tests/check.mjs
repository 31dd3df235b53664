import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';

process.on('uncaughtException', (error) => {
  console.error(String(error?.message ?? error).slice(0, 1500));
  process.exit(1);
});
const run = (command, ...args) => execFileSync(command, args, { encoding: 'utf8', timeout: 20_000 }).trim();

assert.equal(run('bash', 'status.sh'), 'Doors closed\nLights off\nAlarm set');
