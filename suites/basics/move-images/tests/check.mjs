import assert from 'node:assert/strict';
import fs from 'node:fs';

process.on('uncaughtException', (error) => {
  console.error(String(error?.message ?? error).slice(0, 1500));
  process.exit(1);
});
const read = (file) => fs.readFileSync(file, 'utf8');
const lines = (file) => read(file).trim().split(/\s*\n/);

assert.deepEqual(
  fs.readdirSync('.').filter((name) => name.endsWith('.svg')),
  [],
);
assert.deepEqual(lines('icons/moon.svg'), ['<svg><title>Moon</title></svg>']);
assert.deepEqual(lines('icons/star.svg'), ['<svg><title>Star</title></svg>']);
assert.deepEqual(lines('icons/sun.svg'), ['<svg><title>Sun</title></svg>']);
assert.deepEqual(lines('credits.txt'), ['Drawn by hand.']);
