import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';

process.on('uncaughtException', (error) => {
  console.error(String(error?.message ?? error).slice(0, 1500));
  process.exit(1);
});
const run = (command, ...args) => execFileSync(command, args, { encoding: 'utf8', timeout: 20_000 }).trim();

assert.equal(run('bash', 'order.sh', 'soup'), 'Ordered: soup\nThank you');
assert.equal(run('bash', 'order.sh', 'toast'), 'Ordered: toast\nThank you');
