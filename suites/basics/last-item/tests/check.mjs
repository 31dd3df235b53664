import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';

process.on('uncaughtException', (error) => {
  console.error(String(error?.message ?? error).slice(0, 1500));
  process.exit(1);
});
const load = (file) => import(pathToFileURL(file));

const { first, last } = await load('list.mjs');
const items = [9, 2, 7, 1];
assert.deepEqual([last(items), last(['a']), first(items)], [1, 'a', 9]);
assert.deepEqual(items, [9, 2, 7, 1]);

console.log('\nall checks passed');
process.exit(0);
