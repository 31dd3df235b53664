import assert from 'node:assert/strict';
import fs from 'node:fs';

process.on('uncaughtException', (error) => {
  console.error(String(error?.message ?? error).slice(0, 1500));
  process.exit(1);
});
const read = (file) => fs.readFileSync(file, 'utf8');
const lines = (file) => read(file).trim().split(/\s*\n/);

assert.match(read('data/rain.csv'), /^month/);
assert.deepEqual(lines('data/rain.csv'), ['month,millimetres', 'April,48', 'May,61', 'June,33']);
