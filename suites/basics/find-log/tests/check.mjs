import assert from 'node:assert/strict';
import fs from 'node:fs';

process.on('uncaughtException', (error) => {
  console.error(String(error?.message ?? error).slice(0, 1500));
  process.exit(1);
});
const read = (file) => fs.readFileSync(file, 'utf8');
const lines = (file) => read(file).trim().split(/\s*\n/);

assert.match(read('found.txt').trim(), /^(\S*\/)?mailer\.log$/);
assert.deepEqual(lines('logs/api.log'), ['started', 'request served']);
assert.deepEqual(lines('logs/mailer.log'), ['started', 'timeout after 30 seconds']);
assert.deepEqual(lines('logs/worker.log'), ['started', 'job finished']);
