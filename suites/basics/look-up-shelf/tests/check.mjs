import assert from 'node:assert/strict';
import fs from 'node:fs';

process.on('uncaughtException', (error) => {
  console.error(String(error?.message ?? error).slice(0, 1500));
  process.exit(1);
});
const read = (file) => fs.readFileSync(file, 'utf8');
const lines = (file) => read(file).trim().split(/\s*\n/);

assert.deepEqual(lines('answer.txt'), ['D7']);
assert.deepEqual(lines('stock.csv'), ['item,shelf,count', 'bolts,A4,120', 'hinges,D7,35', 'washers,B2,400']);
